"""What a learner may ask: what is stored about me, and forget me."""

import logging

from threshold_core.api.session import Session
from threshold_core.domain.errors import NO_SUCH_ID, BadInput, ThresholdError, stated
from threshold_core.domain.flag import Learner
from threshold_core.domain.record import Audit
from threshold_core.runtime.databases import configured_url
from threshold_core.store import learners, remains, stories
from threshold_core.store.database import Database

log = logging.getLogger(__name__)


def find_learner(session: Session, learner_id: str) -> Learner:
    learner = learners.find(session.db, learner_id.strip())
    if not learner:
        raise BadInput(NO_SUCH_ID)
    return learner


def _audit(db: Database, learner: Learner, under_other_ids: list[Audit]) -> Audit:
    from threshold_core.store import awards, records

    key = learner.learner_key
    [story] = stories.of(db, [key])
    return Audit(
        learner_id=learner.learner_id,
        name=learner.name,
        email=learner.email,
        phone=learner.phone,
        do_not_contact=story.do_not_contact,
        awards=awards.of(db, key),
        flags=learners.flags(db, key),
        draws=learners.draws(db, key),
        referrals=learners.referrals(db, key),
        history=story.entries,
        opt_outs=[entry for entry in story.entries if entry.action in ("do-not-contact", "may-contact")],
        enrolments=records.of(db, learners.enrolments(db, key)),
        under_other_ids=under_other_ids,
    )


def audit(session: Session, learner_id: str) -> Audit:
    db = session.db
    with db.snapshot():
        learner = find_learner(session, learner_id)
        others = [_audit(db, other, []) for other in learners.under_other_ids(db, learner.learner_key)]
        return _audit(db, learner, others)


def erase(session: Session, learner_id: str, *, by: str) -> None:
    """Safe to repeat, which finishes one that was interrupted."""
    from threshold_core.store import erasure

    db, by = session.db, stated(by, "--by")
    with db.exclusive():
        if learners.find(db, learner_id.strip()) or not erasure.was_erased(db, learner_id.strip()):
            learner = find_learner(session, learner_id)
            erasure.erase(db, learner, by=by)
            if learner.id_scope and not (learner.email or learner.name):
                log.warning("With no id, email or name, nothing tells this row in a changed file. Remove it there too.")
    if not remains.remove(db, own_server=not configured_url()):
        raise ThresholdError(
            "The learner is erased, but the database is busy, and its files may still hold the deleted rows. "
            "Run the same command again when the night has ended."
        )
