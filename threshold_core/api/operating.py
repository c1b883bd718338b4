"""Services, backups and read-only access."""

import logging
from dataclasses import dataclass
from pathlib import Path

from threshold_core.api.session import Session, connect, database_exists
from threshold_core.domain.delivery import Delivery
from threshold_core.domain.errors import BadInput
from threshold_core.domain.settings import Settings
from threshold_core.runtime import airflow, alerts, backups, components, logins, tidying
from threshold_core.store import cluster

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Services:
    airflow: str
    pages: str
    first_login: str
    password_file: Path


@dataclass(frozen=True)
class DagRun:
    succeeded: bool
    output: str


def up(session: Session) -> Services:
    components.up(session.settings)
    tidying.tidy(session.settings)
    url = session.settings.public_url or airflow.local_url(session.settings)
    return Services(f"{url}/", f"{url}/threshold/", logins.FIRST, logins.password_file(logins.FIRST))


def down() -> bool:
    """Says whether anything was running."""
    return components.down()


def tidy_if_own_airflow(settings: Settings) -> None:
    """For a task, since the services may run for years without another `up`. It never fails."""
    if components.is_inside():
        try:
            tidying.tidy(settings)
        except Exception as error:
            log.warning("Airflow's old runs and logs could not be deleted: %s", error)


def alert_test(settings: Settings) -> list[Delivery]:
    deliveries = alerts.send_a_test(settings)
    if not deliveries:
        raise BadInput(
            "No alert can be sent. Set `alert_emails` in threshold.toml, or add the Connection `threshold_webhook`."
        )
    return deliveries


def run_dag(settings: Settings) -> DagRun:
    """Once, in the home's own Airflow, with no scheduler."""
    airflow.prepare(settings)
    ran = airflow.run(settings, "dags", "test", airflow.DAG_ID)
    return DagRun(not ran.returncode, ran.stdout)


def backup(path: Path) -> None:
    """It makes no database where there is none."""
    if not database_exists():
        raise BadInput(backups.NOTHING)
    with connect() as session:
        backups.backup(session.db, path)


def restore(path: Path) -> None:
    with connect() as session:
        backups.restore(session.db, path)


def grant_reading(session: Session, role: str) -> tuple[str, ...]:
    """Returns what the role can then read."""
    cluster.grant_reading(session.db, role)
    return cluster.PUBLIC
