"""Who uses the pages."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from email.errors import HeaderParseError
from email.headerregistry import Address
from enum import StrEnum, auto


class Role(StrEnum):
    tutor = auto()
    reviewer = auto()
    approver = auto()
    operator = auto()


@dataclass(frozen=True)
class Login:
    """Who Airflow says is asking."""

    name: str
    roles: frozenset[Role] | None = None  # those of their groups; None if `threshold user add` gives their roles
    email: str | None = None  # the directory's


@dataclass(frozen=True)
class StaffMember:
    username: str
    is_approver: bool
    is_reviewer: bool  # as every approver is
    is_tutor: bool
    routes: list[str]  # see casework/routes.py
    email: str | None
    from_groups: bool = False
    groups_seen_at: datetime | None = None

    @property
    def roles(self) -> list[Role]:
        held = {Role.approver: self.is_approver, Role.reviewer: self.is_reviewer and not self.is_approver}
        return [role for role, has_it in (held | {Role.tutor: self.is_tutor}).items() if has_it]

    def has_just(self, roles: Collection[Role]) -> bool:
        implied = {Role.reviewer} if Role.approver in roles else set()
        return set(self.roles) == set(roles) - implied


@dataclass(frozen=True)
class User:
    """A line of `threshold user list`: a member of staff, an operator, or both."""

    username: str
    roles: list[Role]
    is_approver: bool
    from_groups: bool
    email: str | None
    routes: list[str]


def is_email(text: str) -> bool:
    """One bare address, such as dana@example.edu."""
    try:
        address = Address(addr_spec=text)
    except ValueError, IndexError, AttributeError, HeaderParseError:  # the parser raises each of these
        return False
    return address.addr_spec == text and all(address.domain.split(".")) and text.isprintable() and len(text) <= 254
