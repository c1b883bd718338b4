"""Who may log in, and what they see."""

from collections.abc import Collection, Sequence
from pathlib import Path

from threshold_core.api.session import Session
from threshold_core.domain.errors import BadInput, Forbidden
from threshold_core.domain.staff import Login, Role, StaffMember
from threshold_core.runtime import logins
from threshold_core.store import staff


def add(
    session: Session,
    name: str,
    roles: Collection[Role],
    *,
    courses: Sequence[str] = (),
    reviewers: Sequence[str] = (),
    email: str | None = None,
    password: str | None = None,
) -> Path | None:
    """Or replace an existing login's roles. Returns the file of a password that was generated."""
    on_staff = set(roles) != {Role.operator}
    if not on_staff and (courses or reviewers):
        raise BadInput("An operator sees no learner, so has no courses or reviewer values.")
    kept = logins.add(session.settings, name, operator=Role.operator in roles, password=password)
    if on_staff:
        staff.save(session.db, name, roles, courses=courses, reviewers=reviewers, email=email)
    else:
        staff.remove(session.db, name)
    return kept


def admit(session: Session, login: Login) -> StaffMember:
    """Every request to a page or to the JSON API starts here."""
    member = staff.member(session.db, login.name)
    if not member:
        raise Forbidden(
            f"{login.name} is not a tutor, a reviewer or an approver, and so sees no learner. "
            "The person who operates Threshold can give you one of those roles."
        )
    return member


def members(session: Session) -> list[StaffMember]:
    return staff.everyone(session.db)


def remove(session: Session, name: str) -> None:
    was_staff = staff.remove(session.db, name)
    if not logins.disable(session.settings, name) and not was_staff:
        raise BadInput(f"There is no user {name}.")
