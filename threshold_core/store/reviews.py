"""Reviews, and the lists that people take away."""

from datetime import date
from typing import Any

from threshold_core.errors import BadInput
from threshold_core.store.database import Database, Row

_EXPORTS = {
    "scores": """
        select learner_id, course, term, score, as_of, model_id
        from (
            select * from published_nights
            where as_of = %(as_of)s or %(as_of)s is null and publication_id = (select publication_id from latest_night)
            order by publication_id desc limit 1
        ) night
        join scores using (sweep_id) join enrolments using (enrolment_key)
        join learners using (learner_key) join course_runs using (run_key)""",
    "flags": "select * from review_queue",
    "contacts": "select * from contact_list",
}


def lock_learner(db: Database, learner_key: int) -> None:
    """Until this transaction ends, no other reviewer, load or night can act on the learner."""
    db.run(
        """select pg_advisory_xact_lock_shared(lock_key());
        select from learners where learner_key = %(it)s for no key update""",
        it=learner_key,
    )


def last_entry(db: Database) -> int:
    query = """select greatest(
        0, (select max(review_id) from reviews), (select max(opt_out_id) from opt_outs),
        (select max(lift_id) from opt_out_lifts))"""
    return int(db.value(query))


def entries_after(db: Database, entry_id: int, flag: Row) -> list[Row]:
    """The later reviews of a flag, and opt-outs and lifts of its learner."""
    return db.rows(
        """select * from entries
        where entry_id > %(entry_id)s and learner_key = %(learner_key)s and (flag_id = %(flag_id)s or flag_id is null)
        order by entry_id""",
        entry_id=entry_id,
        **flag,
    )


def flag(db: Database, flag_id: int) -> Row:
    query = (
        "select flag_id, status, snoozed_until, do_not_contact, learner_key from flag_details where flag_id = %(it)s"
    )
    if not (row := db.row(query, it=flag_id)):
        raise BadInput(f"There is no flag {flag_id}.")
    return row


def add(
    db: Database, flag_id: int, action: str, *, by: str, note: str | None, until: date | None, corrects: bool
) -> None:
    """The database refuses a review that the flag's state does not allow."""
    db.run(
        """insert into reviews (flag_id, action, reviewer, note, snoozed_until, corrects)
        values (%(flag_id)s, %(action)s, %(by)s, %(note)s, %(until)s, %(corrects)s)""",
        flag_id=flag_id,
        action=action,
        by=by,
        note=note,
        until=until,
        corrects=corrects,
    )


def export(db: Database, what: str, as_of: date | None = None) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The column names and the rows, highest score first."""
    with db.cursor() as cursor:
        first = "is_repeat, " if what == "flags" else ""
        cursor.execute(f"{_EXPORTS[what]} order by {first}score desc, learner_id, course, term", {"as_of": as_of})
        return [column.name for column in cursor.description or ()], cursor.fetchall()
