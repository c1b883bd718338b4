"""Who uses the pages."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class StaffMember:
    username: str
    is_approver: bool
    is_reviewer: bool  # as every approver is
    is_tutor: bool
    routes: list[str]  # see casework/routes.py
    email: str | None

    @property
    def roles(self) -> list[Role]:
        held = {Role.approver: self.is_approver, Role.reviewer: self.is_reviewer and not self.is_approver}
        return [role for role, has_it in (held | {Role.tutor: self.is_tutor}).items() if has_it]
