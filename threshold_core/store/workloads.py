"""How much work has some routes, and what has come of it."""

from collections.abc import Sequence

from threshold_core.domain.team import Workload
from threshold_core.store.database import Database, parsed

# A flag has waited since a night's date, and a referral since a date of the calendar.
_BY_DESK = """
with desks (desk, route) as (
    select * from unnest(%(desks)s::integer[], %(routes)s::text[])
), cases as (
    select desk, bool_or(is_due) as is_due, greatest(0, max(
        case when flag_id is null then (table today) else (table tonight) end - opened_on
    ) filter (where is_due)) as days
    from concern_states join desks using (route) where is_open group by desk, learner_key
), queues as (
    select desk, count(*) filter (where is_due) as cases, count(*) filter (where not is_due) as snoozed,
        max(days) filter (where is_due) as longest_wait, count(*) filter (where days > 7) as over_a_week
    from cases group by desk
), lists as (
    select desk, count(distinct learner_key) as to_contact
    from concerns_to_contact join desks using (route) group by desk
), confirmed as (
    select desk, bool_or(v.result = 'reached') as reached, bool_or(v.action = 'contacted') as tried
    from standing_reviews v left join flags f using (flag_id) left join referrals r using (referral_id)
    join desks on desks.route = coalesce(f.route, r.route)
    join course_runs run on run.run_key = coalesce(f.run_key, r.run_key)
    left join learner_terms t on f.question = 'return' and (t.learner_key, t.term) = (v.learner_key, run.term)
    where coalesce(t.closes_on, run.ends_on, 'infinity') >= (table tonight)
        and (v.action = 'contacted' or v.action = 'confirm' and coalesce(f.status, r.status) = 'confirmed')
    group by desk, v.learner_key
), results as (
    select desk, count(*) as confirmed, count(*) filter (where reached) as reached,
        count(*) filter (where tried and not reached) as tried
    from confirmed group by desk
)
select * from queues full join lists using (desk) full join results using (desk)
"""


def of(db: Database, desks: Sequence[Sequence[str]]) -> list[Workload]:
    """One for each list of routes. Reviewers who share all their routes are counted once between them."""
    distinct = list(dict.fromkeys(map(frozenset, desks)))
    pairs = [(place, route) for place, routes in enumerate(distinct) for route in routes]
    rows = db.rows(_BY_DESK, desks=[place for place, _ in pairs], routes=[route for _, route in pairs])
    found = {
        distinct[row["desk"]]: parsed(Workload, {name: value for name, value in row.items() if value is not None})
        for row in rows
    }
    return [found.get(frozenset(routes), Workload()) for routes in desks]


def courses(db: Database) -> list[str]:
    """Those that have a case, or somebody to contact."""
    query = """select array(select distinct course from course_runs where course <> '' and run_key in (
        select run_key from concerns where status in ('open', 'snoozed', 'confirmed')) order by 1)"""
    return list(db.value(query))
