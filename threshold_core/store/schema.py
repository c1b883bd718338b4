"""Brings a database's schema up to this release."""

from pathlib import Path

from psycopg2.extensions import connection as Connection

from threshold_core.domain.errors import ThresholdError

OLDEST = 15  # version of PostgreSQL
MIGRATIONS = Path(__file__).parent / "migrations"
REVISIONS = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def require_known(revision: str, holder: str) -> None:
    if revision not in REVISIONS:
        raise ThresholdError(
            f"{holder} has schema {revision}, from a newer Threshold; this one knows up to {REVISIONS[-1]}. "
            "Upgrade Threshold. Nothing was changed."
        )


def is_current(connection: Connection) -> bool:
    if connection.server_version < OLDEST * 10_000:
        raise ThresholdError(
            f"This PostgreSQL is version {connection.server_version // 10_000}. Use {OLDEST} or later."
        )
    with connection, connection.cursor() as cursor:
        cursor.execute("select where to_regclass('threshold.alembic_version') is not null")
        if not cursor.rowcount:
            return False
        cursor.execute("select version_num from threshold.alembic_version")
        [(revision,)] = cursor.fetchall()
    require_known(revision, "The database")
    return bool(revision == REVISIONS[-1])


def migrate(connection: Connection) -> None:
    """Run the outstanding migrations in one transaction, and close the connection."""
    import sqlalchemy
    from alembic import command, config

    engine = sqlalchemy.create_engine(
        "postgresql+psycopg2://", creator=lambda: connection, poolclass=sqlalchemy.NullPool
    )
    try:
        with engine.begin() as transaction:
            transaction.exec_driver_sql("select pg_advisory_xact_lock(hashtext('threshold migrations'))")
            if not transaction.exec_driver_sql("select to_regnamespace('threshold')").scalar():
                transaction.exec_driver_sql("create schema threshold")
            settings = config.Config(attributes={"connection": transaction})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")
    except sqlalchemy.exc.DBAPIError as error:
        raise ThresholdError(f"The schema could not be set up: {str(error.orig).strip()}") from None
