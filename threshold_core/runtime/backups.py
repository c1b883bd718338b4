"""Backups and restores: thin over PostgreSQL's own programs."""

import os
import signal
import subprocess
from pathlib import Path
from typing import IO

from threshold_core.domain.errors import BadInput, ThresholdError
from threshold_core.runtime.programs import programs
from threshold_core.runtime.whole_file import whole_file
from threshold_core.store import cluster
from threshold_core.store.database import Database


def _run(db: Database, program: str, *arguments: object, output: IO[bytes] | None = None) -> str | None:
    """Returns why it failed, if it did. The password goes through the environment, where other users cannot read it."""
    info = db.connection.info
    ran = subprocess.run(
        [
            programs(info.server_version // 10_000) / program,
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


def backup(db: Database, path: Path) -> None:
    if not cluster.has_loads(db):
        raise BadInput(NOTHING)
    with whole_file(path) as file:
        if problem := _run(db, "pg_dump", "--format=custom", "--schema=threshold", output=file):
            raise ThresholdError(f"No backup was written, and {path} is as it was. {problem}")


def restore(db: Database, path: Path) -> None:
    if not cluster.drop_if_empty(db):
        raise BadInput("This database already holds data. Restore into a new THRESHOLD_HOME or an empty database.")
    if problem := _run(db, "pg_restore", "--single-transaction", "--no-owner", "--no-privileges", path.absolute()):
        raise BadInput(f"Nothing was restored. Is this a whole file from `threshold backup`? {problem}")
