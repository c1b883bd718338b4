"""Who may use the pages, and in which roles. Airflow holds the logins."""

from collections.abc import Collection, Sequence

from threshold_core.domain.staff import Role, StaffMember
from threshold_core.store.database import Database


def everyone(db: Database) -> list[StaffMember]:
    return db.all(StaffMember, "select * from staff order by username")


def reviewers(db: Database) -> list[StaffMember]:
    return [member for member in everyone(db) if member.is_reviewer]


def member(db: Database, username: str) -> StaffMember | None:
    return db.first(StaffMember, "select * from staff where lower(username) = lower(%(it)s)", it=username)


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
        remove(db, username)
        db.run(
            """insert into staff (username, is_approver, is_reviewer, is_tutor, email, routes)
            values (%(username)s, %(is_approver)s, %(is_reviewer)s, %(is_tutor)s, %(email)s, array(
                select 'user:' || %(username)s
                union select 'reviewer:' || lower(it) from unnest(%(reviewers)s::text[] || %(username)s::text) it
                union select 'course:' || lower(it) from unnest(%(courses)s::text[]) it order by 1
            ))""",
            username=username,
            is_approver=Role.approver in roles,
            is_reviewer=Role.approver in roles or Role.reviewer in roles,
            is_tutor=Role.tutor in roles,
            email=email,
            courses=list(courses),
            reviewers=list(reviewers),
        )


def remove(db: Database, username: str) -> bool:
    return bool(db.run("delete from staff where lower(username) = lower(%(username)s)", username=username))
