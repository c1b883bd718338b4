"""A write names what it saw, and a repeated request does nothing twice."""

from datetime import date

from threshold_core.domain.case import Entry, Request, Story
from threshold_core.domain.errors import Stale
from threshold_core.domain.phrases import what_was_done

_NEVER_STALE = ("do-not-contact", "note", "refer")  # nothing that a colleague has done could make these wrong


def _is_the_same(request: Request, entry: Entry, story: Story) -> bool:
    if request.action == "undo":
        undone = story.entry(request.entry_id)
        is_its_lift = undone is not None and (undone.action, entry.action) == ("do-not-contact", "may-contact")
        return entry.is_by(request.by) and (is_its_lift or (undone is not None and entry.undoes == undone.entry_id))
    asked = request.action, request.note, request.result, request.until
    return entry.is_by(request.by) and asked == (entry.action, entry.note, entry.result, entry.snoozed_until)


def already_made(request: Request, story: Story, today: date) -> Entry | None:
    """The learner's last entry, if it is this request.

    A request that does not say what it saw may be meant twice, as with two calls that nobody answered. It counts as
    repeated only where a second entry that day would add nothing.
    """
    if not story.entries or story.entries[-1].is_undone or not _is_the_same(request, story.entries[-1], story):
        return None
    last = story.entries[-1]
    if request.seen_entry is not None:
        return last if last.entry_id > request.seen_entry else None
    adds_nothing = request.action in ("note", "refer") or (request.result == "reached" and not story.listed)
    return last if adds_nothing and not request.course and last.made_at.date() == today else None


def refuse_if_stale(request: Request, story: Story) -> None:
    if request.seen_entry is None or request.action in _NEVER_STALE:
        return
    unseen = [entry for entry in story.entries if entry.entry_id > request.seen_entry]
    news = [entry for entry in unseen if not (entry.action == "note" and entry.is_by(request.by))]
    if news:
        said = "; ".join(what_was_done(entry) + (f" ({entry.note})" if entry.note else "") for entry in news)
        raise Stale(f"Nothing was saved. Since you looked, {said}.")
