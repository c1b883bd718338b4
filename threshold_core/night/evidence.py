"""Gathers the evidence about a night's model at one threshold and pace. It reads no source and trains no model."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from threshold_core.checks.labels import require_labels
from threshold_core.domain.arrays import Cells, places_in
from threshold_core.domain.dates import WEEK
from threshold_core.domain.decision import Decision, QueueRules
from threshold_core.domain.errors import BadInput, CheckFailed
from threshold_core.domain.evidence import Breakdown, DataSummary, Evidence, TermBreakdown
from threshold_core.domain.identity import in_holdout
from threshold_core.domain.model import ModelSummary
from threshold_core.domain.night import NightSettings
from threshold_core.domain.question import WORDS, QuestionName
from threshold_core.domain.settings import Settings
from threshold_core.domain.sweep import GRID, Sweep
from threshold_core.domain.term import ScorePaths
from threshold_core.evaluation import baselines, mistakes, reach
from threshold_core.evaluation.counts import copies_of
from threshold_core.evaluation.doubt import contact_in
from threshold_core.evaluation.forecast import Forecaster
from threshold_core.evaluation.ranges import what_ranges_cover
from threshold_core.features import examples, fingerprints
from threshold_core.features.catalogue import PROGRAMME, Catalogue
from threshold_core.features.own_columns import from_columns
from threshold_core.night import effect, steps
from threshold_core.night.forecasting import grounds
from threshold_core.night.running import as_of_date
from threshold_core.questions.days import WEEKS
from threshold_core.questions.tonight import Tonight
from threshold_core.scorers.scorer import scorer_of
from threshold_core.store import loads, models, nights, paths
from threshold_core.store.database import Database


def _with_labels(
    db: Database, question: QuestionName, as_of: date, settings: NightSettings, last_entry: int | None = None
) -> Tonight:
    with db.snapshot():
        tonight = as_of_date(db, question, as_of, settings, last_entry)
    if tonight.scorer == "model":
        require_labels(tonight)
    return tonight


def sweep_by_a_stored_model(db: Database, settings: Settings, question: QuestionName, as_of: date) -> None:
    """Sweep a date that no night has had, on the data as it is stored."""
    steps.check_date(settings, as_of)
    tonight = _with_labels(db, question, as_of, settings.for_a_night())
    if tonight.scorer == "model" and not models.with_fingerprint(db, fingerprints.of_training(tonight)):
        raise BadInput(f"No stored model is for {as_of}. Run `threshold sweep --as-of {as_of}` first.")
    [running] = steps.start_nights(db, settings, as_of, tonight.load, question)
    steps.up_to_scores(running)


def _by_week(stored: ScorePaths, tonight: Tonight, threshold: float) -> Breakdown:
    """From the scores that the forecast rests on: each enrolment's first in each of some weeks."""
    rows = stored.scores.sort_values("date").merge(stored.enrolments)
    rows["week"] = (rows["date"] - rows["starts_on"]) // WEEK
    weeks = np.maximum(WEEKS, tonight.settings.first_day // WEEK)
    is_shown = rows["week"].isin(weeks) & (rows["date"] <= rows["ends_on"])
    rows = rows[is_shown].drop_duplicates(["enrolment_key", "week"])
    rows = rows.take(np.repeat(np.arange(len(rows)), copies_of(rows).astype(int))).reset_index(drop=True)
    return mistakes.breakdown(rows, f"week of the {WORDS[tonight.asks].period}", rows["week"], threshold)


def _settings_of(tonight: Tonight, units: pd.DataFrame) -> dict[str, Cells]:
    """What errors are broken down by, beside the protected attributes."""
    by_course = {"course": units["subject"]} if tonight.asks == "course" and tonight.college.dated else {}
    return by_course | ({PROGRAMME: units[PROGRAMME]} if PROGRAMME in tonight.college.filled else {})


def _units_beside(tonight: Tonight, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index[int]]:
    """Those of the rows that are still stored, and which rows they are."""
    places = places_in(rows["enrolment_key"], tonight.units["enrolment_key"])
    return tonight.units.iloc[places[places >= 0]], rows.index[places >= 0]


def _over_term_by_group(
    tonight: Tonight, ahead: Forecaster, rules: QueueRules
) -> tuple[list[TermBreakdown], list[TermBreakdown]]:
    """By each protected attribute, and by each setting."""
    units, index = _units_beside(tonight, ahead.enrolments)

    def by(name: object, cells: Cells) -> TermBreakdown:
        return reach.breakdown(ahead, str(name), cells.set_axis(index), rules)

    protected, settings = from_columns(tonight, units).protected, _settings_of(tonight, units)
    return [by(*column) for column in protected.items()], [by(*column) for column in settings.items()]


def gather(db: Database, swept: Sweep, decision: Decision | None, rules: QueueRules, today: date) -> Evidence:
    about, whole, threshold, per_week = swept.about, swept.holdout, rules.threshold, rules.per_week
    if whole.empty:
        raise CheckFailed("No learner with a known outcome falls in the holdout, so there is nothing to analyse.")
    judged_on, model = grounds(db, swept, rules.comparison_share), models.get(db, about.model_id)
    rows = judged_on.rows([*GRID, threshold], per_week)
    figures = next(row for row in rows if row.threshold == threshold)

    scorer, night = scorer_of(model), nights.get(db, about.night_id)
    tonight = _with_labels(db, about.question, about.as_of, night.settings, night.last_entry)
    features = Catalogue(about.question, scorer.kinds)
    # Data may have been loaded since the sweep. The breakdowns cover the enrolments that are still stored.
    if not tonight.past["enrolment_key"].isin(whole["enrolment_key"]).any():
        raise BadInput("Other learners have been loaded since the last sweep. Run `threshold sweep` first.")
    past = examples.of_the_past(tonight, tonight.past, scorer.kinds, about.days)
    places = places_in(whole["enrolment_key"], past.rows["enrolment_key"])
    holdout = whole[places >= 0].reset_index(drop=True)
    held = past.take(places[places >= 0])
    holdout["learner_hash"], held.rows["copies"] = held.rows["learner_hash"], holdout["copies"]
    in_words = features.in_words(tonight.load.columns)
    facts = {in_words[str(name)]: cells.to_numpy() for name, cells in features.readable(held.features).items()}
    by_protected = [mistakes.breakdown(holdout, str(by), cells, threshold) for by, cells in held.protected.items()]
    by_setting, over_term_by_group, missed_most = [], [], reach.missed_most(by_protected, figures.recall)
    if tonight.college.dated:
        units, index = _units_beside(tonight, holdout)
        groups = _settings_of(tonight, units.set_axis(index))
        by_setting = [mistakes.breakdown(holdout, by, cells, threshold) for by, cells in groups.items()]
        missed_most = reach.missed_most(by_protected or by_setting, figures.recall)
        if stored := paths.get(db, about):
            by_setting.append(_by_week(stored, tonight, threshold))
    if judged_on.forecaster and figures.over_term:
        protected_over_term, settings_over_term = _over_term_by_group(tonight, judged_on.forecaster, rules)
        over_term_by_group = [*protected_over_term, *settings_over_term]
        if about.question == "course":  # under `return`, nearly all of every group are reached in the end
            missed_most = reach.missed_most(protected_over_term or settings_over_term, figures.over_term.recall)
    teachers = examples.as_they_count(tonight, past.where(~in_holdout(past.rows) & (about.scorer != "given")))
    return Evidence(
        as_of=about.as_of,
        threshold=threshold,
        per_week=per_week,
        comparison_share=rules.comparison_share,
        is_chosen=bool(decision and decision.is_in_force_at(rules)),
        figures=figures,
        rows=rows,
        ranges=what_ranges_cover(whole),
        contact=contact_in(whole),
        outlook=judged_on.forecaster.outlook if judged_on.forecaster else None,
        over_term_by_group=over_term_by_group,
        missed_most=missed_most,
        by_setting=by_setting,
        by_protected=by_protected,
        missed=mistakes.what_the_missed_share(holdout, facts, threshold),
        calibration=mistakes.calibration(holdout),
        rivals=baselines.rivals(teachers, held, holdout["score"].to_numpy(), threshold, in_words),
        model=ModelSummary(model.model_id, model.trained_at, model.facts),
        data=DataSummary(
            dated=tonight.college.dated,
            holdout=len(whole),
            days=sorted(set(about.days)),
            tonight=about.population,
            at_risk_means=tonight.load.at_risk_means,
            return_days=night.settings.return_days,
            columns=loads.columns_of_night(db, about.night_id),
        ),
        decision=decision,
        effect=effect.of_contact(db, replace(tonight, as_of=today)),
    )
