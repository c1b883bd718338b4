"""The forms about a learner. Each page takes its own, so that a refusal comes back in place with what was typed."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import Form, Path, Response
from pydantic import BaseModel, Field

from threshold_core.api import caseloads, reviewing
from threshold_core.domain.case import Action, Entry, Request, Result, Story
from threshold_core.domain.errors import BadDate, BadInput, NotFound, Refused
from threshold_core.domain.phrases import what_came_of
from threshold_core.web.viewer import Viewer
from threshold_core.web.wording import for_a_page, status_code_of

Id = Annotated[int, Field(ge=0, lt=2**63)]
Key = Annotated[int, Path(gt=0, lt=2**63)]
Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
PageNumber = Annotated[int, Field(ge=1, le=10**6)]


class EntryForm(BaseModel):
    """As typed. A button sends one value, so a contact's result stands for its action."""

    learner_key: Id
    action: Action | Result | Literal["stop-trying"]
    note: str = ""
    until: Text = ""
    course: Text = ""
    case: str = ""  # the concerns that it showed, by name, between commas
    listed: str = ""  # likewise, those that put the learner on the contact list
    entry_id: Id = 0
    focus: Id | None = None  # the card's place on the page


Sent = Annotated[EntryForm, Form()]


class After(BaseModel):
    """What the address of a page says of the entry that led to it."""

    done: Id = 0
    about: Id = 0  # the learner's key
    focus: Id | None = None

    def kept(self) -> dict[str, object]:
        """The rest of the address."""
        return self.model_dump(exclude_defaults=True, exclude=set(After.model_fields) | {"assigned"})


@dataclass(frozen=True)
class Refusal:
    message: str
    status_code: int
    sent: EntryForm
    is_about_the_date: bool


@dataclass(frozen=True)
class Confirmation:
    message: str
    entry: Entry
    story: Story

    @property
    def can_be_undone(self) -> bool:
        return self.entry.can_be_undone or (self.entry.action == "do-not-contact" and self.story.do_not_contact)


def _until(form: EntryForm) -> date | None:
    try:
        return date.fromisoformat(form.until) if form.until and form.action == "snooze" else None
    except ValueError:
        raise BadDate("Choose a date, or leave it empty for a week.") from None


def _request(viewer: Viewer, form: EntryForm) -> Request:
    """A page shows every earlier entry, and is refused if there are more, so what it sends may override them."""
    action: Action
    result: Result | None = None
    shown = form.case
    match form.action:
        case "stop-trying":
            action, shown = "dismiss", form.listed
        case "reached" | "no-reply" | "wrong-details":
            action, result = "contacted", form.action
        case _:
            action = form.action
    return Request(
        action=action,
        by=viewer.name,
        note=form.note,
        until=_until(form),
        result=result,
        course=form.course or None,
        entry_id=form.entry_id or None,
        corrects=True,
        seen_entry=viewer.seen.last_entry,
        seen_concerns=frozenset(shown.split(",")) if shown else None,
    )


def submit(viewer: Viewer, form: EntryForm, place: After, again: Callable[[Refusal], Response]) -> Response:
    try:
        entry_id = reviewing.enter(viewer.session, form.learner_key, _request(viewer, form), viewer.caseload)
    except (BadInput, Refused) as error:
        return again(Refusal(for_a_page(error), status_code_of(error), form, isinstance(error, BadDate)))
    focus = {} if form.focus is None else {"focus": form.focus}
    return viewer.go(
        viewer.path.removeprefix(viewer.site.root), **place.kept(), **focus, done=entry_id, about=form.learner_key
    )


def confirmation(viewer: Viewer, place: After) -> Confirmation | None:
    """Only of the viewer's own entry, and only while nothing has followed it."""
    with suppress(NotFound):
        story = caseloads.story(viewer.session, viewer.caseload, place.about) if place.done else None
        entry = story.entry(place.done) if story else None
        if story and entry and entry == story.entries[-1] and entry.made_by == viewer.name:
            return Confirmation(what_came_of(entry, story), entry, story)
    return None


def page(viewer: Viewer, template: str, place: After, refusal: Refusal | None, /, **values: object) -> Response:
    """A page that has these forms."""
    query = f"?{urlencode(place.kept())}" if place.kept() else ""
    return viewer.page(
        template,
        refusal.status_code if refusal else 200,
        address=viewer.path + query,
        tomorrow=viewer.session.settings.today() + timedelta(1),
        place=place,
        here=place.kept(),
        refusal=refusal,
        done=None if refusal else confirmation(viewer, place),
        **values,
    )
