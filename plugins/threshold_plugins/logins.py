"""Adds a login to Airflow's FAB auth manager. `threshold user add` runs this module, with the request on its input."""

import json
import sys

from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder

# Enough to log in, find the pages and change one's own password. Nothing about DAGs.
STAFF = "Threshold"
PERMISSIONS = [
    ("can_read", "Website"),
    ("can_read", "Plugins"),
    *((action, resource) for action in ("can_read", "can_edit") for resource in ("My Profile", "My Password")),
]


def add(*, username: str, operator: bool, password: str, reset: bool, say_if_new: str) -> None:
    with get_application_builder() as builder:
        security = builder.sm
        role = security.find_role("Admin") if operator else security.add_role(STAFF)
        for action, resource in [] if operator else PERMISSIONS:
            security.add_permission_to_role(role, security.create_permission(action, resource))
        if user := security.find_user(username=username):
            user.roles = list({*user.roles, role})
            security.update_user(user)
            if reset:
                security.reset_password(user.id, password)
        elif security.add_user(username, username, "", f"{username}@threshold.invalid", role, password):
            print(say_if_new)
        else:
            sys.exit("Airflow refused the new login.")


if __name__ == "__main__":
    add(**json.load(sys.stdin))
