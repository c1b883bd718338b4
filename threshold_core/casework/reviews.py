"""What a reviewer may ask for. PostgreSQL then refuses a review that the flag's state does not allow."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

from threshold_core.domain.errors import BadInput, Stale, stated
from threshold_core.domain.flag import Entry, Flag, ReviewRequest

SNOOZE = timedelta(days=7)
MAX_NOTE = 10_000
ABOUT_THE_LEARNER = ("do-not-contact", "may-contact")

_DONE = {
    "confirm": "confirmed this flag",
    "dismiss": "dismissed this flag",
    "snooze": "snoozed this flag",
    "contacted": "marked this learner as contacted",
    "do-not-contact": "marked this learner do-not-contact",
    "may-contact": "lifted this learner's do-not-contact",
}


def checked(request: ReviewRequest, today: date) -> ReviewRequest:
    """With a snooze's date filled in."""
    by, note, until = stated(request.by, "--by"), request.note or "", request.until
    if len(note) > MAX_NOTE or "\0" in note:
        raise BadInput(f"A note is plain text of at most {MAX_NOTE:,} characters.")
    if until and (request.action != "snooze" or until <= today):
        raise BadInput("Only a snooze takes a date, and it must be after today.")
    if request.action == "snooze":
        until = until or today + SNOOZE
    return replace(request, by=by, note=note or None, until=until)


def is_repeated(request: ReviewRequest, flag: Flag, unseen: Sequence[Entry]) -> bool:
    """Whether all that has happened since the page was opened is this reviewer's own, and this request among it."""
    all_theirs = all(entry.made_by == request.by for entry in unseen)
    is_there = any((entry.action, entry.note) == (request.action, request.note) for entry in unseen)
    return all_theirs and is_there and request.until in (None, flag.snoozed_until)


def refuse_if_stale(request: ReviewRequest, unseen: Sequence[Entry]) -> None:
    """A stale page can still record an opt-out, and nothing else."""
    if not unseen or request.action == "do-not-contact":
        return
    news = "; ".join(
        f"{entry.made_by or 'the college records'} {_DONE[entry.action]}" + (f" ({entry.note})" if entry.note else "")
        for entry in unseen
    )
    their_note = f" Your note was: {request.note}" if request.note else ""
    raise Stale(f"Nothing was saved. Since this page was opened, {news}.{their_note}")


def leaves_the_flag_alone(request: ReviewRequest, flag: Flag) -> bool:
    """An opt-out is also a review of its flag, unless that cannot take one."""
    if request.action == "do-not-contact":
        return flag.status in ("waiting", "closed", "do-not-contact")
    return request.action == "may-contact"
