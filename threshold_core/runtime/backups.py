"""Backups and restores: thin over PostgreSQL's own programs."""

import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from threshold_core.domain.errors import BadInput, ThresholdError
from threshold_core.runtime.databases import connect
from threshold_core.runtime.programs import programs
from threshold_core.runtime.whole_file import whole_file
from threshold_core.store import cluster, restoring, schema
from threshold_core.store.database import Database


def _run(db: Database, program: str, *arguments: object, output: IO[bytes] | None = None) -> str | None:
    """Returns why it failed, if it did. The password goes through the environment, where other users cannot read it."""
    info = db.connection.info
    ran = subprocess.run(
        [
            programs(info.server_version // 10_000, program) / program,
            "--no-password",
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
    options = [f"--dbname={cluster.target_of(db)}", "--format=custom", "--schema=threshold"]
    with whole_file(path) as file:
        if problem := _run(db, "pg_dump", *options, output=file):
            raise ThresholdError(f"No backup was written, and {path} is as it was. {problem}")


def _check(db: Database, path: Path) -> None:
    """Reads it through, before anything is dropped."""
    with tempfile.TemporaryFile() as version:
        problem = _run(db, "pg_restore", f"--file={os.devnull}", path)
        problem = problem or _run(
            db, "pg_restore", "--data-only", "--table=alembic_version", "--file=-", path, output=version
        )
        version.seek(0)
        revision = re.search(rb"^COPY threshold\.alembic_version .*\n(\w+)$", version.read(), re.MULTILINE)
    if problem or not revision:
        raise BadInput(f"Nothing was restored. Is this a whole file from `threshold backup`? {problem or ''}")
    schema.require_known(revision[1].decode(), "The backup")


def restore(db: Database, path: Path) -> None:
    _require_own_session(db)
    _check(db, path.absolute())
    grants = restoring.clear(db)
    options = ["--single-transaction", "--no-owner", "--no-privileges", "--schema=threshold"]
    problem = _run(db, "pg_restore", f"--dbname={cluster.target_of(db)}", *options, path.absolute())
    with connect() as migrated:  # which migrates an older schema, and sets up an empty one
        restoring.grant_exactly(migrated, grants)
    if problem:
        raise ThresholdError(f"Nothing was restored. {problem}")
