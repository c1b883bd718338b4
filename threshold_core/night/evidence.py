"""Gathers the evidence about a night's model at one threshold: what `errors` prints and `report` lays out."""

from datetime import date
from functools import partial
from typing import Any

import numpy as np

from threshold_core.decision import approval
from threshold_core.errors import BadInput, CheckFailed
from threshold_core.evaluation import baselines, mistakes
from threshold_core.evaluation.ranges import what_ranges_cover
from threshold_core.evaluation.sweep import GRID, sweep
from threshold_core.features import calendar, glossary
from threshold_core.model import classifier
from threshold_core.night import checks, material, models, steps
from threshold_core.settings import Settings
from threshold_core.store import decisions, nights
from threshold_core.store.database import Database, Row
from threshold_core.tables import Column, Examples, in_holdout

WEEKS = np.array([1, 2, 4, 6, 8, 12, 16, 24, 32, 44])
ILLUSTRATION = 0.5


def _by_week(night: material.Night, model: Row, threshold: float) -> mistakes.Breakdown:
    days = np.unique(np.maximum(7 * WEEKS, night.settings.first_day))
    runs = ((block, days[days <= calendar.length(block)]) for block in night.past)
    kinds = model["facts"]["kinds"]
    weekly = material.holdout_of(
        night.examples(block, some if len(some) else np.array([calendar.length(block)]), kinds) for block, some in runs
    )
    rows = weekly.rows.assign(score=classifier.score(models.usable(model), weekly))
    return mistakes.breakdown(rows, "week of the course", rows["day"] // 7, threshold)


def _sweep_by_a_stored_model(db: Database, settings: Settings, as_of: date) -> None:
    """Sweep a date that no night has had, on the data as it is stored."""
    steps.check_date(settings, as_of)
    with db.snapshot():
        night = material.of_latest_load(db, as_of, settings)
        checks.check_labels(night)
        if not nights.model_with(db, material.training_fingerprint(night)):
            raise BadInput(f"No stored model is for {as_of}. Run `threshold sweep --as-of {as_of}` first.")
    night_id = steps.start_night(db, settings, as_of, night.load)
    steps.check_data(db, night_id)
    steps.retrain(db, night_id)
    steps.sweep_thresholds(db, night_id)
    steps.score(db, night_id)


def gather(db: Database, settings: Settings, as_of: date | None, at: float | None) -> dict[str, Any]:
    """By default, for the sweep on show and at the decision's threshold. It reads no source and trains no model."""
    if as_of and not nights.sweep_on_show(db, as_of):
        _sweep_by_a_stored_model(db, settings, as_of)
    sweep_id = approval.evidence(db, as_of)
    swept, decision = nights.sweep(db, sweep_id), decisions.latest(db)
    tonight = nights.scores(db, sweep_id) if swept["is_scored"] else None
    holdout, model = swept["holdout"], nights.model(db, swept["model_id"])
    if holdout.empty:
        raise CheckFailed("No learner with a known outcome falls in the holdout, so there is nothing to analyse.")
    chosen = decision["chosen_threshold"] if decision and decision["state"] == "in force" else None
    threshold = next(value for value in (at, chosen, ILLUSTRATION) if value is not None)
    [figures] = sweep(holdout, [threshold], tonight)

    with db.snapshot():
        night = material.of_latest_load(db, swept["as_of"], Settings(**nights.night(db, swept["night_id"])["settings"]))
        checks.check_labels(night)
        past = Examples.join(material.past_examples(night, model["facts"]["kinds"], swept["days"]))
        by_week = [_by_week(night, model, threshold)] if night.dated else []
    # Data may have been loaded since the sweep. The breakdowns cover the enrolments that are still stored.
    held = past.where(past.rows["enrolment_key"].isin(holdout["enrolment_key"]).to_numpy())
    whole, holdout = holdout, held.rows[["enrolment_key", "lot"]].merge(holdout)
    if holdout.empty:
        raise BadInput("Other learners have been loaded since the last sweep. Run `threshold sweep` first.")
    by_course = [mistakes.breakdown(holdout, "course", holdout["course"], threshold)] if night.dated else []
    in_words = partial(glossary.in_words, columns=night.columns)
    facts = {in_words(str(name)): cells.to_numpy() for name, cells in glossary.readable(held.features).items()}
    return {
        "as_of": night.as_of,
        "threshold": threshold,
        "is_chosen": threshold == chosen,
        "figures": figures,
        "rows": sweep(whole, [*GRID, threshold], tonight),
        "ranges": what_ranges_cover(whole),
        "by_setting": by_course + by_week,
        "by_protected": [
            mistakes.breakdown(holdout, str(name), cells, threshold) for name, cells in held.protected.items()
        ],
        "missed": mistakes.what_the_missed_share(holdout, facts, threshold),
        "calibration": mistakes.calibration(holdout),
        "rivals": baselines.rivals(
            past.where(~in_holdout(past.rows)), held, holdout["score"].to_numpy(), threshold, in_words
        ),
        "model": {"model_id": model["model_id"], "trained_at": model["trained_at"], **model["facts"]},
        "data": {
            "dated": night.dated,
            "holdout": len(whole),
            "days": sorted(set(swept["days"])),
            "tonight": swept["population"],
            "at_risk_means": night.load["at_risk_means"],
            "columns": [Column(**column) for column in nights.columns_of(db, swept["night_id"])],
        },
        "decision": decision,
    }
