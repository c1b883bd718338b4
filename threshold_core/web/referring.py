"""The tutor's page: find a learner, refer them, and see what became of it."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from threshold_core.api import tutoring
from threshold_core.domain.errors import Forbidden
from threshold_core.web import entries
from threshold_core.web.entries import After, Refusal, Sent, Text
from threshold_core.web.viewer import TUTORS_PAGE, CurrentViewer, Viewer

FOUND = 25  # learners
REFERRALS_SHOWN = 100
router = APIRouter()


class Place(After):
    search: Text = ""


def _require_tutor(viewer: Viewer) -> None:
    if not viewer.caseload.member.is_tutor:
        raise Forbidden("This page is for tutors. A reviewer refers a learner from the learner's own page.")


def _page(viewer: Viewer, place: Place, refusal: Refusal | None = None) -> Response:
    pupils = tutoring.search(viewer.session, viewer.caseload, place.search, most=FOUND + 1)
    referrals = tutoring.own_referrals(viewer.session, viewer.caseload, most=REFERRALS_SHOWN)
    return viewer.page(
        "refer.html",
        refusal.status_code if refusal else 200,
        place=place,
        here=place.kept(),
        refusal=refusal,
        pupils=pupils[:FOUND],
        has_more=len(pupils) > FOUND,
        referrals=referrals,
        just_made=next((each for each in referrals if each.referral_id == place.done), None),
    )


@router.get(TUTORS_PAGE)
def refer(viewer: CurrentViewer, place: Annotated[Place, Query()]) -> Response:
    _require_tutor(viewer)
    return _page(viewer, place)


@router.post(TUTORS_PAGE)
def enter(viewer: CurrentViewer, place: Annotated[Place, Query()], form: Sent) -> Response:
    _require_tutor(viewer)
    return entries.submit(viewer, form, Place(), lambda refusal: _page(viewer, place, refusal))
