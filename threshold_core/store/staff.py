"""Who may use the pages, and in which roles. Airflow holds the logins."""

from collections.abc import Collection, Sequence

from threshold_core.domain.staff import Role, StaffMember
from threshold_core.store.database import Database

# Nothing tells us that somebody has left the directory, so the roles of their groups lapse if they stay away.
_HAS_ROLE = "(is_reviewer or is_tutor) and (not from_groups or groups_seen_at > now() - interval '30 days')"
_IS_NAMED = "lower(username) = lower(%(username)s)"
_ROUTES = """array(
    select 'user:' || %(username)s
    union select 'reviewer:' || lower(it) from unnest(%(reviewers)s::text[] || %(username)s::text) it
    union select 'course:' || lower(it) from unnest(%(courses)s::text[]) it order by 1
)"""


def everyone(db: Database) -> list[StaffMember]:
    """Those who have a role."""
    return db.all(StaffMember, f"select * from staff where {_HAS_ROLE} order by username")


def reviewers(db: Database) -> list[StaffMember]:
    return [member for member in everyone(db) if member.is_reviewer]


def member(db: Database, username: str) -> StaffMember | None:
    return db.first(StaffMember, f"select * from staff where {_IS_NAMED} and {_HAS_ROLE}", username=username)


def without_role(db: Database) -> list[StaffMember]:
    """People of the directory who have not logged in yet, have left its groups, or have stayed away."""
    return db.all(
        StaffMember,
        f"""select username, routes, email, from_groups, false as is_approver, false as is_reviewer, false as is_tutor
        from staff where not is_removed and ({_HAS_ROLE}) is not true order by username""",
    )


def email_of(db: Database, username: str) -> str | None:
    email: str | None = db.value(f"select email from staff where {_IS_NAMED}", username=username)
    return email


def _columns(roles: Collection[Role]) -> dict[str, bool]:
    return {
        "is_approver": Role.approver in roles,
        "is_reviewer": Role.approver in roles or Role.reviewer in roles,
        "is_tutor": Role.tutor in roles,
    }


def save(
    db: Database,
    username: str,
    roles: Collection[Role],
    *,
    courses: Sequence[str] = (),
    reviewers: Sequence[str] = (),
    email: str | None = None,
) -> None:
    with db.transaction():
        db.run(f"delete from staff where {_IS_NAMED}", username=username)
        db.run(
            f"""insert into staff (username, is_approver, is_reviewer, is_tutor, email, routes)
            values (%(username)s, %(is_approver)s, %(is_reviewer)s, %(is_tutor)s, %(email)s, {_ROUTES})""",
            username=username,
            email=email,
            courses=list(courses),
            reviewers=list(reviewers),
            **_columns(roles),
        )


def _ensure_row(db: Database, username: str) -> str:
    """Returns the name as it is stored, which may be in another letter case."""
    db.run(
        f"""insert into staff (username, is_approver, is_reviewer, from_groups, routes)
        select %(username)s, false, false, true, {_ROUTES} where not exists (select from staff where {_IS_NAMED})
        on conflict do nothing""",
        username=username,
        courses=[],
        reviewers=[],
    )
    return str(db.value(f"select username from staff where {_IS_NAMED}", username=username))


def save_routes(
    db: Database, username: str, *, courses: Sequence[str], reviewers: Sequence[str], email: str | None
) -> None:
    """For a person of the directory. They keep the roles that their groups gave, and no others."""
    with db.transaction():
        db.run(
            f"""update staff set routes = {_ROUTES}, email = %(email)s, from_groups = true, is_removed = false,
                is_approver = is_approver and from_groups,
                is_reviewer = is_reviewer and from_groups,
                is_tutor = is_tutor and from_groups
            where {_IS_NAMED}""",
            username=_ensure_row(db, username),
            email=email,
            courses=list(courses),
            reviewers=list(reviewers),
        )


def follow_groups(db: Database, username: str, roles: Collection[Role], email: str | None) -> None:
    """Their routes stay, and so does their email if the directory has none."""
    with db.transaction():
        if roles:
            _ensure_row(db, username)
        db.run(
            f"""update staff set is_approver = %(is_approver)s, is_reviewer = %(is_reviewer)s, is_tutor = %(is_tutor)s,
                email = coalesce(%(email)s, email), from_groups = true, groups_seen_at = now()
            where {_IS_NAMED} and not is_removed""",
            username=username,
            email=email,
            **_columns(roles),
        )


def remove(db: Database, username: str) -> bool:
    """A person of the directory keeps an empty row, or their groups would bring them back."""
    with db.transaction():
        deleted = db.run(f"delete from staff where {_IS_NAMED} and not from_groups", username=username)
        emptied = db.run(
            f"""update staff set is_removed = true, is_approver = false, is_reviewer = false, is_tutor = false,
                email = null, routes = '{{}}'
            where {_IS_NAMED}""",
            username=username,
        )
    return bool(deleted or emptied)
