"""Which database Airflow's tasks and pages use. They never create one."""

from airflow.sdk import Connection
from airflow.sdk.exceptions import AirflowNotFoundException

from threshold_core.api.session import connection_string, database_exists
from threshold_core.domain.errors import BadInput


def find_connection(name: str) -> Connection | None:
    try:
        connection: Connection = Connection.get(name)
    except AirflowNotFoundException:
        return None
    return connection


def database_url() -> str | None:
    """None stands for THRESHOLD_DATABASE_URL, or the private server of a home that already has one."""
    if connection := find_connection("threshold"):
        fields = {
            "host": connection.host,
            "port": connection.port,
            "user": connection.login,
            "password": connection.password,
            "dbname": connection.schema,
        }
        return connection_string(connection.extra_dejson | {key: value for key, value in fields.items() if value})
    if database_exists():
        return None
    raise BadInput(
        "Threshold has no database here. Add a PostgreSQL Connection named `threshold` to Airflow, or set "
        "THRESHOLD_DATABASE_URL, or set THRESHOLD_HOME to the home in which you ran `threshold load`."
    )
