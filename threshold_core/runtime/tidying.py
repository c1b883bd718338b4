"""Keeps the tables and logs of the home's own Airflow from growing for ever."""

import logging
import os
import shutil
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from threshold_core.domain.settings import Settings, home
from threshold_core.runtime import airflow, server
from threshold_core.store import cluster

KEPT = timedelta(days=60)
SLACK = timedelta(days=30)  # so that Airflow's slow clean-up runs once a month, and not every night
LARGEST_LOG = 10_000_000  # bytes, of a component
log = logging.getLogger(__name__)


def _delete_older(folder: Path, moment: datetime) -> None:
    old = [path for path in folder.rglob("*") if path.is_file() and path.stat().st_mtime < moment.timestamp()]
    for path in old:
        path.unlink()
        with suppress(OSError):  # it is not empty
            os.removedirs(path.parent)


def _rotate(path: Path) -> None:
    """In place, because its component keeps it open."""
    if path.stat().st_size > LARGEST_LOG:
        shutil.copyfile(path, path.with_suffix(".old"))
        os.truncate(path, 0)


def tidy(settings: Settings) -> None:
    cutoff = datetime.now(UTC) - KEPT
    _delete_older(airflow.folder() / "logs", cutoff)
    for path in airflow.folder().glob("*.log"):
        _rotate(path)
    if cluster.airflow_has_rows_from_before(server.address(home(), "airflow"), cutoff - SLACK):
        options = ["--clean-before-timestamp", cutoff.isoformat(), "--skip-archive", "--yes"]
        if (ran := airflow.run(settings, "db", "clean", *options)).returncode:
            log.warning("Airflow's old runs could not be deleted:\n%s", ran.stdout[-1000:])
