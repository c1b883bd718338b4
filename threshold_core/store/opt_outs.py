"""Learners who must not be contacted: who said so, and who lifted it."""

from threshold_core.domain.flag import Entry
from threshold_core.store.database import Database


def record(db: Database, learner_key: int, *, by: str, note: str | None) -> None:
    """Unless the same one stands already."""
    db.run(
        """insert into opt_outs (learner_key, recorded_by, note)
        select %(learner_key)s, %(by)s, %(note)s where not exists (
            select from standing_opt_outs
            where learner_key = %(learner_key)s and recorded_by = %(by)s and note is not distinct from %(note)s
        )""",
        learner_key=learner_key,
        by=by,
        note=note,
    )


def lift(db: Database, learner_key: int, *, by: str, note: str | None) -> int:
    """Returns how many stood."""
    return db.run(
        """insert into opt_out_lifts (opt_out_id, lifted_by, note)
        select opt_out_id, %(by)s, %(note)s from standing_opt_outs where learner_key = %(learner_key)s""",
        learner_key=learner_key,
        by=by,
        note=note,
    )


def history(db: Database, learner_key: int) -> list[Entry]:
    return db.all(
        Entry,
        """select action, made_by, note, made_at from entries
        where learner_key = %(it)s and flag_id is null order by made_at, entry_id""",
        it=learner_key,
    )
