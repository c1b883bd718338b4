"""Reviews, and the lists that people take away."""

from datetime import date

from threshold_core.domain.caseload import Listing
from threshold_core.domain.errors import BadInput
from threshold_core.domain.flag import Entry, Flag, ReviewRequest
from threshold_core.store.database import Database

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


def lock_learner(db: Database, *, learner_key: int | None = None, flag_id: int | None = None) -> None:
    """Until this transaction ends, no other reviewer, load or night can act on the learner."""
    db.run(
        """select pg_advisory_xact_lock_shared(lock_key());
        select from learners
        where learner_key = coalesce(%(learner_key)s, (select learner_key from flags where flag_id = %(flag_id)s))
        for no key update""",
        learner_key=learner_key,
        flag_id=flag_id,
    )


def last_entry(db: Database) -> int:
    query = """select greatest(
        0, (select max(review_id) from reviews), (select max(opt_out_id) from opt_outs),
        (select max(lift_id) from opt_out_lifts))"""
    return int(db.value(query))


def entries_after(db: Database, entry_id: int, flag: Flag) -> list[Entry]:
    """The later reviews of a flag, and opt-outs and lifts of its learner."""
    return db.all(
        Entry,
        """select * from entries
        where entry_id > %(entry_id)s and learner_key = %(learner_key)s and (flag_id = %(flag_id)s or flag_id is null)
        order by entry_id""",
        entry_id=entry_id,
        learner_key=flag.learner_key,
        flag_id=flag.flag_id,
    )


def flag(db: Database, flag_id: int) -> Flag:
    found = db.first(Flag, "select * from flag_details where flag_id = %(it)s", it=flag_id)
    if not found:
        raise BadInput(f"There is no flag {flag_id}.")
    return found


def add(db: Database, flag_id: int, request: ReviewRequest) -> None:
    """The database refuses a review that the flag's state does not allow."""
    db.run(
        """insert into reviews (flag_id, action, reviewer, note, snoozed_until, corrects)
        values (%(flag_id)s, %(action)s, %(by)s, %(note)s, %(until)s, %(corrects)s)""",
        flag_id=flag_id,
        **vars(request),
    )


def listing(db: Database, query: str, **values: object) -> Listing:
    with db.cursor() as cursor:
        cursor.execute(query, values)
        return Listing([column.name for column in cursor.description or ()], cursor.fetchall())


def export(db: Database, what: str, as_of: date | None = None) -> Listing:
    """Highest score first."""
    first = "is_repeat, " if what == "flags" else ""
    return listing(db, f"{_EXPORTS[what]} order by {first}score desc, learner_id, course, term", as_of=as_of)
