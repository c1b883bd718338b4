"""Changes a login in Airflow's FAB auth manager. `threshold user` runs this module, with the request on its input."""

import json
import sys

from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder

from threshold_core.domain.logins import DISABLED, NEW

# Enough to log in, find the pages and change one's own password. Nothing about DAGs.
STAFF = "Threshold"
PERMISSIONS = [
    ("can_read", "Website"),
    ("can_read", "Plugins"),
    *((action, resource) for action in ("can_read", "can_edit") for resource in ("My Profile", "My Password")),
]


def add(*, username: str, operator: bool, password: str, reset: bool, own: bool) -> None:
    """In an Airflow that is not the home's `own`, a login keeps the roles that it has."""
    with get_application_builder() as builder:
        security = builder.sm
        role = security.find_role("Admin") if operator else security.add_role(STAFF)
        for action, resource in [] if operator else PERMISSIONS:
            security.add_permission_to_role(role, security.create_permission(action, resource))
        if user := security.find_user(username=username):
            user.roles, user.active = [role] if own else list({*user.roles, role}), True
            security.update_user(user)
            if reset:
                security.reset_password(user.id, password)
        elif security.add_user(username, username, "", f"{username}@threshold.invalid", role, password):
            print(NEW)
        else:
            sys.exit("Airflow refused the new login.")


def disable(username: str) -> None:
    with get_application_builder() as builder:
        if user := builder.sm.find_user(username=username):
            user.active = False
            builder.sm.update_user(user)
            print(DISABLED)


if __name__ == "__main__":
    request = json.load(sys.stdin)
    if "disable" in request:
        disable(request["disable"])
    else:
        add(**request)
