"""Changes a login in Airflow's FAB auth manager. `threshold user` runs this module, with the request on its input."""

import json
import sys

from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder
from airflow.providers.fab.auth_manager.security_manager.override import FabAirflowSecurityManagerOverride as Security
from flask_appbuilder.const import AUTH_DB

from threshold_core.domain.logins import (
    DIRECTORY,
    DISABLED,
    HAS_GROUPS,
    HAS_PASSWORD,
    NEW,
    NO_DIRECTORY,
    OPERATOR,
    STAFF,
    is_from_groups,
)
from threshold_plugins.accounts import has_own_password, role_names, usable_email

# Enough to log in, find the pages and change one's own password. Nothing about DAGs.
PERMISSIONS = [
    ("can_read", "Website"),
    ("can_read", "Plugins"),
    *((action, resource) for action in ("can_read", "can_edit") for resource in ("My Profile", "My Password")),
]


def add(
    security: Security, *, username: str, operator: bool, password: str, reset: bool, email: str | None, own: bool
) -> str | None:
    """In an Airflow that is not the home's `own`, a login keeps its other roles and its email."""
    role = security.add_role(OPERATOR if operator else STAFF)
    for action, resource in [] if operator else PERMISSIONS:
        security.add_permission_to_role(role, security.create_permission(action, resource))
    address = usable_email(security, username, email)
    user = security.find_user(username=username)
    if not user:
        if not security.add_user(username, username, "", address, role, password):
            sys.exit("Airflow refused the new login.")
        return NEW
    if is_from_groups(role_names(user)) and security.auth_type != AUTH_DB:
        return HAS_GROUPS
    needs_password = security.auth_type == AUTH_DB and not has_own_password(user)
    others = [] if own else [held for held in user.roles if held != role and not is_from_groups([held.name])]
    user.roles, user.active = [*others, role], True
    if own and email is not None:
        user.email = address
    security.update_user(user)
    if reset or needs_password:
        security.reset_password(user.id, password)
    return NEW if needs_password else None


def leave_to_directory(security: Security, *, username: str, drop_password: bool, own: bool) -> str | None:
    if security.auth_type == AUTH_DB:
        return NO_DIRECTORY
    user = security.find_user(username=username)
    if not user:
        return None
    if has_own_password(user):
        if not drop_password:
            return HAS_PASSWORD
        others = [] if own else [held for held in user.roles if held.name != STAFF]
        user.roles, user.password = [*others, security.add_role(DIRECTORY)], None
        user.token_generation += 1  # ends the logins that the password began
    if own:
        user.active = True
    security.update_user(user)
    return None


def disable(security: Security, *, username: str) -> str | None:
    user = security.find_user(username=username)
    if not user:
        return None
    user.active = False
    security.update_user(user)
    return DISABLED


def main() -> None:
    request = json.load(sys.stdin)
    change = request.pop("change")
    with get_application_builder() as builder:
        if change == "add":
            answer = add(builder.sm, **request)
        elif change == "leave_to_directory":
            answer = leave_to_directory(builder.sm, **request)
        else:
            answer = disable(builder.sm, **request)
    print(answer or "")


if __name__ == "__main__":
    main()
