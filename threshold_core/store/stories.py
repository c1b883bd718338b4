"""Learners' concerns and entries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from threshold_core.domain.case import Concern, Entry, Story
from threshold_core.domain.flag import Learner
from threshold_core.store.database import Database, array, parsed

_LEARNERS = """
select *, exists (select from standing_opt_outs o where o.learner_key = l.learner_key) as do_not_contact
from learners l where learner_key = any(%(keys)s::bigint[])
"""

_CONCERNS = """
select concern_name(c.flag_id, c.referral_id) as name, c.*, run.course, run.term,
    f.threshold, f.reasons, f.as_of, f.closed_because, r.referred_by, r.note
from concern_states c join course_runs run using (run_key)
left join flags f using (flag_id) left join referrals r using (referral_id)
where c.learner_key = any(%(keys)s::bigint[]) order by c.referral_id, c.score desc, c.flag_id
"""

_LISTED = """
select array(
    select concern_name(flag_id, referral_id) from concerns_to_contact where learner_key = any(%(keys)s::bigint[])
)
"""

_ENTRIES = """
select entry_id, learner_key, action, made_by, min(made_at) as made_at, note, result, snoozed_until,
    min(undoes) as undoes, is_undone, array_remove(array_agg(concern_name(flag_id, referral_id)), null) as concerns
from entry_rows where learner_key = any(%(keys)s::bigint[])
group by entry_id, learner_key, action, made_by, note, result, snoozed_until, is_undone order by entry_id
"""


def _concerns(db: Database, keys: str) -> list[Concern]:
    concerns = db.all(Concern, _CONCERNS, keys=keys)
    if all(concern.status != "confirmed" for concern in concerns):
        return concerns
    listed = set(db.value(_LISTED, keys=keys))
    return [replace(concern, is_listed=concern.name in listed) for concern in concerns]


def of(db: Database, learner_keys: Sequence[int]) -> list[Story]:
    """In the same order, without any learner who has been erased."""
    keys = array(learner_keys)
    learners = {row["learner_key"]: row for row in db.rows(_LEARNERS, keys=keys)}
    concerns: defaultdict[int, list[Concern]] = defaultdict(list)
    for concern in _concerns(db, keys):
        concerns[concern.learner_key].append(concern)
    entries: defaultdict[int, list[Entry]] = defaultdict(list)
    for entry in db.all(Entry, _ENTRIES, keys=keys):
        entries[entry.learner_key].append(entry)
    return [
        Story(parsed(Learner, learners[key]), learners[key]["do_not_contact"], concerns[key], entries[key])
        for key in learner_keys
        if key in learners
    ]
