"""What a learner may ask: why was I contacted, and forget me."""

import logging

from threshold_core.errors import BadInput, ThresholdError, stated
from threshold_core.store import learners, opt_outs, remains
from threshold_core.store.database import Database, Row, configured_url

AUDITED = (
    *("flag_id", "course", "term", "status", "opened_on", "as_of", "score", "threshold", "reasons", "closed_because"),
    *("model_id", "trained_at", "decision_id", "approved_by", "approved_at", "why", "must_not_be_used_for", "reviews"),
)
log = logging.getLogger(__name__)


def find_learner(db: Database, learner_id: str) -> Row:
    if not (learner := learners.find(db, learner_id.strip())):
        raise BadInput("No learner has that id. Ids are text: 007 is not 7.")
    return learner


def audit(db: Database, learner_id: str) -> Row:
    with db.snapshot():
        key = find_learner(db, learner_id)["learner_key"]
        flags = [{name: flag[name] for name in AUDITED} for flag in reversed(learners.flags(db, key))]
        return {"learner_id": learner_id, "flags": flags, "opt_outs": opt_outs.history(db, key)}


def erase(db: Database, learner_id: str, *, by: str) -> None:
    """Safe to repeat, which finishes one that was interrupted."""
    from threshold_core.store import erasure

    by = stated(by, "--by")
    with db.exclusive():
        if learners.find(db, learner_id.strip()) or not erasure.was_erased(db, learner_id.strip()):
            learner = find_learner(db, learner_id)
            erasure.erase(db, learner, by=by)
            if learner["id_scope"] and not (learner["email"] or learner["name"]):
                log.warning("With no id, email or name, nothing tells this row in a changed file. Remove it there too.")
    if not remains.remove(db, own_server=not configured_url()):
        raise ThresholdError(
            "The learner is erased, but the database is busy, and its files may still hold the deleted rows. "
            "Run the same command again when the night has ended."
        )
