"""Airflow logins. A password is never printed: a generated one goes to a file that only the home's owner can read."""

import json
import os
import re
import secrets
from pathlib import Path

from threshold_core.domain.errors import BadInput, ThresholdError
from threshold_core.domain.logins import DISABLED, HAS_GROUPS, HAS_PASSWORD, NEW, NO_DIRECTORY, OPERATOR, AirflowUser
from threshold_core.domain.settings import Settings, home
from threshold_core.runtime import airflow, server
from threshold_core.store import cluster
from threshold_core.store.database import Address

FIRST = "admin"
SHORTEST_PASSWORD = 8


def password_file(username: str) -> Path:
    return home() / "passwords" / username


def _ask(settings: Settings | None, request: dict[str, object], secret: str | None = None) -> str:
    ran = airflow.run_in(airflow.environment(settings), "threshold_plugins.logins", given=json.dumps(request))
    if ran.returncode:
        said = ran.stdout.replace(secret, "***") if secret else ran.stdout
        raise ThresholdError(f"Airflow could not change the login:\n{said[-1500:]}")
    return ran.stdout


def _change(settings: Settings, request: dict[str, object], secret: str | None = None) -> str:
    own = airflow.is_own()
    if own:
        airflow.prepare(settings)
    return _ask(settings if own else None, request | {"own": own}, secret)


def _check_name(username: str) -> None:
    if not re.fullmatch(r"\w[\w.@+' -]{0,99}", username):
        raise BadInput("A user's name has letters, digits, spaces and . @ + ' - only.")


def operators() -> list[AirflowUser]:
    """Read from Airflow's database, since Airflow takes seconds to load. Another's is found only by its variable."""
    if airflow.is_prepared():
        return cluster.airflow_users(server.address(home(), "airflow"), OPERATOR)
    scheme, _, rest = os.environ.get("AIRFLOW__DATABASE__SQL_ALCHEMY_CONN", "").partition("://")
    if airflow.is_own() or not scheme.startswith("postgresql"):
        return []
    return cluster.airflow_users(Address(f"postgresql://{rest}"), OPERATOR)


def disable(settings: Settings, username: str) -> bool:
    """Only in the home's own Airflow: another's logins have other uses."""
    if not airflow.is_prepared():
        return False
    airflow.prepare(settings)
    return DISABLED in _ask(settings, {"change": "disable", "username": username})


def leave_to_directory(settings: Settings, username: str, *, drop_password: bool) -> None:
    """Lets the name log in from the directory, even if it was disabled."""
    _check_name(username)
    no_directory = BadInput("Give a --role. It can be left out only where groups give the roles: see docs/logins.md.")
    if airflow.is_own() and not (settings.ldap or settings.oidc):
        raise no_directory
    said = _change(settings, {"change": "leave_to_directory", "username": username, "drop_password": drop_password})
    if NO_DIRECTORY in said:
        raise no_directory
    if HAS_PASSWORD in said:
        raise BadInput(
            f"{username} has a password of Threshold's own. Give a --role to keep it, "
            "or --drop-password to have them log in through the college."
        )
    password_file(username).unlink(missing_ok=True)


def add(
    settings: Settings, username: str, *, operator: bool, password: str | None = None, email: str | None = None
) -> Path | None:
    """An existing login keeps its password and email unless given others. Returns the file of a generated password."""
    _check_name(username)
    if password is not None and len(password) < SHORTEST_PASSWORD:
        raise BadInput(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    chosen = password or secrets.token_urlsafe(15)
    login = {"username": username, "operator": operator, "password": chosen, "reset": bool(password), "email": email}
    said = _change(settings, {"change": "add", **login}, chosen)
    if HAS_GROUPS in said:
        raise BadInput(f"{username} logs in through the college, where groups give their roles. Leave out --role.")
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
