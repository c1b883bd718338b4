"""Writes reviews, contacts, notes and their undoing. The database refuses what a concern's state does not allow."""

from collections.abc import Iterable, Sequence

from threshold_core.domain.case import Concern, Request
from threshold_core.domain.caseload import HistoryMark
from threshold_core.store.database import Database, array

_ADD = """
with first_row as (
    insert into reviews (learner_key, flag_id, referral_id, action, reviewer, note, snoozed_until, result,
        corrects, undoes)
    values (%(learner_key)s, (%(flags)s::bigint[])[1], (%(referrals)s::bigint[])[1], %(action)s, %(by)s, %(note)s,
        %(until)s, %(result)s, %(corrects)s, %(entry_id)s)
    returning *
), further_rows as (
    insert into reviews (part_of, flag_id, referral_id, action, reviewer, note, snoozed_until, result, corrects)
    select review_id, other.flag_id, other.referral_id, action, reviewer, note, snoozed_until, result, corrects
    from first_row, unnest((%(flags)s::bigint[])[2:], (%(referrals)s::bigint[])[2:]) other (flag_id, referral_id)
)
select review_id from first_row
"""


def lock_learners(db: Database, learner_keys: Iterable[int]) -> None:
    """Until this transaction ends, no other reviewer, load or night can act on them."""
    # The triggers keep their plans. One made while `reviews` is small would scan it for each entry, as it grows.
    db.run(
        """set local enable_seqscan = off;
        select pg_advisory_xact_lock_shared(lock_key());
        select from learners where learner_key = any(%(keys)s::bigint[]) order by learner_key for no key update""",
        keys=array(learner_keys),
    )


def history_mark(db: Database) -> HistoryMark:
    [row] = db.rows(
        """select greatest(
            0, (select max(review_id) from reviews), (select max(referral_id) from referrals),
            (select max(opt_out_id) from opt_outs), (select max(lift_id) from opt_out_lifts),
            (select max(assignment_id) from assignments)
        ) as last_entry, decision_id, array(select decision_id from revocations) as revoked,
            concat((select max(publication_id) from publications), (select max(failed_at) from failures)) as nights
        from (select coalesce(max(decision_id), 0) as decision_id from decisions) latest"""
    )
    return HistoryMark(**row)


def learner_of_flag(db: Database, flag_id: int) -> int | None:
    found: int | None = db.value("select learner_key from concerns where flag_id = %(it)s", it=flag_id)
    return found


def add(db: Database, learner_key: int, request: Request, concerns: Sequence[Concern] = ()) -> int:
    """Returns the entry's id."""
    flags, referrals = [each.flag_id for each in concerns], [each.referral_id for each in concerns]
    return int(db.value(_ADD, learner_key=learner_key, flags=flags, referrals=referrals, **vars(request)))
