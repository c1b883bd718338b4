"""The lead's page: each reviewer's queue, how many were reached, and moving work between reviewers."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel, Field

from threshold_core.api import team
from threshold_core.domain.errors import BadInput, Unusable
from threshold_core.domain.team import Move
from threshold_core.web import queue
from threshold_core.web.entries import Id, Key, Text
from threshold_core.web.viewer import CurrentViewer, Viewer
from threshold_core.web.wording import for_a_page, status_code_of

router = APIRouter()


class MoveForm(BaseModel):
    to: Text = ""
    source: Text = ""
    course: Text = ""
    most: Annotated[int, Field(ge=1, le=10**7)] | Literal[""] = ""


class TickedForm(BaseModel):
    to: Text = ""
    ticked: list[Id] = []


def _page(viewer: Viewer, form: MoveForm, assigned: int = 0, error: BadInput | None = None) -> Response:
    return viewer.page(
        "team.html",
        status_code_of(error) if error else 200,
        team=team.overview(viewer.session, viewer.caseload),
        assigned=team.assignment(viewer.session, viewer.caseload, assigned),
        form=form,
        problem=for_a_page(error) if error else None,
    )


@router.get("/team")
def overview(viewer: CurrentViewer, assigned: Id = 0) -> Response:
    return _page(viewer, MoveForm(), assigned)


@router.post("/team")
def move(viewer: CurrentViewer, form: Annotated[MoveForm, Form()]) -> Response:
    wanted = Move(form.to, source=form.source or None, course=form.course, most=form.most or None)
    try:
        assignment_id = team.assign(viewer.session, viewer.caseload, wanted, seen_entry=viewer.seen.last_entry)
    except BadInput as error:
        return _page(viewer, form, error=error)
    return viewer.go("/team", assigned=assignment_id)


@router.post("/assignments")
def assign_ticked(
    viewer: CurrentViewer, place: Annotated[queue.Place, Query()], form: Annotated[TickedForm, Form()]
) -> Response:
    if not form.ticked:
        raise Unusable("Nothing was saved. Tick the learners to assign.")
    wanted = Move(form.to, ticked=tuple(form.ticked))
    assignment_id = team.assign(viewer.session, viewer.caseload, wanted, seen_entry=viewer.seen.last_entry)
    return viewer.go("/", **place.kept(), assigned=assignment_id)


@router.post("/assignments/{assignment_id}/undo")
def undo(viewer: CurrentViewer, assignment_id: Key) -> Response:
    team.undo(viewer.session, viewer.caseload, assignment_id)
    return viewer.go("/team", assigned=assignment_id)
