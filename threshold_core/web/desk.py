"""The queue, the actions on a flag, and the contact list."""

import io
from datetime import date
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Literal

from fastapi import APIRouter, Form, HTTPException, Path, Query, Response
from pydantic import BaseModel, Field

from threshold_core.review import actions
from threshold_core.review.spreadsheet import write_csv
from threshold_core.store import caseloads
from threshold_core.store.database import Row
from threshold_core.web.visit import Visit, Visitor

PAGE = 25  # learners
CONTACTS_SHOWN = 200
router = APIRouter()

Key = Annotated[int, Path(gt=0, lt=2**63)]
Text = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]


class Place(BaseModel):
    """Where in the queue a reviewer is, so that an action returns them there."""

    tab: caseloads.Tab = "waiting"
    whose: Literal["", "mine", "nobodys"] = ""
    course: Text = ""
    search: Text = ""
    page: Annotated[int, Field(ge=1, le=10**6)] = 1
    focus: int | None = None
    done: Annotated[int, Field(ge=0, lt=2**63)] = 0


class ReviewForm(Place):
    action: actions.Action
    note: str = ""
    until: date | Literal[""] = ""
    corrects: bool = False
    back: Literal["queue", "learner", "contacts"] = "queue"


class AssignForm(Place):
    to: Text


def _flag(visit: Visit, flag_id: int) -> Row:
    if not (flag := caseloads.flag_within(visit.db, flag_id, visit.routes)):
        raise HTTPException(404, "There is no such flag in your caseload.")
    return flag


def _back_to_queue(visit: Visit, place: Place, **changes: object) -> Response:
    return visit.go("/", **place.model_dump(include=set(Place.model_fields), exclude_defaults=True) | changes)


@router.get("/")
def queue(visit: Visitor, place: Annotated[Place, Query()]) -> Response:
    routes = {"": visit.routes, "mine": visit.own, "nobodys": visit.unclaimed}[place.whose]
    view = caseloads.View(place.tab, place.course, place.search.strip(), place.page)
    found = caseloads.queue(visit.db, routes, view, today=visit.site.settings.today(), size=PAGE)
    if place.page > 1 and not found["flags"]:
        return _back_to_queue(visit, place, page=1)
    return visit.page(
        "queue.html",
        place=place,
        here=place.model_dump(exclude_defaults=True, exclude={"focus", "done"}),
        found=found,
        learners=[list(flags) for _, flags in groupby(found["flags"], itemgetter("learner_key"))],
        done=caseloads.flag_within(visit.db, place.done, visit.routes) if place.done else None,
        staff=caseloads.staff(visit.db) if visit.is_approver else [],
    )


@router.post("/flags/{flag_id}/review")
def review(visit: Visitor, flag_id: Key, form: Annotated[ReviewForm, Form()]) -> Response:
    flag = _flag(visit, flag_id)
    until = form.until if form.until and form.action == "snooze" else None
    today = visit.site.settings.today()
    actions.review(
        visit.db,
        flag_id,
        form.action,
        by=visit.name,
        today=today,
        note=form.note,
        until=until,
        corrects=form.corrects,
        seen=visit.seen.last_entry,
    )
    if form.back == "queue":
        return _back_to_queue(visit, form, done=flag_id)
    return visit.go("/contacts" if form.back == "contacts" else f"/learners/{flag['learner_key']}")


@router.post("/flags/{flag_id}/assign")
def assign(visit: Visitor, flag_id: Key, form: Annotated[AssignForm, Form()]) -> Response:
    visit.require_approver()
    if not (member := caseloads.member(visit.db, form.to)):
        raise HTTPException(422, f"{form.to} is not a reviewer.")
    route = caseloads.assign(visit.db, flag_id, member["username"], visit.unclaimed)
    if not route:
        raise HTTPException(404, "There is no such flag in your caseload.")
    if route != f"user:{member['username']}":
        raise HTTPException(409, f"Nothing was saved. This flag now goes to {route.replace(':', ' ', 1)}.")
    return _back_to_queue(visit, form)


@router.get("/contacts")
def contacts(visit: Visitor) -> Response:
    return visit.page("contacts.html", contacts=caseloads.contacts(visit.db, visit.routes, limit=CONTACTS_SHOWN))


@router.get("/contacts.csv")
def contacts_file(visit: Visitor) -> Response:
    header = caseloads.contact_columns(visit.db)
    text = io.StringIO()
    write_csv(text, header, map(itemgetter(*header), caseloads.contacts(visit.db, visit.routes)))
    headers = {"Content-Disposition": 'attachment; filename="contacts.csv"', "Cache-Control": "no-store"}
    return Response(text.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")
