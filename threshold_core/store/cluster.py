"""What is asked of the server itself, and not of Threshold's schema."""

from contextlib import closing, suppress
from datetime import datetime

import psycopg2
from psycopg2 import sql
from psycopg2.extensions import make_dsn

from threshold_core.domain.errors import ThresholdError, Unavailable
from threshold_core.domain.logins import AirflowUser
from threshold_core.store.database import Address, Database

PUBLIC = ("flags", "decisions", "review_queue", "cases", "contact_list", "history")


def ensure_database(address: Address, name: str) -> None:
    with closing(address.reach()) as connection:
        connection.autocommit = True
        with connection.cursor() as cursor, suppress(psycopg2.errors.DuplicateDatabase):
            cursor.execute(sql.SQL("create database {}").format(sql.Identifier(name)))


def airflow_has_dag(address: Address, dag_id: str) -> bool:
    with closing(address.reach()) as connection:
        return Database(connection).exists("select from serialized_dag where dag_id = %(it)s", it=dag_id)


def airflow_has_rows_from_before(address: Address, moment: datetime) -> bool:
    """Airflow's clean-up spares the last scheduled run, however old."""
    with closing(address.reach()) as connection:
        return Database(connection).exists(
            """select from log where dttm < %(it)s union all select from job where latest_heartbeat < %(it)s
            union all (select from dag_run where start_date < %(it)s offset 1)""",
            it=moment,
        )


def airflow_users(address: Address, role: str) -> list[AirflowUser]:
    """Those who have that role in Airflow's FAB auth manager, and are not disabled."""
    try:
        with closing(address.reach()) as connection:
            db = Database(connection)
            if not db.value("select to_regclass('ab_user')"):
                return []
            return db.all(
                AirflowUser,
                """select username, email, array_agg(r.name::text) as roles
                from ab_user u join ab_user_role on user_id = u.id join ab_role r on r.id = role_id
                where active group by u.id having bool_or(r.name = %(role)s)""",
                role=role,
            )
    except psycopg2.Error as error:
        raise Unavailable(f"Airflow's logins could not be read: {' '.join(str(error).split())}") from None


def target_of(db: Database) -> str:
    """The connection string for PostgreSQL's own programs, without the password."""
    info = db.connection.info
    tls = {key: info.dsn_parameters.get(key) for key in ("sslmode", "sslrootcert", "sslcert", "sslkey")}
    return make_dsn(host=info.host, port=info.port, user=info.user, dbname=info.dbname, **tls)


def has_loads(db: Database) -> bool:
    return db.exists("select from loads")


def shares_sessions(db: Database) -> bool:
    """Whether a pooler hands the server's sessions from client to client between transactions."""
    sessions = {db.value("select pg_backend_pid()")}
    if sessions == {db.connection.info.backend_pid}:
        return False
    with closing(psycopg2.connect(target_of(db), password=db.connection.info.password)) as connection:
        connection.autocommit = True
        for _ in range(10):
            sessions.add(db.value("select pg_backend_pid()"))
            if len(sessions) > 1 or Database(connection).value("select pg_backend_pid()") in sessions:
                return True
    return False


def grant_reading(db: Database, role: str) -> None:
    """Let a role read the public tables and views, and nothing else. A role that is new cannot log in yet."""
    name, tables = sql.Identifier(role), sql.SQL(", ").join(map(sql.Identifier, PUBLIC))
    with db.transaction(), db.connection.cursor() as cursor:
        if not db.exists("select from pg_roles where rolname = %(role)s", role=role):
            cursor.execute(sql.SQL("create role {}").format(name))
        cursor.execute(
            sql.SQL("grant usage on schema threshold to {0}; grant select on {1} to {0}").format(name, tables)
        )
    if not db.value("select has_schema_privilege(%(role)s, 'threshold', 'usage')", role=role):
        statement = sql.SQL("grant usage on schema threshold to {}").format(name).as_string(db.connection)
        raise ThresholdError(f"The tables are granted, but the schema is not ours. Ask its owner to run: {statement}")
