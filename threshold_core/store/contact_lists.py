"""The contact list of one caseload."""

from threshold_core.domain.caseload import Contact, Listing
from threshold_core.store.database import Database, parsed
from threshold_core.store.exports import listing

# The view `contact_list`, made from one caseload's rows.
_CONTACT_LIST = """
with listed as (
    select * from contact_rows where route = any(%(routes)s) and learner_key > %(after)s
), each_learner as (
    select (array_agg(review_id order by score desc nulls last, review_id))[1] as review_id,
        array_remove(array_agg(distinct course), '') as courses,
        (array_remove(array_agg(note order by review_id desc), null))[1] as note, max(attempts) as attempts
    from listed group by learner_key
)
select learner_key, flag_id, learner_id, course, term, score, threshold, as_of, status, decision_id,
    must_not_be_used_for, reasons, name, email, phone, confirmed_by, confirmed_at, last_contacted_at,
    courses, e.note, e.attempts, question
from listed join each_learner e using (review_id)
"""

# Those whom nobody has tried come first. An attempt sends a learner to the back.
_IN_TURN = "order by attempts > 0, case when attempts > 0 then last_contacted_at else confirmed_at end, learner_key"


def in_turn(db: Database, routes: list[str], *, skip: int, size: int) -> tuple[list[Contact], int]:
    """Some rows, and how many there are in all."""
    query = f"select *, count(*) over () from ({_CONTACT_LIST}) theirs {_IN_TURN} offset %(skip)s limit %(size)s"
    rows = db.rows(query, routes=routes, after=0, skip=skip, size=size)
    return [parsed(Contact, row) for row in rows], rows[0]["count"] if rows else 0


def after(db: Database, routes: list[str], learner_key: int, most: int) -> list[Contact]:
    return db.all(
        Contact, f"{_CONTACT_LIST} order by learner_key limit %(most)s", routes=routes, after=learner_key, most=most
    )


def to_take_away(db: Database, routes: list[str]) -> Listing:
    keyed = listing(db, f"select * from ({_CONTACT_LIST}) theirs {_IN_TURN}", routes=routes, after=0)
    return Listing(keyed.header[1:], [row[1:] for row in keyed.rows])
