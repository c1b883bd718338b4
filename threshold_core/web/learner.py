"""One learner's page: their details, their case, one timeline, and every course."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Response

from threshold_core.api.learner_page import learner_page
from threshold_core.domain.case import Concern, Entry, Story
from threshold_core.web import entries
from threshold_core.web.entries import After, Key, Refusal, Sent
from threshold_core.web.viewer import CurrentViewer, Viewer

router = APIRouter()


@dataclass(frozen=True)
class Moment:
    """In the timeline: an entry, or a flag that reached the queue."""

    on: date
    entry: Entry | None = None
    flag: Concern | None = None


def _timeline(story: Story) -> list[Moment]:
    """Newest first. A night's flags come before the entries of that day."""
    flags = [Moment(each.opened_on, flag=each) for each in story.concerns if each.flag_id and each.opened_on]
    made = [Moment(entry.made_at.date(), entry=entry) for entry in story.entries]
    return sorted([*reversed(flags), *made], key=lambda moment: moment.on)[::-1]


def _page(viewer: Viewer, learner_key: int, place: After, refusal: Refusal | None = None) -> Response:
    shown = learner_page(viewer.session, viewer.caseload, learner_key)
    return entries.page(viewer, "learner.html", place, refusal, **vars(shown), timeline=_timeline(shown.story))


@router.get("/learners/{learner_key}")
def learner(viewer: CurrentViewer, learner_key: Key, place: Annotated[After, Query()]) -> Response:
    return _page(viewer, learner_key, place)


@router.post("/learners/{learner_key}")
def enter(viewer: CurrentViewer, learner_key: Key, form: Sent) -> Response:
    return entries.submit(viewer, form, After(), lambda refusal: _page(viewer, learner_key, After(), refusal))
