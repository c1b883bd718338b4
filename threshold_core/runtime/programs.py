"""Finds PostgreSQL's programs, or fetches conda-forge's build when the machine has none."""

import asyncio
import logging
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import platformdirs
from filelock import FileLock

from threshold_core.domain.errors import ThresholdError
from threshold_core.store.schema import OLDEST

FETCHED = 18
log = logging.getLogger(__name__)


def _cache() -> Path:
    # Root's server runs under another account, which cannot enter root's home.
    return platformdirs.site_cache_path("threshold") if os.geteuid() == 0 else platformdirs.user_cache_path("threshold")


def _major(program: Path) -> int:
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    return int(found[1]) if (found := re.search(r"\) (\d+)", said)) else 0


def installed(program: str) -> list[Path]:
    """Folders that hold the program. Debian and Red Hat keep theirs off PATH, and Debian has a wrapper on it."""
    found = [*Path("/usr").glob(f"lib/postgresql/*/bin/{program}"), *Path("/usr").glob(f"pgsql-*/bin/{program}")]
    found += [Path(on_path).resolve()] if (on_path := shutil.which(program)) else []
    usable = (path.parent for path in found if path.name == program)
    return [
        folder for folder in usable if os.geteuid() or all(above.stat().st_mode & 0o001 for above in folder.parents)
    ]


def fetch(package: str, major: int) -> Path:
    """The folder of a conda-forge package's programs."""
    prefix = _cache() / f"{package}-{major}"
    mask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{prefix}.lock"):
            if not (prefix / "complete").exists():
                log.info("Fetching %s %d from conda-forge into %s. This happens once.", package, major, prefix)
                with ThreadPoolExecutor(1) as apart:  # a notebook's own thread already runs an event loop
                    apart.submit(asyncio.run, _install(f"{package} {major}.*", prefix)).result()
                (prefix / "complete").touch()
    except Exception as error:  # rattler's errors have no common base
        raise ThresholdError(
            f"{package} {major} could not be fetched ({error}). Install it, or set THRESHOLD_DATABASE_URL."
        ) from error
    finally:
        os.umask(mask)
    return prefix / "bin"


async def _install(spec: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=_cache() / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=_cache() / "packages", show_progress=False)


def programs(major: int | None = None, program: str = "initdb") -> Path:
    """A folder of programs that has that one. A data folder opens only with the `major` version that made it."""
    versions = {_major(folder / program): folder for folder in installed(program)}
    wanted = major or max((version for version in versions if version >= OLDEST), default=FETCHED)
    return versions.get(wanted) or fetch("postgresql", wanted)
