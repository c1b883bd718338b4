"""Backups and restores: thin over PostgreSQL's own programs."""

import os
import signal
import subprocess
from pathlib import Path
from typing import IO

from threshold_core.domain.errors import BadInput, ThresholdError
from threshold_core.runtime.databases import connect
from threshold_core.runtime.programs import programs
from threshold_core.runtime.whole_file import whole_file
from threshold_core.store import cluster, restoring
from threshold_core.store.database import Database


def _run(db: Database, program: str, *arguments: object, output: IO[bytes] | None = None) -> str | None:
    """Returns why it failed, if it did. The password goes through the environment, where other users cannot read it."""
    info = db.connection.info
    ran = subprocess.run(
        [
            programs(info.server_version // 10_000, program) / program,
            "--no-password",
            f"--dbname={cluster.target_of(db)}",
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


def _require_own_session(db: Database) -> None:
    """PostgreSQL's programs change their session's settings, which would reach the pool's other clients."""
    if cluster.shares_sessions(db):
        raise BadInput(
            "Backups cannot go through a pool of transactions, such as PgBouncer's. For this command, point "
            "THRESHOLD_DATABASE_URL at PostgreSQL itself, or at a pool of sessions."
        )


def backup(db: Database, path: Path) -> None:
    _require_own_session(db)
    if not cluster.has_loads(db):
        raise BadInput(NOTHING)
    with whole_file(path) as file:
        if problem := _run(db, "pg_dump", "--format=custom", "--schema=threshold", output=file):
            raise ThresholdError(f"No backup was written, and {path} is as it was. {problem}")


def restore(db: Database, path: Path) -> None:
    _require_own_session(db)
    grants = restoring.clear_if_empty(db)
    if grants is None:
        raise BadInput("This database already holds data. Restore into a new THRESHOLD_HOME or an empty database.")
    options = ["--single-transaction", "--no-owner", "--no-privileges", "--schema=threshold"]
    problem = _run(db, "pg_restore", *options, path.absolute())
    with connect() as migrated:  # which sets up an empty schema, migrates an older one, and refuses a newer one
        restoring.grant_again(migrated, grants)
        if problem or not cluster.has_loads(migrated):
            raise BadInput(f"Nothing was restored. Is this a whole file from `threshold backup`? {problem or ''}")
