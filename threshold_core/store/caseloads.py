"""The cases and the contacts that have some routes."""

from collections.abc import Iterable
from typing import get_args

from threshold_core.domain.caseload import Contact, Listing, QueueFigures, QueueView, Tab
from threshold_core.store.database import Database, array
from threshold_core.store.exports import listing

SILENT_DAYS = 28
TABS: tuple[Tab, ...] = get_args(Tab)

# The distinct routes, by stepping through the indexes: there are few routes and many flags.
_ALL_ROUTES = """
with recursive routes (route) as (
    select min(route) from concerns
    union all select (select min(route) from concerns where route > r.route) from routes r where r.route is not null
)
select array(select route from routes where route is not null)
"""

# A case stands where its most pressing concern does. `tab` is a place in TABS.
_CASES = f"""
with theirs as materialized (
    select learner_key, run_key, opened_on, score,
        case when not is_due then 2 when days_silent >= {SILENT_DAYS} then 1 else 0 end as tab,
        case when referral_id is not null then 0 when not is_repeat then 1 else 2 end as kind
    from concern_states where is_open and route = any(%(routes)s)
), cases as materialized (
    select learner_key, min(tab) as tab, min(kind) as kind, max(score) as score, min(opened_on) as opened_on
    from theirs group by learner_key
), shown as (
    select learner_key from cases
    where tab = any(%(tabs)s) and (%(course)s = '' or learner_key in (
        select learner_key from theirs join course_runs using (run_key) where course = %(course)s
    ))
    order by tab, kind, case when kind = 0 then opened_on end, score desc, learner_key offset %(skip)s limit %(size)s
)
"""

_PAGE = """
select array(table shown) as learner_keys,
    array_agg(tab) as tabs, array_agg(cases) as counts, array_agg(oldest) as oldest,
    array(select distinct course from course_runs where run_key in (select run_key from theirs) order by 1) as courses,
    (
        select count(distinct learner_key) from flags
        where status = 'waiting' and route = any(%(routes)s) and decision_id = any(array(table standing_decisions))
    ) as waiting_for_a_place
from (select tab, count(*) as cases, min(opened_on) as oldest from cases group by tab) by_tab
"""

# The view `contact_list`, made from one caseload's rows.
_CONTACT_LIST = """
with listed as (
    select * from contact_rows where route = any(%(routes)s) and learner_key > %(after)s
), each_learner as (
    select (array_agg(review_id order by score desc nulls last, review_id))[1] as review_id,
        array_remove(array_agg(distinct course), '') as courses,
        (array_remove(array_agg(note order by review_id desc), null))[1] as note, max(attempts) as attempts
    from listed group by learner_key
)
select learner_key, flag_id, learner_id, course, term, score, threshold, as_of, status, decision_id,
    must_not_be_used_for, reasons, name, email, phone, confirmed_by, confirmed_at, last_contacted_at,
    courses, e.note, e.attempts
from listed join each_learner e using (review_id)
"""

# Those whom nobody has tried come first. An attempt sends a learner to the back.
_IN_TURN = "order by attempts > 0, case when attempts > 0 then last_contacted_at else confirmed_at end, learner_key"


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


def queue(db: Database, routes: list[str], view: QueueView, *, skip: int, size: int) -> tuple[list[int], QueueFigures]:
    """The keys of some learners of one tab, in the queue's order."""
    values = {"routes": routes, "tabs": [TABS.index(view.tab)], "course": view.course, "skip": skip, "size": size}
    [row] = db.rows(_CASES + _PAGE, **values)
    tabs = [TABS[place] for place in row["tabs"] or ()]
    figures = QueueFigures(
        counts=dict.fromkeys(TABS, 0) | dict(zip(tabs, row["counts"] or (), strict=True)),
        oldest=dict.fromkeys(TABS) | dict(zip(tabs, row["oldest"] or (), strict=True)),
        courses=row["courses"],
        waiting_for_a_place=row["waiting_for_a_place"],
    )
    return row["learner_keys"], figures


def first_due(db: Database, routes: list[str], course: str, most: int) -> list[int]:
    """The keys of the learners at the head of the queue, and then of the silent."""
    query = f"{_CASES} select array(table shown)"
    return list(db.value(query, routes=routes, tabs=[0, 1], course=course, skip=0, size=most))


def due_after(db: Database, routes: list[str], after: int, most: int) -> list[int]:
    """Learners' keys in their own order, which stays the same as cases come and go."""
    query = """select array(
        select distinct learner_key from concern_states
        where is_due and route = any(%(routes)s) and learner_key > %(after)s order by 1 limit %(most)s)"""
    return list(db.value(query, routes=routes, after=after, most=most))


def contacts_in_turn(db: Database, routes: list[str]) -> list[Contact]:
    return db.all(Contact, f"select * from ({_CONTACT_LIST}) theirs {_IN_TURN}", routes=routes, after=0)


def contacts_after(db: Database, routes: list[str], after: int, most: int) -> list[Contact]:
    return db.all(
        Contact, f"{_CONTACT_LIST} order by learner_key limit %(most)s", routes=routes, after=after, most=most
    )


def contact_listing(db: Database, routes: list[str]) -> Listing:
    keyed = listing(db, f"select * from ({_CONTACT_LIST}) theirs {_IN_TURN}", routes=routes, after=0)
    return Listing(keyed.header[1:], [row[1:] for row in keyed.rows])
