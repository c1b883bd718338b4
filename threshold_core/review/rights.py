"""What a learner may ask: why was I contacted, and forget me."""

import logging

from threshold_core.errors import BadInput, stated
from threshold_core.store import learners
from threshold_core.store.database import Database, Row

AUDITED = (
    *("flag_id", "course", "term", "status", "opened_on", "as_of", "score", "threshold", "reasons", "closed_because"),
    *("model_id", "trained_at", "decision_id", "approved_by", "approved_at", "why", "must_not_be_used_for", "reviews"),
)
log = logging.getLogger(__name__)


def _learner(db: Database, learner_id: str) -> Row:
    if not (learner := learners.find(db, learner_id.strip())):
        raise BadInput("No learner has that id. Ids are text: 007 is not 7.")
    return learner


def audit(db: Database, learner_id: str) -> list[Row]:
    with db.snapshot():
        flags = learners.flags(db, _learner(db, learner_id)["learner_key"])
    return [{key: flag[key] for key in AUDITED} for flag in reversed(flags)]


def erase(db: Database, learner_id: str, *, by: str) -> None:
    from threshold_core.store import erasure

    by = stated(by, "--by")
    with db.exclusive():
        learner = _learner(db, learner_id)
        erasure.erase(db, learner, by=by)
    if learner["id_scope"]:
        log.warning(
            "These ids are row numbers, which cannot follow a learner into a changed file. Remove the row there."
        )
