"""Records a decision, together with the evidence that was on show."""

import logging
from dataclasses import asdict
from datetime import timedelta

from threshold_core.decision import gate
from threshold_core.decision.record import Record
from threshold_core.display import percent
from threshold_core.errors import BadInput, stated
from threshold_core.evaluation.sweep import sweep
from threshold_core.settings import Settings
from threshold_core.store import decisions, nights
from threshold_core.store.database import Database, Row

REVIEW_AFTER = timedelta(days=180)
log = logging.getLogger(__name__)


def approve(db: Database, record: Record, *, by: str, settings: Settings, sweep_id: int | None = None) -> Row:
    """`sweep_id` is the sweep that the person saw; by default, the one last shown."""
    by = stated(by, "--by")
    review_by = record.review_by or settings.today() + REVIEW_AFTER
    if review_by < settings.today():
        raise BadInput(f"review_by is {review_by}, which has passed. Nothing was approved.")
    with db.exclusive():
        if not (sweep_id := sweep_id or nights.sweep_on_show(db)):
            raise BadInput("There is no evidence to decide on yet. Run `threshold sweep` first. Nothing was approved.")
        shown = nights.sweep(db, sweep_id)
        tonight = nights.scores(db, sweep_id) if shown["is_scored"] else None
        [figures] = sweep(shown["holdout"], [record.chosen_threshold], tonight)
        decisions.insert(
            db,
            **record.model_dump() | {"review_by": review_by},
            time_zone=str(settings.time_zone),
            approved_by=by,
            model_id=shown["model_id"],
            sweep_id=sweep_id,
            figures=asdict(figures),
        )
        decision = gate.require(db)
    if figures.recall is None:
        log.warning("The holdout has no learner who was at risk, so nothing shows what this threshold will do.")
    if (record.min_recall or 0) > (figures.recall or 0):
        log.warning("The holdout's recall is %s, which is under min_recall: nights will stop.", percent(figures.recall))
    if record.max_flagged is not None and (figures.flagged_tonight or 0) > record.max_flagged:
        log.warning(
            "%d enrolments reach this threshold. A night with over max_flagged new ones stops.", figures.flagged_tonight
        )
    return decision
