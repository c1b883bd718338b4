"""Reads and changes a user of Airflow's FAB auth manager."""

from airflow.providers.fab.auth_manager.models import User
from airflow.providers.fab.auth_manager.security_manager.override import FabAirflowSecurityManagerOverride

from threshold_core.domain.logins import DIRECTORY, stand_in_email
from threshold_core.domain.staff import is_email


def role_names(user: User) -> list[str]:
    return [role.name for role in user.roles]


def has_own_password(user: User) -> bool:
    """One that an operator sets in Airflow for a person of the directory does not count."""
    return bool(user.password) and DIRECTORY not in role_names(user)


def usable_email(security: FabAirflowSecurityManagerOverride, username: str, email: str | None) -> str:
    """Airflow refuses an address that another login has."""
    if not email or not is_email(email):
        return stand_in_email(username)
    owner = security.find_user(email=email)
    is_taken = owner is not None and owner.username.lower() != username.lower()
    return stand_in_email(username) if is_taken else email
