"""What a learner may ask: why was I contacted, and forget me."""

import logging

from threshold_core.api.session import Session
from threshold_core.domain.errors import BadInput, ThresholdError, stated
from threshold_core.domain.flag import Audit, Learner
from threshold_core.runtime.databases import configured_url
from threshold_core.store import learners, opt_outs, remains

log = logging.getLogger(__name__)


def find_learner(session: Session, learner_id: str) -> Learner:
    learner = learners.find(session.db, learner_id.strip())
    if not learner:
        raise BadInput("No learner has that id. Ids are text: 007 is not 7.")
    return learner


def audit(session: Session, learner_id: str) -> Audit:
    with session.db.snapshot():
        key = find_learner(session, learner_id).learner_key
        flags = [record for _, record in reversed(learners.flags(session.db, key))]
        return Audit(learner_id, flags, opt_outs.history(session.db, key))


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
