"""What a reviewer can do with a flag or a learner, and when a reviewed enrolment may be flagged again."""

from datetime import date, timedelta
from typing import Literal

from threshold_core.errors import BadInput, stated
from threshold_core.review.rights import find_learner
from threshold_core.store import opt_outs, reviews
from threshold_core.store.database import Database, Row

Action = Literal["confirm", "dismiss", "snooze", "contacted", "do-not-contact", "may-contact"]

REST_DAYS = 28
RISE_IN_ODDS = 1.5  # from 0.5 to 0.6, or from 0.9 to 0.93. Unlike the score, the odds have no ceiling
SNOOZE = timedelta(days=7)
MAX_NOTE = 10_000

_DONE = {
    "confirm": "confirmed this flag",
    "dismiss": "dismissed this flag",
    "snooze": "snoozed this flag",
    "contacted": "marked this learner as contacted",
    "do-not-contact": "marked this learner do-not-contact",
    "may-contact": "lifted this learner's do-not-contact",
}


def _plain(note: str | None) -> str | None:
    if len(note or "") > MAX_NOTE or "\0" in (note or ""):
        raise BadInput(f"A note is plain text of at most {MAX_NOTE:,} characters.")
    return note or None


def _stale(unseen: list[Row], note: str | None) -> BadInput:
    news = "; ".join(
        f"{entry['made_by'] or 'the college records'} {_DONE[entry['action']]}"
        + (f" ({entry['note']})" if entry["note"] else "")
        for entry in unseen
    )
    return BadInput(
        f"Nothing was saved. Since this page was opened, {news}." + (f" Your note was: {note}" if note else "")
    )


def _opt_out_or_in(db: Database, learner_key: int, action: Action, by: str, note: str | None) -> None:
    if action == "do-not-contact":
        opt_outs.record(db, learner_key, by=by, note=note)
    elif not opt_outs.lift(db, learner_key, by=by, note=note):
        raise BadInput("This learner is not marked do-not-contact.")


def review(
    db: Database,
    flag_id: int,
    action: Action,
    *,
    by: str,
    today: date,
    note: str | None = None,
    until: date | None = None,
    corrects: bool = False,
    seen: int | None = None,
) -> Row:
    """A reviewer may revise their own entry. Overriding another's needs `corrects`, so that a race has one winner.

    A page passes `seen`, the last entry that existed when it was opened. After a later one on the flag, or on whether
    the learner may be contacted, it can still record an opt-out, and nothing else.
    """
    by, note = stated(by, "--by"), _plain(note)
    if until and (action != "snooze" or until <= today):
        raise BadInput("Only a snooze takes a date, and it must be after today.")
    until = (until or today + SNOOZE) if action == "snooze" else None
    with db.transaction():
        reviews.lock_learner(db, reviews.flag(db, flag_id)["learner_key"])
        flag = reviews.flag(db, flag_id)
        unseen = [] if seen is None else reviews.entries_after(db, seen, flag)
        if unseen:
            all_mine = all(entry["made_by"] == by for entry in unseen)
            is_there = any((entry["action"], entry["note"]) == (action, note) for entry in unseen)
            if all_mine and is_there and until in (None, flag["snoozed_until"]):
                return flag
            if action != "do-not-contact":
                raise _stale(unseen, note)
        if action == "may-contact" or (action == "do-not-contact" and flag["status"] in ("closed", action)):
            _opt_out_or_in(db, flag["learner_key"], action, by, note)
        else:
            reviews.add(db, flag_id, action, by=by, note=note, until=until, corrects=corrects)
    return reviews.flag(db, flag_id)


def review_learner(db: Database, learner_id: str, action: Action, *, by: str, note: str | None = None) -> None:
    """An opt-out needs no flag."""
    if action not in ("do-not-contact", "may-contact"):
        raise BadInput(f"--learner takes do-not-contact or may-contact. To {action}, name a flag.")
    by, note = stated(by, "--by"), _plain(note)
    with db.transaction():
        learner_key = find_learner(db, learner_id)["learner_key"]
        reviews.lock_learner(db, learner_key)
        _opt_out_or_in(db, learner_key, action, by, note)
