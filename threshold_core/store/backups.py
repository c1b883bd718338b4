"""Backups, restores and read-only access: thin over PostgreSQL's own tools."""

import os
import subprocess
import tempfile
from pathlib import Path

from psycopg2 import sql
from psycopg2.extensions import make_dsn

from threshold_core.errors import BadInput, ThresholdError
from threshold_core.store.database import Database
from threshold_core.store.programs import programs

PUBLIC = ("flags", "decisions", "review_queue", "contact_list")


def _run(db: Database, program: str, *arguments: object) -> None:
    """The password goes through the environment, where other users cannot read it."""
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
        capture_output=True,
        text=True,
        check=False,
    )
    if ran.returncode:
        if program == "pg_restore":
            raise BadInput(f"Nothing was restored. Is this a whole file from `threshold backup`? {ran.stderr.strip()}")
        raise ThresholdError(ran.stderr.strip())


def backup(db: Database, path: Path) -> None:
    """Only its owner can read the file, and it replaces an older one only once it is whole."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(mode=0o600)
            _run(db, "pg_dump", "--format=custom", "--schema=threshold", f"--file={draft.absolute()}")
            draft.replace(path)
    except OSError as error:
        raise BadInput(f"{path} cannot be written: {error.strerror}.") from None


def restore(db: Database, path: Path) -> None:
    with db.exclusive():
        if db.value("select exists (select from loads) or exists (select from staff)"):
            raise BadInput("This database already holds data. Restore into a new THRESHOLD_HOME or an empty database.")
        db.run("drop schema threshold cascade")
    _run(db, "pg_restore", "--single-transaction", "--no-owner", "--no-privileges", path.absolute())


def grant_reading(db: Database, role: str) -> None:
    """Let a role read the public tables and views, and nothing else. A role that is new cannot log in yet."""
    name, tables = sql.Identifier(role), sql.SQL(", ").join(map(sql.Identifier, PUBLIC))
    with db.transaction(), db.connection.cursor() as cursor:
        if db.row("select from pg_roles where rolname = %(role)s", role=role) is None:
            cursor.execute(sql.SQL("create role {}").format(name))
        cursor.execute(
            sql.SQL("grant usage on schema threshold to {0}; grant select on {1} to {0}").format(name, tables)
        )
