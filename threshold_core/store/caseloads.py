"""Staff, and the flags that reach each of them."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import get_args

from threshold_core.domain.caseload import Contact, Listing, QueuePage, QueueView, Tab
from threshold_core.domain.flag import Flag
from threshold_core.store.database import Database, array
from threshold_core.store.reviews import listing

SILENT_DAYS = 28

# The distinct routes, by stepping through the index: there are few routes and many flags.
_ALL_ROUTES = """
with recursive routes (route) as (
    select min(route) from flags
    union all select (select min(route) from flags where route > r.route) from routes r where r.route is not null
)
select array(select route from routes where route is not null)
"""

_MINE = """
with mine as not materialized (
    select flag_id, learner_key, run_key, is_repeat, score, opened_on, case
        when snoozed_until > (table today) then 'snoozed'
        when days_silent >= %(silent_days)s then 'silent' else 'waiting'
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

_WITHOUT_A_PLACE = """
select count(distinct learner_key) from flags
where status = 'waiting' and route = any(%(routes)s) and decision_id = any(%(decisions)s)
"""

_CONTACTS = """
from contact_list c join flags f using (flag_id)
where f.route = any(%(routes)s) and f.status = 'confirmed' order by confirmed_at, flag_id
"""


def routes_in_use(db: Database) -> list[str]:
    return list(db.value(_ALL_ROUTES))


def enrolments_by_route(db: Database, enrolment_keys: Iterable[int]) -> dict[str, int]:
    rows = db.rows(
        """select route_of(e) as route, sum(alike)::integer as enrolments from (
            select min(enrolment_key) as enrolment_key, count(*) as alike
            from unnest(%(keys)s::bigint[]) enrolment_key join enrolments using (enrolment_key)
            group by assigned_to, reviewer, run_key
        ) routed_alike join enrolments e using (enrolment_key) group by 1""",
        keys=array(enrolment_keys),
    )
    return {row["route"]: row["enrolments"] for row in rows}


def queue(db: Database, routes: list[str], view: QueueView, *, size: int) -> QueuePage:
    """One page of `size` learners, and the counts for the whole caseload."""
    values = asdict(view) | {"routes": routes, "silent_days": SILENT_DAYS, "size": size}
    values |= {"skip": size * (view.page - 1), "decisions": db.value("select array(table standing_decisions)")}
    counts, learners = db.rows(_MINE + _COUNTS, **values), db.rows(_MINE + _PAGE, **values)
    flags = db.all(
        Flag,
        "select * from flag_details where flag_id = any(%(ids)s) order by array_position(%(ids)s::bigint[], flag_id)",
        ids=[flag_id for learner in learners[:size] for flag_id in learner["flag_ids"]],
    )
    return QueuePage(
        flags=flags,
        has_more=len(learners) > size,
        counts={tab: sum(row["flags"] for row in counts if row["tab"] == tab) for tab in get_args(Tab)},
        courses=list(dict.fromkeys(row["course"] for row in counts)),
        waiting_for_a_place=db.value(_WITHOUT_A_PLACE, **values),
        oldest=min((row["oldest"] for row in counts if row["tab"] == view.tab), default=None),
    )


def flag_within(db: Database, flag_id: int, routes: list[str]) -> Flag | None:
    query = (
        "select * from flag_details where flag_id = %(flag_id)s and route = any(%(routes)s) and opened_on is not null"
    )
    return db.first(Flag, query, flag_id=flag_id, routes=routes)


def route_of(db: Database, flag_id: int) -> str | None:
    route: str | None = db.value("select route from flags where flag_id = %(it)s", it=flag_id)
    return route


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
        return route_of(db, flag_id)


def contacts(db: Database, routes: list[str], *, limit: int) -> list[Contact]:
    query = f"select c.*, f.learner_key, count(*) over () as total {_CONTACTS} limit %(limit)s"
    return db.all(Contact, query, routes=routes, limit=limit)


def contact_listing(db: Database, routes: list[str]) -> Listing:
    return listing(db, f"select c.* {_CONTACTS}", routes=routes)
