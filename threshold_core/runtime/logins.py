"""Airflow logins. A password is never printed: a generated one goes to a file that only the home's owner can read."""

import json
import os
import re
import secrets
from pathlib import Path

from threshold_core.domain.errors import BadInput, ThresholdError
from threshold_core.domain.logins import DISABLED, NEW
from threshold_core.domain.settings import Settings, home
from threshold_core.runtime import airflow

FIRST = "admin"
SHORTEST_PASSWORD = 8


def password_file(username: str) -> Path:
    return home() / "passwords" / username


def _ask(settings: Settings | None, request: dict[str, object], secret: str | None = None) -> str:
    ran = airflow.run(settings, module="threshold_plugins.logins", given=json.dumps(request))
    if ran.returncode:
        said = ran.stdout.replace(secret, "***") if secret else ran.stdout
        raise ThresholdError(f"Airflow could not change the login:\n{said[-1500:]}")
    return ran.stdout


def disable(settings: Settings, username: str) -> bool:
    """Only in the home's own Airflow: another's logins have other uses."""
    if not airflow.is_prepared():
        return False
    airflow.prepare(settings)
    return DISABLED in _ask(settings, {"disable": username})


def add(settings: Settings, username: str, *, operator: bool, password: str | None = None) -> Path | None:
    """An existing login keeps its password unless one is given. Returns the file of a generated password."""
    if not re.fullmatch(r"\w[\w.@+' -]{0,99}", username):
        raise BadInput("A user's name has letters, digits, spaces and . @ + ' - only.")
    if password is not None and len(password) < SHORTEST_PASSWORD:
        raise BadInput(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    own = airflow.is_prepared() or "AIRFLOW_HOME" not in os.environ
    if own:
        airflow.prepare(settings)
    chosen = password or secrets.token_urlsafe(15)
    request = {"username": username, "operator": operator, "password": chosen, "reset": bool(password), "own": own}
    said = _ask(settings if own else None, request, chosen)
    path = password_file(username)
    if password:
        path.unlink(missing_ok=True)
    if password or NEW not in said:
        return None
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    path.write_text(chosen + "\n")
    return path


def ensure_first(settings: Settings) -> None:
    """Only once, so that an operator can delete it."""
    done = home() / "postgres" / "first_login_added"
    if not done.exists():
        add(settings, FIRST, operator=True)
        done.touch()
