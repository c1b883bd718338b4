"""The home's own Airflow: its settings, its secrets and its metadata database. Airflow only ever runs as a child."""

import base64
import importlib.metadata
import importlib.util
import json
import logging
import os
import secrets
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.settings import Settings, home
from threshold_core.process import command_for
from threshold_core.runtime import server
from threshold_core.store import cluster

DAG_ID = "threshold_nightly"
LOGIN_MINUTES = 12 * 60  # with a directory, whose groups are read only when a person logs in
log = logging.getLogger(__name__)


def folder() -> Path:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    (path := home() / "airflow").mkdir(mode=0o700, exist_ok=True)
    return path


def _secrets() -> dict[str, str]:
    path = folder() / "secrets.json"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            made = {
                "AIRFLOW__CORE__FERNET_KEY": base64.urlsafe_b64encode(secrets.token_bytes(32)).decode(),
                "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
                "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
            }
            path.touch(mode=0o600)
            path.write_text(json.dumps(made))
    found: dict[str, str] = json.loads(path.read_text())
    return found


def local_url(settings: Settings) -> str:
    return f"http://127.0.0.1:{settings.port}"


def _login_options(settings: Settings) -> dict[str, str]:
    """The environment can override these. With no directory, so can a webserver_config.py in Airflow's folder."""
    plugins = importlib.util.find_spec("threshold_plugins")
    assert plugins and plugins.origin
    has_directory = bool(settings.ldap or settings.oidc)
    options = {"FAB__COOKIE_SECURE": str(bool(settings.public_url))}
    if has_directory or not (folder() / "webserver_config.py").exists():
        options["FAB__CONFIG_FILE"] = str(Path(plugins.origin).with_name("webserver_config.py"))
    if has_directory:
        options["FAB__SESSION_MAX_LIFETIME_MINUTES"] = str(LOGIN_MINUTES)
        options["API_AUTH__JWT_EXPIRATION_TIME"] = str(LOGIN_MINUTES * 60)
    return options


def environment(settings: Settings | None) -> dict[str, str]:
    """Of the home's Airflow or, with no `settings`, of the one that the environment points at."""
    if not settings:
        return dict(os.environ)
    dags = importlib.util.find_spec("threshold_dags")
    assert dags and dags.origin
    metadata = server.url(home(), "airflow").replace("postgresql://", "postgresql+psycopg2://")
    own = {
        "CORE__DAGS_FOLDER": str(Path(dags.origin).parent),
        "CORE__LOAD_EXAMPLES": "false",
        "CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "CORE__EXECUTOR": "LocalExecutor",
        "CORE__PARALLELISM": "2",
        "CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
        "CORE__EXECUTION_API_SERVER_URL": f"{local_url(settings)}/execution/",
        "DATABASE__SQL_ALCHEMY_CONN": f"{metadata}&port=5432",
        "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "300",  # with the next, this keeps a year's logs small
        "DAG_PROCESSOR__PRINT_STATS_INTERVAL": "0",
        # A request's address can hold a search for a learner. A library's warning is repeated at every request.
        "LOGGING__NAMESPACE_LEVELS": "http.access=WARNING py.warnings=ERROR",
        "API__HOST": "127.0.0.1",
        "API__PORT": str(settings.port),
        "API__BASE_URL": settings.public_url or local_url(settings),
        "API_AUTH__JWT_ISSUER": "threshold",
        "FAB__ENABLE_PROXY_FIX": str(bool(settings.public_url)),
    }
    return {
        **{f"AIRFLOW__{name}": value for name, value in _login_options(settings).items()},
        **os.environ,
        **{f"AIRFLOW__{name}": value for name, value in own.items()},
        **_secrets(),
        "AIRFLOW_HOME": str(folder()),
        "AIRFLOW_CONFIG": str(folder() / "airflow.cfg"),
        "THRESHOLD_HOME": str(home()),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)]),
    }


def run(settings: Settings, *arguments: str) -> subprocess.CompletedProcess[str]:
    return run_in(environment(settings), "airflow", *arguments)


def run_in(
    variables: dict[str, str], module: str, *arguments: str, given: str = ""
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command_for(module, *arguments),
        env=variables,
        input=given,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def _migrated() -> Path:
    return home() / "postgres" / "airflow_migrated"  # inside the data folder, so that the two go together


def is_prepared() -> bool:
    return _migrated().exists()


def is_own() -> bool:
    """Whether this home has an Airflow of its own, and not one that the environment points at."""
    return is_prepared() or "AIRFLOW_HOME" not in os.environ


def prepare(settings: Settings) -> None:
    """Start PostgreSQL, and bring Airflow's metadata in it up to the installed versions."""
    server.ensure_database(home(), "airflow")
    versions = " ".join(importlib.metadata.version(name) for name in ("apache-airflow", "apache-airflow-providers-fab"))
    done = _migrated()
    with FileLock(folder() / "migrate.lock"):
        if not done.exists() or done.read_text() != versions:
            log.info("Setting up Airflow.")
            if (migrated := run(settings, "db", "migrate")).returncode:
                raise ThresholdError(f"Airflow could not be set up:\n{migrated.stdout[-2000:]}")
            done.write_text(versions)


def has_dag() -> bool:
    return cluster.airflow_has_dag(server.address(home(), "airflow"), DAG_ID)
