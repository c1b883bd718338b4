"""The contact list."""

import io
from typing import Annotated

from fastapi import APIRouter, Query, Response

from threshold_core.api import caseloads, exports
from threshold_core.web import entries
from threshold_core.web.entries import After, PageNumber, Refusal, Sent
from threshold_core.web.viewer import CurrentViewer, Viewer

PAGE = 50  # learners
router = APIRouter()


class Place(After):
    page: PageNumber = 1


def _page(viewer: Viewer, place: Place, refusal: Refusal | None = None) -> Response:
    found = caseloads.contacts(viewer.session, viewer.caseload, page=place.page, size=PAGE)
    if place.page > 1 and not found.contacts:
        return _page(viewer, place.model_copy(update={"page": 1}), refusal)
    has_more = found.total > place.page * PAGE
    return entries.page(viewer, "contacts.html", place, refusal, **vars(found), has_more=has_more)


@router.get("/contacts")
def contacts(viewer: CurrentViewer, place: Annotated[Place, Query()]) -> Response:
    return _page(viewer, place)


@router.post("/contacts")
def enter(viewer: CurrentViewer, place: Annotated[Place, Query()], form: Sent) -> Response:
    return entries.submit(viewer, form, place, lambda refusal: _page(viewer, place, refusal))


@router.get("/contacts.csv")
def contacts_file(viewer: CurrentViewer) -> Response:
    text = io.StringIO()
    exports.write_csv(text, caseloads.contact_listing(viewer.session, viewer.caseload))
    headers = {"Content-Disposition": 'attachment; filename="contacts.csv"', "Cache-Control": "no-store"}
    return Response(text.getvalue().encode("utf-8-sig"), headers=headers, media_type="text/csv")
