"""Who has been drawn for the queue, and who for the comparison group."""

from collections.abc import Iterable
from datetime import date

import pandas as pd

from threshold_core.domain.question import QuestionName
from threshold_core.store.database import Database, array
from threshold_core.store.frames import copy_out

_STANDING = """
with entrants as (
    select enrolment_key, coalesce(person_key, learner_key) as person_key, term
    from unnest(%(keys)s::bigint[]) enrolment_key
    join enrolments using (enrolment_key) join learners using (learner_key) join course_runs using (run_key)
), settled as (
    select coalesce(person_key, learner_key) as person_key, term, bool_and(in_comparison) as is_held_back
    from (
        select enrolment_key, in_comparison from draws
        union all select enrolment_key, false from flags where opened_on is not null
    ) turns
    join enrolments using (enrolment_key) join learners using (learner_key) join course_runs using (run_key)
    where term in (select term from entrants) group by 1, 2
)
select enrolment_key, person_key, term, lot_of((table comparison_secret), person_key, term) as lot,
    is_held_back::integer,
    (enrolment_key in (
        select enrolment_key from flags where status = 'comparison' and question = %(question)s
    ))::integer as has_flag
from entrants left join settled using (person_key, term)
"""

_ADD = """
insert into draws
select enrolment_key, learner_key, %(as_of)s, %(share)s, enrolment_key = any(%(held_back)s::bigint[]), %(decision_id)s
from unnest(%(keys)s::bigint[]) enrolment_key join enrolments using (enrolment_key)
"""


def standing(db: Database, question: QuestionName, enrolment_keys: Iterable[int]) -> pd.DataFrame:
    """By enrolment: its `person_key`, `term` and `lot`, whether it `has_flag` in the comparison group, and
    `is_held_back`, which is blank unless the learner has been drawn or has reached the queue in that term."""
    rows = copy_out(db, _STANDING, "term", question=question, keys=array(enrolment_keys))
    numbers = {"enrolment_key": int, "person_key": float, "lot": float, "is_held_back": float, "has_flag": float}
    return rows.astype(numbers).fillna({"term": ""}).set_index("enrolment_key")


def queued_outside(db: Database) -> int:
    """How many learners reached the queue without a draw, in a course that they still take."""
    query = """select count(distinct learner_key)
        from flags f join enrolment_details e using (enrolment_key, learner_key)
        where opened_on is not null and is_running and not exists (
            select from draws join enrolments using (enrolment_key, learner_key) join course_runs using (run_key)
            where learner_key = f.learner_key and term = e.term
        )"""
    return int(db.value(query))


def add(db: Database, in_comparison: pd.Series[bool], as_of: date, share: float, decision_id: int) -> None:
    """By the key of one enrolment for each learner and term."""
    if len(in_comparison):
        keys, held_back = array(in_comparison.index), array(in_comparison.index[in_comparison])
        db.run(_ADD, keys=keys, held_back=held_back, as_of=as_of, share=share, decision_id=decision_id)
