"""Who may log in, and what they see."""

from collections.abc import Collection, Sequence
from pathlib import Path

from threshold_core.api.session import Session
from threshold_core.domain.caseload import Role, StaffMember
from threshold_core.domain.errors import BadInput
from threshold_core.runtime import logins
from threshold_core.store import caseloads


def add(
    session: Session,
    name: str,
    roles: Collection[Role],
    *,
    courses: Sequence[str] = (),
    reviewers: Sequence[str] = (),
    password: str | None = None,
) -> Path | None:
    """Or replace an existing login's roles. Returns the file of a password that was generated."""
    on_staff = set(roles) != {Role.operator}
    if not on_staff and (courses or reviewers):
        raise BadInput("An operator sees no learner, so has no courses or reviewer values.")
    kept = logins.add(session.settings, name, operator=Role.operator in roles, password=password)
    caseloads.remove_member(session.db, name)
    if on_staff:
        is_approver = Role.approver in roles
        caseloads.save_member(session.db, name, is_approver=is_approver, courses=[*courses], reviewers=[*reviewers])
    return kept


def members(session: Session) -> list[StaffMember]:
    return caseloads.staff(session.db)


def remove(session: Session, name: str) -> None:
    was_staff = caseloads.remove_member(session.db, name)
    if not logins.disable(session.settings, name) and not was_staff:
        raise BadInput(f"There is no user {name}.")
