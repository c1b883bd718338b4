"""One learner, as a reviewer is shown them."""

from threshold_core.api import caseloads
from threshold_core.api.session import Session
from threshold_core.casework.progress import progress
from threshold_core.domain.caseload import Caseload
from threshold_core.domain.record import LearnerPage
from threshold_core.store import clock, learners, loads, records


def learner_page(session: Session, caseload: Caseload, learner_key: int) -> LearnerPage:
    db = session.db
    with db.snapshot():
        [story] = caseloads.with_sharers(session, caseload, [caseloads.story(session, caseload, learner_key)])
        enrolments = learners.enrolments(db, learner_key)
        flagged = {(concern.enrolment_key, concern.question) for concern in story.concerns}
        referred = {concern.enrolment_key for concern in story.concerns}
        followed = [each for each in enrolments if each.is_current or each.enrolment_key in referred]
        events, until, load = records.events_by_run(db, followed), clock.tonight(db), loads.latest(db)
        assert load
        shown = []
        for enrolment in followed:
            key = enrolment.enrolment_key
            scores = (
                [each for each in learners.scores(db, key) if (key, each.question) in flagged]
                if key in referred
                else []
            )
            shown.append(progress(enrolment, events[enrolment.run_key], load.form, scores, until))
    return LearnerPage(story, enrolments, shown, until)
