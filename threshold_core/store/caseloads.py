"""Staff, and the flags that reach each of them."""

from dataclasses import asdict, dataclass
from datetime import date
from typing import Literal, get_args

from threshold_core.store.database import Database, Row

Tab = Literal["waiting", "silent", "snoozed"]
SILENT_DAYS = 28
EVERY_COURSE = "course:*"

# The distinct routes, by stepping through the index: there are few routes and many flags.
_ALL_ROUTES = """
with recursive routes (route) as (
    select min(route) from flags
    union all select (select min(route) from flags where route > r.route) from routes r where r.route is not null
)
select route, exists (
    select from staff where route = any(routes) or route like 'course:%%' and %(every)s = any(routes)
) as reaches_somebody from routes where route is not null
"""

_MINE = """
with mine as not materialized (
    select flag_id, learner_key, run_key, is_repeat, score, opened_on, case
        when snoozed_until > %(today)s then 'snoozed' when days_silent >= %(silent_days)s then 'silent' else 'waiting'
    end as tab
    from flags
    where route = any(%(routes)s) and status in ('open', 'snoozed') and decision_id = any(%(decisions)s)
), shown as not materialized (
    select * from mine where tab = %(tab)s
        and (%(course)s = '' or run_key in (select run_key from course_runs where course = %(course)s))
        and (%(search)s = '' or exists (
            select from learners l where l.learner_key = mine.learner_key
                and (strpos(lower(learner_id), lower(%(search)s)) > 0 or strpos(lower(name), lower(%(search)s)) > 0)
        ))
)
"""

_COUNTS = """
select tab, course, sum(flags)::integer as flags, min(oldest) as oldest
from (select tab, run_key, count(*) as flags, min(opened_on) as oldest from mine group by 1, 2) counted
join course_runs using (run_key) group by tab, course order by course
"""

# A learner stands where their most pressing flag does, and their other flags come with it.
_PAGE = """
select theirs.flag_ids
from (select * from shown order by is_repeat, score desc, flag_id offset 0) flag, lateral (
    select array_agg(flag_id order by is_repeat, score desc, flag_id) as flag_ids
    from shown where learner_key = flag.learner_key
) theirs
where theirs.flag_ids[1] = flag.flag_id
order by is_repeat, score desc, flag.flag_id offset %(skip)s limit %(size)s + 1
"""


@dataclass(frozen=True)
class View:
    tab: Tab = "waiting"
    course: str = ""
    search: str = ""
    page: int = 1


def staff(db: Database) -> list[Row]:
    return db.rows("select * from staff order by username")


def member(db: Database, username: str) -> Row | None:
    return db.row("select * from staff where lower(username) = lower(%(username)s)", username=username)


def save_member(db: Database, username: str, *, is_approver: bool, courses: list[str], reviewers: list[str]) -> None:
    with db.transaction():
        remove_member(db, username)
        db.run(
            """insert into staff values (%(username)s, %(is_approver)s, array(
                select 'user:' || %(username)s
                union select 'reviewer:' || lower(it) from unnest(%(reviewers)s::text[] || %(username)s::text) it
                union select 'course:' || lower(it) from unnest(%(courses)s::text[]) it order by 1
            ))""",
            username=username,
            is_approver=is_approver,
            courses=courses,
            reviewers=reviewers,
        )


def remove_member(db: Database, username: str) -> bool:
    return bool(db.run("delete from staff where lower(username) = lower(%(username)s)", username=username))


def routes_of(db: Database, who: Row) -> tuple[list[str], list[str]]:
    """The member's own routes and, for an approver, those that reach nobody."""
    own, every_course = list(who["routes"]), EVERY_COURSE in who["routes"]
    in_use = db.rows(_ALL_ROUTES, every=EVERY_COURSE) if every_course or who["is_approver"] else []
    own += [row["route"] for row in in_use if every_course and row["route"].startswith("course:")]
    return own, [row["route"] for row in in_use if who["is_approver"] and not row["reaches_somebody"]]


def queue(db: Database, routes: list[str], view: View, *, today: date, size: int) -> Row:
    """One page of `size` learners, and the counts for the whole caseload."""
    values = asdict(view) | {"routes": routes, "today": today, "silent_days": SILENT_DAYS, "size": size}
    values |= {"skip": size * (view.page - 1), "decisions": db.value("select array(table standing_decisions)")}
    counts, learners = db.rows(_MINE + _COUNTS, **values), db.rows(_MINE + _PAGE, **values)
    flags = db.rows(
        "select * from flag_details where flag_id = any(%(ids)s) order by array_position(%(ids)s::bigint[], flag_id)",
        ids=[flag_id for learner in learners[:size] for flag_id in learner["flag_ids"]],
    )
    return {tab: sum(row["flags"] for row in counts if row["tab"] == tab) for tab in get_args(Tab)} | {
        "flags": flags,
        "has_more": len(learners) > size,
        "courses": list(dict.fromkeys(row["course"] for row in counts)),
        "oldest": min((row["oldest"] for row in counts if row["tab"] == view.tab), default=None),
    }


def flag_within(db: Database, flag_id: int, routes: list[str]) -> Row | None:
    return db.row(
        "select * from flags where flag_id = %(flag_id)s and route = any(%(routes)s)", flag_id=flag_id, routes=routes
    )


def assign(db: Database, flag_id: int, username: str, unclaimed: list[str]) -> str | None:
    """Only a flag that still has one of the `unclaimed` routes. Returns the route that it has afterwards."""
    with db.transaction():
        db.run(
            """select await_turn();
            update enrolments e set assigned_to = %(to)s from flags f
            where f.flag_id = %(flag_id)s and f.enrolment_key = e.enrolment_key and f.route = any(%(unclaimed)s)""",
            to=username,
            flag_id=flag_id,
            unclaimed=unclaimed,
        )
        route: str | None = db.value("select route from flags where flag_id = %(it)s", it=flag_id)
    return route


def contacts(db: Database, routes: list[str], *, limit: int | None = None) -> list[Row]:
    return db.rows(
        """select c.*, f.learner_key, count(*) over () as total from contact_list c join flags f using (flag_id)
        where f.route = any(%(routes)s) and f.status = 'confirmed' order by confirmed_at, flag_id limit %(limit)s""",
        routes=routes,
        limit=limit,
    )


def contact_columns(db: Database) -> list[str]:
    names: list[str] = db.value(
        "select array_agg(attname::text order by attnum) from pg_attribute where attrelid = 'contact_list'::regclass"
    )
    return names
