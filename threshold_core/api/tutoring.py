"""What a tutor may see: the learners of their courses, and their own referrals. No score or flag is among it."""

from threshold_core.api.session import Session
from threshold_core.casework.search import words_of
from threshold_core.domain.case import Referral
from threshold_core.domain.caseload import Caseload, Pupil
from threshold_core.store import learners, reach, referrals


def search(session: Session, caseload: Caseload, text: str, *, most: int) -> list[Pupil]:
    db, theirs = session.db, reach.as_tutor(caseload)
    keys = reach.find(db, theirs, words_of(text), most=most)
    seats = reach.seats(db, theirs, keys)
    return [
        Pupil(learner, sorted({seat.course for seat in seats if seat.learner_key == learner.learner_key}))
        for learner in learners.with_keys(db, keys)
    ]


def own_referrals(session: Session, caseload: Caseload, *, most: int) -> list[Referral]:
    return referrals.made_by(session.db, caseload.username, limit=most)
