"""Scores the holdout through its finished terms, once for each model, and forecasts from what is stored."""

import numpy as np
import pandas as pd

from threshold_core.domain.examples import Examples
from threshold_core.domain.sweep import Sweep, SweepSummary
from threshold_core.domain.term import ScorePaths
from threshold_core.evaluation.forecast import forecaster_of
from threshold_core.evaluation.report import Grounds
from threshold_core.features import examples
from threshold_core.night.running import RunningNight
from threshold_core.questions.tonight import Tonight
from threshold_core.scorers.scorer import Scorer, scorer_of
from threshold_core.store import nights, paths, scores, status, sweeps
from threshold_core.store.database import Database


def _with_scored_dates(tonight: Tonight, past: pd.DataFrame) -> pd.DataFrame:
    """Each enrolment is scored on some night."""
    days = np.arange(np.max((past["closes_on"] - past["starts_on"]).to_numpy(int), initial=0) + 1)
    is_scored = tonight.question.is_scored(past, past["starts_on"].to_numpy(int) + days[:, None])
    first_on = past["starts_on"] + is_scored.argmax(axis=0)
    return past.assign(first_on=first_on, last_on=past["starts_on"] + days[-1] - is_scored[::-1].argmax(axis=0))


def score_paths(tonight: Tonight, scorer: Scorer, found: Examples) -> ScorePaths:
    """From the holdout through its terms."""
    known = found.rows[["enrolment_key", "date"]].assign(score=scorer.scores(found))
    scored = tonight.past[tonight.past["enrolment_key"].isin(known["enrolment_key"])]
    enrolments = _with_scored_dates(tonight, scored).assign(course=scored["subject"], label=scored["at_risk"])
    return ScorePaths(enrolments, known)


def prepare(running: RunningNight, sweep: SweepSummary) -> None:
    """For rules, or a model that stands in. A night's own model gets its paths as it is trained."""
    if running.night.outlook and len(running.tonight.past) and not paths.are_stored(running.db, sweep):
        tonight, scorer = running.tonight, scorer_of(running.model(sweep.model_id))
        made = score_paths(tonight, scorer, examples.holdout_through_its_terms(tonight, scorer.kinds, scorer.only))
        paths.save(running.db, running.night, sweep.model_id, made)


def grounds(db: Database, swept: Sweep, comparison_share: float = 0) -> Grounds:
    """One undated table has no forecast."""
    night, stored = nights.get(db, swept.about.night_id), paths.get(db, swept.about)
    by_rules = swept.about.scorer == "rules"
    return Grounds(
        holdout=swept.holdout,
        about=swept.about,
        tonight=scores.by_enrolment(db, swept.about),
        forecaster=forecaster_of(stored, night.outlook, by_rules=by_rules) if night.outlook and stored else None,
        model=sweeps.of_the_model_beside(db, swept.about) if by_rules else None,
        shares_the_pace=len(status.asked(db)) > 1,
        rules=len(night.settings.rules) if by_rules else 0,
        comparison_share=comparison_share,
    )
