"""Which database Airflow's tasks and pages use. They never create one."""

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from threshold_core.errors import BadInput
from threshold_core.store.database import configured_url, exists


def find_connection(name: str) -> Connection | None:
    try:
        connection: Connection = Connection.get(name)
    except AirflowNotFoundException:
        return None
    return connection


def database_url() -> str | None:
    """None stands for the private server of a home that already has one."""
    if connection := find_connection("threshold"):
        return connection.get_uri()
    if exists():
        return configured_url()
    raise BadInput(
        "Threshold has no database here. Add a PostgreSQL Connection named `threshold` to Airflow, or set "
        "THRESHOLD_DATABASE_URL, or set THRESHOLD_HOME to the home in which you ran `threshold load`."
    )
