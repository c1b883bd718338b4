"""Services, backups and read-only access."""

from dataclasses import dataclass
from pathlib import Path

from threshold_core.api.session import Session, connect, database_exists
from threshold_core.domain.errors import BadInput
from threshold_core.domain.settings import Settings
from threshold_core.runtime import airflow, backups, components, logins
from threshold_core.store import cluster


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
    url = session.settings.public_url or airflow.local_url(session.settings)
    return Services(f"{url}/", f"{url}/threshold/", logins.FIRST, logins.password_file(logins.FIRST))


def down() -> bool:
    """Says whether anything was running."""
    return components.down()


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
    with connect():  # which migrates an older backup, and refuses a newer one
        pass


def grant_reading(session: Session, role: str) -> tuple[str, ...]:
    """Returns what the role can then read."""
    cluster.grant_reading(session.db, role)
    return cluster.PUBLIC
