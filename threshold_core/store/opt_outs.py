"""Learners who must not be contacted: who said so, and who lifted it."""

from threshold_core.store.database import Database, Row

# One yes among a learner's rows stands. A no lifts only the source's own, and not from an export of older terms alone.
_FROM_SOURCE = """
create temp table said on commit drop as
select other_key as learner_key, bool_or(do_not_contact) as opts_out, max(starts_on) as starts_on
from keyed join course_runs using (run_key) join same_person using (learner_key)
where do_not_contact is not null group by other_key;

insert into opt_outs (learner_key)
select learner_key from said
where opts_out and learner_key not in (select learner_key from standing_opt_outs where recorded_by is null);

insert into opt_out_lifts (opt_out_id)
select distinct opt_out_id from standing_opt_outs o join said using (learner_key)
where o.recorded_by is null and not opts_out and not exists (
    select from enrolments e join course_runs r using (run_key)
    where e.learner_key = o.learner_key and e.on_roster and r.starts_on > said.starts_on and run_key <> all(%(runs)s)
)
"""


def take_from_source(db: Database, runs: object) -> None:
    """From the table `keyed` of the load under way."""
    db.run(_FROM_SOURCE, runs=runs)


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


def history(db: Database, learner_key: int) -> list[Row]:
    """`made_by` is null where the source said it."""
    return db.rows(
        """select action, made_by, note, made_at from entries
        where learner_key = %(it)s and flag_id is null order by made_at, entry_id""",
        it=learner_key,
    )
