"""What is asked of the server itself, and not of Threshold's schema."""

from contextlib import closing, suppress

import psycopg2
from psycopg2 import sql
from psycopg2.extensions import make_dsn

from threshold_core.domain.errors import Unavailable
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


def drop_if_empty(db: Database) -> bool:
    with db.exclusive():
        empty = not has_loads(db) and not db.exists("select from staff")
        if empty:
            db.run("drop schema threshold cascade")
    return empty


def grant_reading(db: Database, role: str) -> None:
    """Let a role read the public tables and views, and nothing else. A role that is new cannot log in yet."""
    name, tables = sql.Identifier(role), sql.SQL(", ").join(map(sql.Identifier, PUBLIC))
    with db.transaction(), db.connection.cursor() as cursor:
        if not db.exists("select from pg_roles where rolname = %(role)s", role=role):
            cursor.execute(sql.SQL("create role {}").format(name))
        cursor.execute(
            sql.SQL("grant usage on schema threshold to {0}; grant select on {1} to {0}").format(name, tables)
        )
