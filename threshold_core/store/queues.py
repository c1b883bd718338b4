"""The queue of one caseload. A case stands where its most pressing concern does."""

from typing import get_args

from threshold_core.domain.caseload import QueueFigures, Tab
from threshold_core.store.database import Database

SILENT_DAYS = 28
TABS: tuple[Tab, ...] = get_args(Tab)

_THEIRS = "select * from concern_states where is_open and route = any(%(routes)s)"

# Which concerns belong in each tab. A case is in the first tab in which any of its concerns belongs.
_BELONGS: dict[Tab, str] = {
    "waiting": f"is_due and (days_silent is null or days_silent < {SILENT_DAYS})",
    "silent": f"is_due and days_silent >= {SILENT_DAYS}",
    "snoozed": "status = 'snoozed' and not is_due",
}
_IN_AN_EARLIER_TAB: dict[Tab, str] = {"waiting": "false", "silent": _BELONGS["waiting"], "snoozed": "is_due"}

# Referrals, the oldest first. Then first flags, and then repeats, each by score. A learner may come more than once.
_HEAD = """
with theirs as not materialized ({theirs}), shown as not materialized (
    select * from theirs c
    where {belongs} and not exists (select from theirs where learner_key = c.learner_key and {in_an_earlier_tab})
        and (%(course)s = '' or run_key in (select run_key from course_runs where course = %(course)s))
)
select array(select learner_key from shown where referral_id is not null order by referral_id) as referred,
    array(
        select learner_key from shown where flag_id is not null order by is_repeat, score desc, flag_id limit %(most)s
    ) as flagged
"""

# `tab` is a place in TABS.
_FIGURES = f"""
with theirs as materialized (
    select learner_key, run_key, opened_on, case when {_BELONGS["waiting"]} then 0 when is_due then 1 else 2 end as tab
    from ({_THEIRS}) concerns
), by_tab as (
    select tab, count(*) as cases, min(opened_on) as oldest
    from (select min(tab) as tab, min(opened_on) as opened_on from theirs group by learner_key) cases group by tab
)
select array_agg(tab) as tabs, array_agg(cases) as counts, array_agg(oldest) as oldest,
    array(select distinct course from course_runs where run_key in (select run_key from theirs) order by 1) as courses,
    (
        select count(distinct learner_key) from flags
        where status = 'waiting' and route = any(%(routes)s) and decision_id in (select unnest(standing_decision_ids()))
    ) as waiting_for_a_place
from by_tab
"""


def head(db: Database, routes: list[str], tab: Tab, course: str, learners: int) -> list[int]:
    """The keys of a tab's first learners, in order."""
    query = _HEAD.format(theirs=_THEIRS, belongs=_BELONGS[tab], in_an_earlier_tab=_IN_AN_EARLIER_TAB[tab])
    flags = 2 * learners
    while True:
        [row] = db.rows(query, routes=routes, course=course, most=flags)
        keys = list(dict.fromkeys(row["referred"] + row["flagged"]))
        if len(keys) >= learners or len(row["flagged"]) < flags:
            return keys[:learners]
        flags *= 3


def figures(db: Database, routes: list[str]) -> QueueFigures:
    [row] = db.rows(_FIGURES, routes=routes)
    tabs = [TABS[place] for place in row["tabs"] or ()]
    return QueueFigures(
        counts=dict.fromkeys(TABS, 0) | dict(zip(tabs, row["counts"] or (), strict=True)),
        oldest=dict.fromkeys(TABS) | dict(zip(tabs, row["oldest"] or (), strict=True)),
        courses=row["courses"],
        waiting_for_a_place=row["waiting_for_a_place"],
    )


def due_after(db: Database, routes: list[str], after: int, most: int) -> list[int]:
    """Learners' keys in their own order, which stays the same as cases come and go."""
    query = """select array(
        select distinct learner_key from concern_states
        where is_due and route = any(%(routes)s) and learner_key > %(after)s order by 1 limit %(most)s)"""
    return list(db.value(query, routes=routes, after=after, most=most))
