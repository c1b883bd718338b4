"""Acting on flags and learners, and taking the lists away."""

from datetime import date
from typing import Literal, TextIO

from threshold_core.api.rights import find_learner
from threshold_core.api.session import Session
from threshold_core.casework import reviews as rules
from threshold_core.casework import spreadsheet
from threshold_core.domain.caseload import Listing
from threshold_core.domain.errors import BadInput
from threshold_core.domain.flag import Flag, ReviewRequest
from threshold_core.store import clock, opt_outs, reviews
from threshold_core.store.database import Database


def _opt_out_or_in(db: Database, learner_key: int, request: ReviewRequest) -> None:
    if request.action == "do-not-contact":
        opt_outs.record(db, learner_key, by=request.by, note=request.note)
    elif not opt_outs.lift(db, learner_key, by=request.by, note=request.note):
        raise BadInput("This learner is not marked do-not-contact.")


def review(session: Session, flag_id: int, request: ReviewRequest) -> Flag:
    """A reviewer may revise their own entry. Returns the flag as it then stands."""
    db = session.db
    request = rules.checked(request, clock.today(db))
    with db.transaction():
        reviews.lock_learner(db, flag_id=flag_id)
        flag = reviews.flag(db, flag_id)
        unseen = [] if request.seen_entry is None else reviews.entries_after(db, request.seen_entry, flag)
        if rules.is_repeated(request, flag, unseen):
            return flag
        rules.refuse_if_stale(request, unseen)
        if rules.leaves_the_flag_alone(request, flag):
            _opt_out_or_in(db, flag.learner_key, request)
        else:
            reviews.add(db, flag_id, request)
    return reviews.flag(db, flag_id)


def review_learner(session: Session, learner_id: str, request: ReviewRequest) -> None:
    """An opt-out needs no flag."""
    if request.action not in rules.ABOUT_THE_LEARNER:
        raise BadInput(f"--learner takes do-not-contact or may-contact. To {request.action}, name a flag.")
    request = rules.checked(request, clock.today(session.db))
    with session.db.transaction():
        learner_key = find_learner(session, learner_id).learner_key
        reviews.lock_learner(session.db, learner_key=learner_key)
        _opt_out_or_in(session.db, learner_key, request)


def export(session: Session, what: Literal["scores", "flags", "contacts"], as_of: date | None = None) -> Listing:
    if as_of and what != "scores":
        raise BadInput("--as-of is for scores. Flags and contacts are exported as they stand.")
    return reviews.export(session.db, what, as_of)


def write_csv(file: TextIO, listing: Listing) -> None:
    spreadsheet.write_csv(file, listing.header, listing.rows)
