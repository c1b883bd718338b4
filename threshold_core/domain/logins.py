"""What Threshold and Airflow agree on about logins: the names of roles, and the answers to a change."""

from collections.abc import Collection
from dataclasses import dataclass

from threshold_core.domain.staff import Login, Role, is_email

# Airflow's roles.
OPERATOR = "Admin"
STAFF = "Threshold"  # has a password, and `threshold user add` gave the roles
DIRECTORY = "Threshold directory"  # has none, and groups give the roles
GROUP_ROLES = {
    "Threshold tutor": Role.tutor,
    "Threshold reviewer": Role.reviewer,
    "Threshold approver": Role.approver,
}

# What the process that changes a login says back.
NEW = "threshold: the login is new"
DISABLED = "threshold: the login is disabled"
NO_DIRECTORY = "threshold: there is no directory"
HAS_PASSWORD = "threshold: the login has a password"
HAS_GROUPS = "threshold: the login is the directory's"


def stand_in_email(username: str) -> str:
    """Airflow wants a different address for every login."""
    return f"{username}@threshold.invalid"


def is_from_groups(airflow_roles: Collection[str]) -> bool:
    return any(name == DIRECTORY or name in GROUP_ROLES for name in airflow_roles)


@dataclass(frozen=True)
class AirflowUser:
    username: str
    email: str
    roles: list[str]

    @property
    def real_email(self) -> str | None:
        is_stand_in = self.email.endswith(("@threshold.invalid", "@email.notfound"))  # the second is Airflow's
        return self.email if is_email(self.email) and not is_stand_in else None

    def login(self) -> Login:
        if not is_from_groups(self.roles):
            return Login(self.username)
        roles = frozenset(GROUP_ROLES[name] for name in self.roles if name in GROUP_ROLES)
        name = " ".join(self.username.split())  # LDAP ignores stray spaces, and Airflow keeps them
        return Login(name, roles, self.real_email)
