"""The queue of cases, and the search for any learner."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from threshold_core.api import caseloads, team
from threshold_core.domain.caseload import QueueView, Tab, Whose
from threshold_core.web import entries
from threshold_core.web.entries import After, Id, PageNumber, Refusal, Sent, Text
from threshold_core.web.viewer import EXACT_UP_TO, CurrentViewer, Viewer

PAGE = 20  # learners
router = APIRouter()


class Place(After):
    """Where in the queue a reviewer is, so that an action returns them there."""

    tab: Tab = "waiting"
    whose: Whose = ""
    course: Text = ""
    search: Text = ""
    page: PageNumber = 1
    assigned: Id = 0


def _page(viewer: Viewer, place: Place, refusal: Refusal | None = None) -> Response:
    session, caseload = viewer.session, viewer.caseload
    for_the_lead = {
        "reviewers": team.reviewers(session) if caseload.is_approver else [],
        "assigned": team.assignment(session, caseload, place.assigned) if place.assigned else None,
    }
    if place.search.strip():
        found = caseloads.search(session, caseload, place.search, most=PAGE + 1)
        return entries.page(
            viewer, "search.html", place, refusal, stories=found[:PAGE], has_more=len(found) > PAGE, **for_the_lead
        )
    queue = caseloads.queue(session, caseload, QueueView(place.tab, place.whose, place.course, place.page), size=PAGE)
    if place.page > 1 and not queue.stories:
        return _page(viewer, place.model_copy(update={"page": 1}), refusal)
    counted = viewer.name, place.whose, viewer.now.but_for_entries, place.assigned
    figures = viewer.site.counts.of(counted, lambda: caseloads.queue_figures(session, caseload, place.whose))
    values = {"figures": figures, "is_exact": figures.cases <= EXACT_UP_TO, **vars(queue), **for_the_lead}
    return entries.page(viewer, "queue.html", place, refusal, **values)


@router.get("/")
def queue(viewer: CurrentViewer, place: Annotated[Place, Query()]) -> Response:
    return _page(viewer, place)


@router.post("/")
def enter(viewer: CurrentViewer, place: Annotated[Place, Query()], form: Sent) -> Response:
    return entries.submit(viewer, form, place, lambda refusal: _page(viewer, place, refusal))
