"""The routes by which flags and referrals reach staff."""

from collections.abc import Iterable

from threshold_core.store.database import Database, array

# The distinct routes, by stepping through the indexes: there are few routes and many flags.
_ALL_ROUTES = """
with recursive routes (route) as (
    select min(route) from concerns
    union all select (select min(route) from concerns where route > r.route) from routes r where r.route is not null
)
select array(select route from routes where route is not null)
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
