"""Backups, restores and read-only access: thin over PostgreSQL's own tools."""

import os
import signal
import subprocess
from pathlib import Path
from typing import IO

from psycopg2 import sql
from psycopg2.extensions import make_dsn

from threshold_core.errors import BadInput, ThresholdError
from threshold_core.store.database import Database
from threshold_core.store.programs import programs
from threshold_core.store.whole_file import whole_file

PUBLIC = ("flags", "decisions", "review_queue", "contact_list")


def _run(db: Database, program: str, *arguments: object, output: IO[bytes] | None = None) -> str | None:
    """Returns why it failed, if it did. The password goes through the environment, where other users cannot read it."""
    info = db.connection.info
    known = {
        key: value
        for key, value in info.dsn_parameters.items()
        if key in ("sslmode", "sslrootcert", "sslcert", "sslkey")
    }
    target = make_dsn(host=info.host, port=info.port, user=info.user, dbname=info.dbname, **known)
    ran = subprocess.run(
        [
            programs(info.server_version // 10_000) / program,
            "--no-password",
            f"--dbname={target}",
            *map(str, arguments),
        ],
        env=os.environ | {"PGPASSWORD": info.password or ""},
        stdout=output or subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        errors="replace",
        text=True,
        check=False,
    )
    if ran.returncode < 0:
        return f"{program} was stopped: {signal.strsignal(-ran.returncode)}"
    return " ".join(ran.stderr.split()) if ran.returncode else None


NOTHING = (
    "Nothing has been loaded here, so there is nothing to back up. Check THRESHOLD_HOME and THRESHOLD_DATABASE_URL."
)


def backup(db: Database, path: Path) -> None:
    if not db.value("select exists (select from loads)"):
        raise BadInput(NOTHING)
    with whole_file(path) as file:
        if problem := _run(db, "pg_dump", "--format=custom", "--schema=threshold", output=file):
            raise ThresholdError(f"No backup was written, and {path} is as it was. {problem}")


def restore(db: Database, path: Path) -> None:
    with db.exclusive():
        if db.value("select exists (select from loads) or exists (select from staff)"):
            raise BadInput("This database already holds data. Restore into a new THRESHOLD_HOME or an empty database.")
        db.run("drop schema threshold cascade")
    if problem := _run(db, "pg_restore", "--single-transaction", "--no-owner", "--no-privileges", path.absolute()):
        raise BadInput(f"Nothing was restored. Is this a whole file from `threshold backup`? {problem}")


def grant_reading(db: Database, role: str) -> None:
    """Let a role read the public tables and views, and nothing else. A role that is new cannot log in yet."""
    name, tables = sql.Identifier(role), sql.SQL(", ").join(map(sql.Identifier, PUBLIC))
    with db.transaction(), db.connection.cursor() as cursor:
        if db.row("select from pg_roles where rolname = %(role)s", role=role) is None:
            cursor.execute(sql.SQL("create role {}").format(name))
        cursor.execute(
            sql.SQL("grant usage on schema threshold to {0}; grant select on {1} to {0}").format(name, tables)
        )
