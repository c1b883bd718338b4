"""Casework in words, for pages, commands and refusals."""

from datetime import date

from threshold_core.domain.case import Entry, Story
from threshold_core.domain.display import listing
from threshold_core.domain.record import Enrolment

_DONE = {
    "confirm": "confirmed the case",
    "dismiss": "dismissed the case",
    "snooze": "snoozed the case",
    "reached": "reached this learner",
    "no-reply": "tried this learner, and had no reply",
    "wrong-details": "tried this learner, and found the contact details wrong",
    "do-not-contact": "marked this learner do-not-contact",
    "may-contact": "lifted this learner's do-not-contact",
    "note": "wrote a note",
    "undo": "undid an earlier entry",
    "refer": "referred this learner",
}
_KIND = {
    "confirm": "confirmation",
    "dismiss": "dismissal",
    "snooze": "snooze",
    "contacted": "contact",
    "note": "note",
    "refer": "referral",
}


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def standing(enrolment: Enrolment, on: date) -> str:
    if not enrolment.on_roster:
        return "No longer on the roster"
    if enrolment.withdrawn_on and enrolment.withdrawn_on < on:
        return f"Withdrew on {day(enrolment.withdrawn_on)}"
    if enrolment.is_running:
        return "Starts later" if enrolment.starts_on and enrolment.starts_on > on else "Studying"
    return (enrolment.outcome or "ended").removesuffix(" in schema 0001)").lstrip("(").capitalize()


def what_was_done(entry: Entry) -> str:
    until = f" until {day(entry.snoozed_until)}" if entry.snoozed_until else ""
    return f"{entry.made_by or 'The data from the college'} {_DONE[entry.result or entry.action]}{until}"


def where_they_are(story: Story) -> str:
    """To follow the learner's name."""
    if story.listed:
        return "is on the contact list"
    if story.on_list_of:
        return f"is on the contact list of {listing(story.on_list_of)}"
    if story.do_not_contact:
        return "is marked do-not-contact, and stays off the contact list"
    return "is not on the contact list"


def what_came_of(entry: Entry, story: Story) -> str:
    """The answer to whoever has just made the entry."""
    name, where = story.learner.called, where_they_are(story)
    if entry.action == "confirm" and not (story.listed or story.do_not_contact):
        return f"Confirmed. {name} has left or finished, and so is not on the contact list."
    if entry.action == "snooze" and entry.snoozed_until:
        return f"Snoozed {name} until {day(entry.snoozed_until)}."
    if entry.action == "undo" and (undone := story.entry(entry.undoes)):
        is_due = any(concern.is_due for concern in story.case)
        return f"Undid the {_KIND[undone.action]}. {name} {'is in the queue' if is_due else where}."
    return {
        "confirm": f"Confirmed. {name} {where}.",
        "dismiss": f"Dismissed. {name} {where}.",
        "reached": f"Reached. {name} {where}.",
        "no-reply": f"No reply. {name} {where}.",
        "wrong-details": f"Wrong details. {name} {where}.",
        "do-not-contact": f"{name} {where}.",
        "may-contact": f"{name} may be contacted, and {where}.",
        "note": f"The note about {name} is saved.",
        "refer": f"{name} is referred, and a reviewer will see it.",
    }[entry.result or entry.action]
