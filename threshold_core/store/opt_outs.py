"""Learners who must not be contacted: who said so, and who lifted it."""

from threshold_core.store.database import Database


def record(db: Database, learner_key: int, *, by: str, note: str | None) -> int:
    """Unless the same one stands already. Returns its id."""
    values = {"learner_key": learner_key, "by": by, "note": note}
    standing = """select max(opt_out_id) from standing_opt_outs
        where learner_key = %(learner_key)s and recorded_by = %(by)s and note is not distinct from %(note)s"""
    new = """insert into opt_outs (learner_key, recorded_by, note) values (%(learner_key)s, %(by)s, %(note)s)
        returning opt_out_id"""
    return int(db.value(standing, **values) or db.value(new, **values))


def lift(db: Database, learner_key: int, *, by: str, note: str | None, only: int | None = None) -> int | None:
    """All that stand, or `only` one. Returns the last lift's id, if there was any to lift."""
    found: int | None = db.value(
        """with lifts as (
            insert into opt_out_lifts (opt_out_id, lifted_by, note)
            select opt_out_id, %(by)s, %(note)s from standing_opt_outs
            where learner_key = %(learner_key)s and opt_out_id = coalesce(%(only)s, opt_out_id) returning lift_id
        ) select max(lift_id) from lifts""",
        learner_key=learner_key,
        by=by,
        note=note,
        only=only,
    )
    return found
