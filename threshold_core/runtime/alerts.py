"""Tries the alerts in the Airflow that runs the nights."""

from threshold_core.domain.delivery import Delivery
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.settings import Settings
from threshold_core.runtime import airflow, components
from threshold_core.store.database import parsed_json

AS_A_SERVICE = {"_AIRFLOW_PROCESS_CONTEXT": "server"}  # or Airflow would not look for Connections in its database


def send_a_test(settings: Settings) -> list[Delivery]:
    """A running scheduler has the Connections of the shell that started it, and not those of this one."""
    is_own = airflow.is_own()
    if is_own:
        airflow.prepare(settings)
    environment = components.schedulers_environment() or airflow.environment(settings if is_own else None)
    ran = airflow.run_in(environment | AS_A_SERVICE, "threshold_plugins.alert_test")
    answers = [line for line in ran.stdout.splitlines() if line == "[]" or line.startswith('[{"channel"')]
    if not answers:
        raise ThresholdError(f"Airflow could not try the alerts:\n{ran.stdout[-1500:]}")
    return parsed_json(list[Delivery], answers[-1])
