"""Starts and stops Airflow's components. They listen on the loopback address only.

supervisord would not replace this. It leaves a killed scheduler's workers running, so the search for them would stay,
and it costs every home a further process of 25 MB.
"""

import http.client
import json
import logging
import os
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import closing, suppress

import psutil
from filelock import FileLock

from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.settings import Settings, home
from threshold_core.process import command_for
from threshold_core.runtime import airflow, directory, logins, server

# Airflow's log servers would listen on every interface, and on one machine nothing needs them.
COMPONENTS = {"api-server": ["--proxy-headers"], "scheduler": ["--skip-serve-logs"], "dag-processor": []}
READY_WITHIN = 240  # seconds
STOPPED_WITHIN = 15
log = logging.getLogger(__name__)


def _lock() -> FileLock:
    return FileLock(airflow.folder() / "components.lock")


def _mark_of(process: psutil.Process) -> str | None:
    """None for Airflow's workers, which hide their environment from everybody but root."""
    try:
        return process.environ().get("THRESHOLD_MARK", "")
    except psutil.AccessDenied:
        is_worker = process.uids().real == os.getuid() and " ".join(process.cmdline()).startswith("airflow ")
        return None if is_worker else ""


def _family(name: str) -> list[psutil.Process]:
    """A component's process and all that it started, also those that have outlived it. Its own comes first."""
    record = airflow.folder() / f"{name}.json"
    if not record.exists():
        return []
    started = json.loads(record.read_text())
    found: dict[int, psutil.Process] = {}
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) != started["pid"] or process.status() == psutil.STATUS_ZOMBIE:
                continue
            # Process ids are reused, so the processes must also carry the mark that this start gave them.
            if _mark_of(process) in (started["mark"], None):
                found |= {member.pid: member for member in (process, *process.children(recursive=True))}
            elif process.pid == started["pid"]:
                return []
    return sorted(found.values(), key=lambda process: process.pid != started["pid"])


def _is_running(name: str) -> bool:
    family = _family(name)
    return bool(family) and os.getsid(family[0].pid) == family[0].pid


def is_inside() -> bool:
    """Whether this process descends from a component."""
    return "THRESHOLD_MARK" in os.environ


def schedulers_environment() -> dict[str, str] | None:
    if not (home() / "airflow").exists() or not _is_running("scheduler"):
        return None
    return {name: value for name, value in _family("scheduler")[0].environ().items() if name != "THRESHOLD_MARK"}


def _stop(names: list[str]) -> bool:
    families = [family for name in names if (family := _family(name))]
    for leader, *_ in families:
        with suppress(psutil.NoSuchProcess):
            leader.terminate()
    psutil.wait_procs([leader for leader, *_ in families], timeout=STOPPED_WITHIN)
    left = [process for family in (*families, *map(_family, names)) for process in family]
    for process in left:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(left, timeout=5)
    for name in names:
        (airflow.folder() / f"{name}.json").unlink(missing_ok=True)
    return bool(families)


def _start(name: str, settings: Settings) -> subprocess.Popen[bytes]:
    _stop([name])
    mark = os.urandom(8).hex()
    with (airflow.folder() / f"{name}.log").open("ab") as output:  # appending, so that it can be emptied meanwhile
        output.truncate(0)
        process = subprocess.Popen(
            command_for("airflow", name, *COMPONENTS[name]),
            env=airflow.environment(settings) | {"THRESHOLD_MARK": mark, "SPT_NOENV": "1"},  # keeps the mark readable
            cwd=airflow.folder(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    (airflow.folder() / f"{name}.json").write_text(json.dumps({"pid": process.pid, "mark": mark}))
    return process


def _are_healthy(port: int, *parts: str) -> bool:
    with suppress(OSError, ValueError, http.client.HTTPException):
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=10)) as connection:
            connection.request("GET", "/api/v2/monitor/health")
            health = json.load(connection.getresponse())
        return all(health[part]["status"] == "healthy" for part in parts)
    return False


def _wait(started: dict[str, subprocess.Popen[bytes]], is_ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + READY_WITHIN
    while not is_ready():
        ended = [name for name, process in started.items() if process.poll() is not None]
        if ended or time.monotonic() > deadline:
            _stop(list(COMPONENTS))
            raise ThresholdError(f"Airflow did not start. See {airflow.folder() / (ended[0] if ended else '*')}.log.")
        time.sleep(0.5)


def up(settings: Settings) -> None:
    """Start whatever is not running, and wait until the DAG can run."""
    with _lock():
        if not _is_running("api-server"):
            directory.check(settings)
        airflow.prepare(settings)
        logins.ensure_first(settings)
        if not _is_running("api-server"):
            _stop(["api-server"])
            try:
                socket.create_server(("127.0.0.1", settings.port)).close()
            except OSError:
                raise ThresholdError(
                    f"Port {settings.port} is taken. Set `port` in {home() / 'threshold.toml'}."
                ) from None
        if missing := [name for name in COMPONENTS if not _is_running(name)]:
            log.info("Starting Airflow: %s.", ", ".join(missing))
        started = {name: _start(name, settings) for name in missing if name != "scheduler"}
        _wait(started, lambda: _are_healthy(settings.port, "metadatabase"))  # a task that started sooner would fail
        if "scheduler" in missing:
            started["scheduler"] = _start("scheduler", settings)
        _wait(started, lambda: _are_healthy(settings.port, "scheduler", "dag_processor") and airflow.has_dag())


def down() -> bool:
    """Stop everything of this home's, and say whether anything was running."""
    stopped = False
    if (home() / "airflow").exists():
        with _lock():
            stopped = _stop(list(COMPONENTS))
    return server.stop(home()) or stopped
