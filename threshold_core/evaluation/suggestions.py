"""Thresholds that answer a person's question. None is offered unasked."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.display import count, percent
from threshold_core.domain.errors import BadInput
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import Suggestion, SweepRow, Targets
from threshold_core.domain.tables import term_in_brief
from threshold_core.domain.term import Forecast
from threshold_core.domain.threshold import reaches
from threshold_core.evaluation.counts import counts, flagged
from threshold_core.evaluation.ranges import ranges

CANDIDATES = 2_000
NO_FORECAST = "a forecast needs dated tables, and finished course runs with learners in the holdout"
TOO_LATE = (
    "it is too late in the term for that, and any threshold reaches nearly all in the end. "
    "Choose by what a whole term gave: `threshold backtest --per-week` shows it"
)
ONE_OUTCOME = "the holdout needs learners of both outcomes"


def _tidy(cut: float, scores: Floats) -> float:
    """The threshold with the fewest digits that flags the same scores as `cut`."""
    below = scores[~reaches(scores, cut)].max(initial=-1)
    rounded = (math.floor(cut * 10**places) / 10**places for places in range(2, 16))
    return next((threshold for threshold in rounded if below < threshold <= cut), float(cut))


def for_recall(holdout: pd.DataFrame, target: float) -> Suggestion:
    """The highest threshold whose whole range for recall reaches the target."""
    if not 0 < target <= 1:
        raise BadInput(f"A recall target is above 0 and at most 1, as in 0.8, and {target} is not.")
    question = f"Recall of {100 * target:g}%"
    if holdout["label"].nunique() < 2:
        return Suggestion(question, None, ONE_OUTCOME)
    at_risk = holdout["score"][holdout["label"] == 1].to_numpy()
    cuts = np.unique(np.quantile(at_risk, np.linspace(0, 1, CANDIDATES), method="lower"))
    enough = np.logical_and.accumulate(ranges(holdout, cuts).recall[:, 0] >= target)
    if not enough.any():
        shown = count(len(at_risk), "at-risk enrolment")
        return Suggestion(question, None, f"it cannot be reached with 95% confidence on a holdout of {shown}")
    threshold = _tidy(cuts[enough][-1], holdout["score"].to_numpy())
    shown = percent(float(reaches(at_risk, threshold).mean()))
    return Suggestion(question, threshold, f"meets it with 95% confidence; the holdout shows {shown}")


def for_capacity(scores: Floats, capacity: int, among: str) -> Suggestion:
    """The lowest threshold that flags no more than the capacity. A tie is never split."""
    if capacity < 1:
        raise BadInput(f"A capacity is a number of flags, at least 1, and {capacity} is not.")
    question = f"At most {count(capacity, 'flag')}"
    if not len(scores):
        return Suggestion(question, None, f"there are no scores {among}")
    cuts = np.unique(scores)
    sizes = flagged(scores, cuts)
    if sizes[-1] > capacity:
        return Suggestion(question, None, f"{sizes[-1]:,} enrolments share the highest score {among}")
    place = np.argmax(sizes <= capacity)
    return Suggestion(question, _tidy(float(cuts[place]), scores), f"flags {sizes[place]:,} {among}")


def for_cost(holdout: pd.DataFrame, ratio: float) -> Suggestion:
    """The threshold with the least cost on the holdout; of equals, the one that troubles fewest learners."""
    if not 0 < ratio < math.inf:
        raise BadInput(f"A cost ratio is a number above 0, and {ratio} is not.")
    question = f"A miss costs {ratio:g} false alarms"
    if holdout["label"].nunique() < 2:
        return Suggestion(question, None, ONE_OUTCOME)
    scores = holdout["score"].to_numpy()
    cuts = np.unique(np.append(scores, 1.0))[::-1]
    found = counts(holdout, cuts)
    best = np.argmin(ratio * (found.at_risk - found.tp) + found.fp)
    missed, alarms = found.at_risk - found.tp[best], count(int(found.fp[best]), "false alarm")
    answer = f"costs least on the holdout: {missed:,} missed, {alarms}"
    return Suggestion(question, _tidy(cuts[best], scores), answer)


def for_pace(rows: Sequence[SweepRow], per_week: int, asked: QuestionName) -> Suggestion:
    """The row that reaches the most at-risk learners in time; then the most at all; then the highest threshold."""
    question = f"Most reached in time at {per_week:,} a week"
    forecasts = {row.threshold: row.over_term for row in rows if row.over_term and row.over_term.recall}
    if not forecasts:
        why = "the forecast reaches nobody who is at risk" if rows[0].over_term else NO_FORECAST
        return Suggestion(question, None, why, "term")
    best = max(forecasts, key=lambda cut: (forecasts[cut].in_time, forecasts[cut].recall, cut))
    if not forecasts[best].in_time and asked == "return":
        return Suggestion(question, None, TOO_LATE, "term")
    if not forecasts[best].in_time:
        question = f"Nobody can be reached in time. Most reached at {per_week:,} a week"
    return Suggestion(question, best, f"gives, over the term, {term_in_brief(forecasts[best])}", "term")


def beside_the_term(found: Suggestion, ahead: Forecast | None) -> Suggestion:
    """An answer for one night, said to be so. Night after night the same threshold flags far more."""
    more = f". Over the term it gives {term_in_brief(ahead)}" if ahead else ""
    return replace(found, question=f"{found.question}, judged on tonight alone", answer=found.answer + more)


def suggest(holdout: pd.DataFrame, tonight: Floats | None, targets: Targets) -> list[Suggestion]:
    """An answer to each question that was asked about one night."""
    found = []
    if targets.recall is not None:
        found.append(for_recall(holdout, targets.recall))
    if targets.capacity is not None:
        scores, among = (holdout["score"].to_numpy(), "in the file") if tonight is None else (tonight, "tonight")
        found.append(for_capacity(scores, targets.capacity, among))
    if targets.cost_ratio is not None:
        found.append(for_cost(holdout, targets.cost_ratio))
    return found
