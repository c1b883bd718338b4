"""Who was drawn, queued, reviewed and reached, by learner and term. A contact belongs to the term of its concern."""

import pandas as pd

from threshold_core.domain.outreach import Outreach
from threshold_core.store.database import Database
from threshold_core.store.frames import copy_out


def _by_learner_and_term(db: Database, rows: str, columns: str, **values: object) -> pd.DataFrame:
    """`rows` have an `enrolment_key`, and a date `since` which is the earliest that they can have made a difference."""
    query = f"""select p.learner_key, term, min(coalesce(l.person_key, l.learner_key)) as person_key,
            min(since) - date '1970-01-01' as since {columns}
        from ({rows}) theirs join enrolments e using (enrolment_key) join course_runs using (run_key)
        join learners l using (learner_key) join same_person p on p.other_key = l.learner_key
        group by 1, 2"""
    found = copy_out(db, query, "term", **values).fillna({"term": ""})
    return found.astype({name: float for name in found if name != "term"} | {"learner_key": int})


def so_far(db: Database, last_entry: int | None = None) -> Outreach:
    """By default with all contacts, and otherwise as they stood after that entry."""
    draws = "select enrolment_key, drawn_on as since, share, in_comparison from draws"
    contacts = """
        select coalesce(f.enrolment_key, r.enrolment_key) as enrolment_key,
            coalesce(f.opened_on, r.reviewed_on) as since
        from reviews v left join flags f using (flag_id) left join referrals r using (referral_id)
        where result = 'reached' and review_id <= %(last)s and not exists (
            select from reviews later
            where later.undoes = coalesce(v.part_of, v.review_id) and later.review_id <= %(last)s
        )"""
    return Outreach(
        _by_learner_and_term(db, draws, ", min(share) as share, bool_and(in_comparison)::integer as in_comparison"),
        _by_learner_and_term(db, contacts, "", last=2**63 - 1 if last_entry is None else last_entry),
    )


def queued(db: Database) -> pd.DataFrame:
    """Those whose flags have reached the queue, and whether a reviewer has settled any: `was_reviewed`."""
    flags = "select enrolment_key, opened_on as since, status from flags where opened_on is not null"
    settled = ", bool_or(status not in ('open', 'snoozed', 'closed'))::integer as was_reviewed"
    return _by_learner_and_term(db, flags, settled)
