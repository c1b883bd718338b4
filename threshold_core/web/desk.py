"""The queue, the actions on a flag, and the contact list."""

import io
from datetime import date
from itertools import groupby
from operator import attrgetter
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Path, Query, Response
from pydantic import BaseModel, Field

from threshold_core.api import caseloads, reviewing, staff
from threshold_core.domain.caseload import QueueView, Tab, Whose
from threshold_core.domain.flag import Action, ReviewRequest
from threshold_core.web.viewer import CurrentViewer, Viewer

PAGE = 25  # learners
CONTACTS_SHOWN = 200
router = APIRouter()

Key = Annotated[int, Path(gt=0, lt=2**63)]
Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class Place(BaseModel):
    """Where in the queue a reviewer is, so that an action returns them there."""

    tab: Tab = "waiting"
    whose: Whose = ""
    course: Text = ""
    search: Text = ""
    page: Annotated[int, Field(ge=1, le=10**6)] = 1
    focus: int | None = None
    done: Annotated[int, Field(ge=0, lt=2**63)] = 0


class ReviewForm(Place):
    action: Action
    note: str = ""
    until: date | Literal[""] = ""
    corrects: bool = False
    back: Literal["queue", "learner", "contacts"] = "queue"


class AssignForm(Place):
    to: Text


def _back_to_queue(viewer: Viewer, place: Place, **changes: object) -> Response:
    return viewer.go("/", **place.model_dump(include=set(Place.model_fields), exclude_defaults=True) | changes)


@router.get("/")
def queue(viewer: CurrentViewer, place: Annotated[Place, Query()]) -> Response:
    session, caseload = viewer.session, viewer.caseload
    view = QueueView(place.tab, place.whose, place.course, place.search.strip(), place.page)
    found = caseloads.queue(session, caseload, view, size=PAGE)
    if place.page > 1 and not found.flags:
        return _back_to_queue(viewer, place, page=1)
    return viewer.page(
        "queue.html",
        place=place,
        here=place.model_dump(exclude_defaults=True, exclude={"focus", "done"}),
        found=found,
        learners=[list(flags) for _, flags in groupby(found.flags, attrgetter("learner_key"))],
        done=caseloads.flag(session, caseload, place.done) if place.done else None,
        staff=staff.members(session) if caseload.is_approver else [],
    )


@router.post("/flags/{flag_id}/review")
def review(viewer: CurrentViewer, flag_id: Key, form: Annotated[ReviewForm, Form()]) -> Response:
    until = form.until if form.until and form.action == "snooze" else None
    request = ReviewRequest(form.action, viewer.name, form.note, until, form.corrects, viewer.seen.last_entry)
    flag = caseloads.review(viewer.session, viewer.caseload, flag_id, request)
    if form.back == "queue":
        return _back_to_queue(viewer, form, done=flag_id)
    return viewer.go("/contacts" if form.back == "contacts" else f"/learners/{flag.learner_key}")


@router.post("/flags/{flag_id}/assign")
def assign(viewer: CurrentViewer, flag_id: Key, form: Annotated[AssignForm, Form()]) -> Response:
    caseloads.assign(viewer.session, viewer.caseload, flag_id, form.to)
    return _back_to_queue(viewer, form)


@router.get("/contacts")
def contacts(viewer: CurrentViewer) -> Response:
    shown = caseloads.contacts(viewer.session, viewer.caseload, limit=CONTACTS_SHOWN)
    return viewer.page("contacts.html", contacts=shown)


@router.get("/contacts.csv")
def contacts_file(viewer: CurrentViewer) -> Response:
    text = io.StringIO()
    reviewing.write_csv(text, caseloads.contact_listing(viewer.session, viewer.caseload))
    headers = {"Content-Disposition": 'attachment; filename="contacts.csv"', "Cache-Control": "no-store"}
    return Response(text.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")
