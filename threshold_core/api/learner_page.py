"""One learner, as a reviewer is shown them."""

from threshold_core.api import caseloads
from threshold_core.api.session import Session
from threshold_core.casework.progress import progress
from threshold_core.domain.caseload import Caseload
from threshold_core.domain.record import LearnerPage
from threshold_core.store import clock, learners, records


def learner_page(session: Session, caseload: Caseload, learner_key: int) -> LearnerPage:
    db = session.db
    with db.snapshot():
        [story] = caseloads.with_sharers(session, caseload, [caseloads.story(session, caseload, learner_key)])
        enrolments = learners.enrolments(db, learner_key)
        flagged = {concern.enrolment_key for concern in story.concerns if concern.flag_id}
        referred = {concern.enrolment_key for concern in story.concerns}
        followed = [each for each in enrolments if each.is_current or each.enrolment_key in referred]
        events, until = records.events_by_run(db, followed), clock.tonight(db)
        scores = {key: learners.scores(db, key) for key in flagged}
        shown = [progress(each, events[each.run_key], scores.get(each.enrolment_key, []), until) for each in followed]
    return LearnerPage(story, enrolments, shown, until)
