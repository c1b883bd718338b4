"""Records a decision, together with the evidence that was on show."""

import logging
from dataclasses import asdict
from datetime import date, timedelta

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


def evidence(db: Database, as_of: date | None = None) -> int:
    """The sweep last shown: tonight's, or that of the night asked for."""
    sweep_id, sweep_it = nights.sweep_on_show(db, as_of), f"`threshold sweep{f' --as-of {as_of}' if as_of else ''}`"
    if not sweep_id:
        raise BadInput(f"There is no evidence to decide on yet. Run {sweep_it} first.")
    if not nights.has_todays_meaning(db, sweep_id):
        raise BadInput(f"The meaning of the outcome has changed since the last sweep. Run {sweep_it} or a night first.")
    return sweep_id


def _is_repeat(latest: Row, fields: Row, seen: gate.Seen) -> bool:
    is_new = latest["decision_id"] != seen.decision_id and latest["state"] == "in force"
    return is_new and all(latest[key] == value for key, value in fields.items())


def approve(
    db: Database,
    record: Record,
    *,
    by: str,
    settings: Settings,
    as_of: date | None = None,
    seen: gate.Seen | None = None,
    seen_sweep_id: int | None = None,
) -> Row:
    """A page says which decision and which sweep it showed, and is refused if either has changed."""
    review_by = record.review_by or settings.today() + REVIEW_AFTER
    fields = record.model_dump() | {"review_by": review_by, "approved_by": stated(by, "--by")}
    if review_by < settings.today():
        raise BadInput(f"review_by is {review_by}, which has passed. Nothing was approved.")
    with db.exclusive():
        latest = decisions.latest(db)
        if seen and latest and _is_repeat(latest, fields, seen):
            return latest
        gate.refuse_if_unseen(latest, seen)
        sweep_id = evidence(db, as_of)
        if seen_sweep_id not in (None, sweep_id):
            raise BadInput("The figures have changed since this page was opened. Check them, and approve again.")
        shown = nights.sweep(db, sweep_id)
        tonight = nights.scores(db, sweep_id) if shown["is_scored"] else None
        [figures] = sweep(shown["holdout"], [record.chosen_threshold], tonight)
        decisions.insert(
            db,
            **fields,
            time_zone=str(settings.time_zone),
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
