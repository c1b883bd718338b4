"""What a request comes to, given the learner's story. PostgreSQL then refuses what a concern's state does not allow."""

from dataclasses import replace
from datetime import date, timedelta

from threshold_core.domain.case import MAX_NOTE, REVIEWS, Concern, Entry, Request, Story
from threshold_core.domain.errors import BadDate, BadInput, Stale, Unusable, stated
from threshold_core.domain.phrases import day, what_was_done

SNOOZE = timedelta(days=7)
REVIEWABLE = ("open", "snoozed", "confirmed", "dismissed", "contacted")  # an opt-out that names such a flag settles it


def checked(request: Request, today: date) -> Request:
    """With a snooze's date and a contact's result filled in."""
    action, until, result = request.action, request.until, request.result
    note = (request.note or "").replace("\r\n", "\n").strip()
    if len(note) > MAX_NOTE or "\0" in note:
        raise Unusable(f"A note is plain text of at most {MAX_NOTE:,} characters.")
    if not note and action in ("note", "refer"):
        raise Unusable("A referral needs a note that says why." if action == "refer" else "The note is empty.")
    if until and action != "snooze":
        raise BadDate("Only a snooze takes a date.")
    if until and until <= today:
        raise BadDate(f"A snooze must end after today. Choose {day(today + timedelta(1))} or later.")
    if result and action != "contacted":
        raise Unusable(f"Only contacted takes a result, and this is {action}.")
    if request.entry_id and action != "undo":
        raise Unusable("Only an undo names an entry.")
    if action == "snooze":
        until = until or today + SNOOZE
    if action == "contacted":
        result = result or "reached"
    return replace(request, by=stated(request.by, "--by"), note=note or None, until=until, result=result)


def _named(concerns: list[Concern]) -> frozenset[str]:
    return frozenset(concern.name for concern in concerns)


def _as_a_page_showed(seen: frozenset[str], request: Request, story: Story) -> list[Concern]:
    """Its buttons stand under the case or, to give up on contact, under what put the learner on the list."""
    if request.action == "dismiss" and seen == _named(story.listed):
        return story.listed
    if seen == _named(story.case):
        return story.case
    added = [f"{name} has joined this case" for name in sorted(_named(story.case) - seen)]
    gone = [f"{name} has left this case" for name in sorted(seen - _named(story.case))]
    raise Stale(f"Nothing was saved. Since this page was opened, {'; '.join(added + gone)}.")


def _last_review(story: Story) -> Entry | None:
    reviews = [entry for entry in story.entries if entry.action in REVIEWS and entry.concerns and not entry.is_undone]
    return reviews[-1] if reviews else None


def to_review(request: Request, story: Story) -> list[Concern]:
    """The concerns that a confirmation, a dismissal or a snooze settles."""
    if request.flag_id:
        return [story.flag(request.flag_id)]
    if request.seen_concerns:
        return _as_a_page_showed(request.seen_concerns, request, story)
    held = [concern for concern in story.concerns if concern.status in ("open", "snoozed")]
    if found := story.case or held or (story.listed if request.action == "dismiss" else []):
        return found
    last = _last_review(story)
    if not last:
        raise BadInput("This learner has no case. A flag or a referral opens one.")
    corrected = [concern for concern in story.concerns_of(last) if concern.status not in ("closed", "do-not-contact")]
    if not (request.corrects and corrected):
        raise BadInput(f"This learner has no open case. {what_was_done(last)} on {day(last.made_at)}.")
    return corrected


def may_override(request: Request, concerns: list[Concern]) -> bool:
    """A case that is due is anybody's to settle whole, though a colleague has snoozed a part of it."""
    return request.corrects or any(concern.is_due for concern in concerns)


def to_contact(request: Request, story: Story) -> list[Concern]:
    """The concern that a contact is recorded on and then, if the learner was reached, the others that it settles."""

    def closeness(concern: Concern) -> tuple[bool, bool, date]:
        return concern.flag_id == (request.flag_id or 0), concern.is_listed, concern.opened_on or date.min

    if not story.confirmed:
        raise BadInput("Nobody has confirmed this learner's case. Only a confirmation leads to contact.")
    first = max(story.confirmed, key=closeness)
    unsettled = [other for other in story.confirmed if other.status == "confirmed" and other != first]
    settled_too = [other for other in unsettled if other.is_listed or other.term == first.term]
    return [first, *settled_too] if request.result == "reached" else [first]


def to_undo(request: Request, story: Story, *, may_undo_any: bool) -> Entry:
    """The entry named, or else the last that stands. An opt-out is never lifted without being named."""
    standing = [entry for entry in story.entries if not entry.is_undone and entry.action != "undo"]
    if request.flag_id:
        standing = [entry for entry in standing if f"flag {request.flag_id}" in entry.concerns]
    entry = next((each for each in reversed(standing) if request.entry_id in (None, each.entry_id)), None)
    if not entry:
        raise BadInput("There is no such entry to undo, or it has been undone already.")
    what = f"{what_was_done(entry)} on {day(entry.made_at)}."
    if not entry.can_be_undone and not (entry.action == "do-not-contact" and request.entry_id):
        raise BadInput(f"{what} An opt-out is changed with do-not-contact or may-contact, and not undone.")
    if not may_undo_any and not story.is_theirs_to_undo(entry, request.by):
        raise BadInput(f"{what} That is not yours to undo.")
    if not entry.is_by(request.by) and not request.corrects:
        raise BadInput(f"{what} Undoing another's entry needs --correct.")
    return entry


def without_echo(request: Request, story: Story) -> Request:
    """A contact list that comes back from a spreadsheet still has the note of the confirmation, which is no news.

    As a contact's note, colleagues in other courses would see it.
    """
    is_an_echo = any(entry.action == "confirm" and entry.note == request.note for entry in story.entries)
    return replace(request, note=None) if request.action == "contacted" and is_an_echo else request
