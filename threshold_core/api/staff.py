"""Who may log in, and what they see."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from threshold_core.api.session import Session
from threshold_core.domain.errors import BadInput, Forbidden
from threshold_core.domain.logins import is_from_groups
from threshold_core.domain.staff import Login, Role, StaffMember, User, is_email
from threshold_core.runtime import logins
from threshold_core.store import staff

SEEN_AGAIN_AFTER = timedelta(hours=1)  # so that few requests write


def _email_to_keep(session: Session, name: str, given: str | None) -> str | None:
    """None keeps the stored address, and an empty text removes it."""
    if given is None:
        of_operators = {user.username.lower(): user.real_email for user in logins.operators()}
        return staff.email_of(session.db, name) or of_operators.get(name.lower())
    if given and not is_email(given):
        raise BadInput(f"{given!r} is not an email address like dana@example.edu. Nothing was changed.")
    return given or None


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
    """A login with a password, or new roles for one. Returns the file of a password that was generated."""
    on_staff = set(roles) != {Role.operator}
    if not on_staff and (courses or reviewers):
        raise BadInput("An operator sees no learner, so has no courses or reviewer values.")
    address = _email_to_keep(session, name, email)
    is_operator = Role.operator in roles
    kept = logins.add(session.settings, name, operator=is_operator, password=password, email=address or email)
    if on_staff:
        staff.save(session.db, name, roles, courses=courses, reviewers=reviewers, email=address)
    else:
        staff.remove(session.db, name)
    return kept


def add_from_directory(
    session: Session,
    name: str,
    *,
    courses: Sequence[str] = (),
    reviewers: Sequence[str] = (),
    email: str | None = None,
    drop_password: bool = False,
) -> None:
    """Says which flags reach somebody whose groups give their roles. It gives no role and no password."""
    address = _email_to_keep(session, name, email)
    logins.leave_to_directory(session.settings, name, drop_password=drop_password)
    staff.save_routes(session.db, name, courses=courses, reviewers=reviewers, email=address)


def _is_behind(member: StaffMember | None, login: Login) -> bool:
    """Whether the stored row has to catch up with the person's groups."""
    if member is None:
        return bool(login.roles)
    if login.roles is None:
        return member.from_groups
    if not member.groups_seen_at or datetime.now(UTC) - member.groups_seen_at > SEEN_AGAIN_AFTER:
        return True
    return not member.has_just(login.roles) or login.email not in (None, member.email)


def admit(session: Session, login: Login) -> StaffMember:
    """Every request to a page or to the JSON API starts here. It is one query unless their groups have news."""
    member = staff.member(session.db, login.name)
    if _is_behind(member, login):
        staff.follow_groups(session.db, login.name, login.roles or (), login.email)
        member = staff.member(session.db, login.name)
    if member:
        return member
    if login.roles:
        raise Forbidden(f"{login.name} has been removed. The person who operates Threshold can add you again.")
    remedy = "The person who operates Threshold can give you one of those roles."
    if login.roles is not None:
        remedy = "Your groups at the college give those roles. If you have just joined one, log out and in again."
    raise Forbidden(f"{login.name} is not a tutor, a reviewer or an approver, and so sees no learner. {remedy}")


def users(session: Session) -> list[User]:
    """The staff and the operators, and people of the directory who have no role at present."""
    found = {
        one.username.lower(): User(one.username, one.roles, one.is_approver, one.from_groups, one.email, one.routes)
        for one in (*staff.everyone(session.db), *staff.without_role(session.db))
    }
    for operator in logins.operators():
        only_operator = User(operator.username, [], False, is_from_groups(operator.roles), operator.real_email, [])
        user = found.get(operator.username.lower(), only_operator)
        found[operator.username.lower()] = replace(user, roles=[*user.roles, Role.operator])
    return [found[name] for name in sorted(found)]


def remove(session: Session, name: str) -> None:
    was_staff = staff.remove(session.db, name)
    if not logins.disable(session.settings, name) and not was_staff:
        raise BadInput(f"There is no user {name}.")
