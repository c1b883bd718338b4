"""One learner's page: reasons, activity and score over time, and history."""

from fastapi import APIRouter, Response

from threshold_core.api import caseloads
from threshold_core.web.desk import Key
from threshold_core.web.viewer import CurrentViewer

router = APIRouter()


@router.get("/learners/{learner_key}")
def learner(viewer: CurrentViewer, learner_key: Key) -> Response:
    story = caseloads.learner_story(viewer.session, viewer.caseload, learner_key)
    return viewer.page("learner.html", learner=story.latest, enrolments=story.enrolments, opt_outs=story.opt_outs)
