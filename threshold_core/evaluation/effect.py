"""What the comparison group shows: the difference by assignment, and from that the effect on those who were reached."""

import math

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.effect import Detectable, Effect, EffectRow, Estimate
from threshold_core.domain.question import QuestionName
from threshold_core.domain.term import Range
from threshold_core.evaluation.ranges import Z

POWER = Z + 0.84  # standard errors, for a true effect to show four times in five
LARGE_EFFECT = 10  # learners kept for each hundred offered. Three terms that could miss this teach nothing
EFFECTS_TRIED = np.linspace(-1, 1, 2001)

NO_GROUP = (
    "No estimate, because there was no comparison group. Those who are flagged and contacted differ from the rest, "
    "so their outcomes alone cannot show what contact did."
)
NOT_FINISHED = "No estimate yet, because the term has not ended or most of its outcomes have not arrived."
NONE_FINISHED = "No estimate yet, because no term with a comparison group has ended and has its outcomes."
NOBODY = "No estimate, because nobody has reached the queue yet. One will need a comparison group."
ONE_GROUP = "No estimate, because the draw left one of the two groups empty."


def _weights(group: pd.DataFrame) -> Floats:
    """By how unlikely each learner was to be in their group, so that terms with different shares can be pooled."""
    weights = 1 / np.where(group["in_comparison"], group["share"], 1 - group["share"])
    return np.asarray(weights / weights.sum())


def _mean(group: pd.DataFrame, column: str) -> float:
    return round(float(_weights(group) @ group[column].to_numpy(float)), 12)


def _without_the_effect(group: pd.DataFrame, effects: Floats) -> tuple[Floats, Floats]:
    """The share who would have ended at risk if being reached has each of these effects, and its variance.

    One learner of each outcome is added, which keeps a small group's range honest (Agresti and Caffo, 2000).
    """
    weights = _weights(group)
    size = 1 / (weights**2).sum()
    weights = np.append(weights * size, [1, 1])
    at_risk = np.append(group["at_risk"], [0, 1])
    reached = np.append(group["was_reached"], [_mean(group, "was_reached")] * 2)
    spread = np.cov(at_risk, reached, aweights=weights, ddof=0)
    means = np.average(at_risk, weights=weights) - effects * np.average(reached, weights=weights)
    return means, (spread[0, 0] - 2 * effects * spread[0, 1] + effects**2 * spread[1, 1]) / (size + 2)


def _gaps(offered: pd.DataFrame, comparison: pd.DataFrame, effects: Floats) -> tuple[Floats, Floats]:
    """What is left of the difference once each effect is taken out, and the half-width of its range."""
    (ours, our_variance), (theirs, their_variance) = (_without_the_effect(it, effects) for it in (offered, comparison))
    return ours - theirs, Z * np.sqrt(our_variance + their_variance)


def _if_reached(
    offered: pd.DataFrame, comparison: pd.DataFrame, difference: float
) -> tuple[float | None, Range | None]:
    """Its range is of the effects that would explain the difference (Anderson and Rubin, 1949)."""
    more_reached = _mean(offered, "was_reached") - _mean(comparison, "was_reached")
    gaps, margins = _gaps(offered, comparison, EFFECTS_TRIED)
    possible = EFFECTS_TRIED[np.abs(gaps) <= margins]
    if abs(difference) > more_reached or more_reached <= 0 or not len(possible):
        return None, None
    effect = difference / more_reached
    return effect, (min(float(possible[0]), effect), max(float(possible[-1]), effect))


def estimate(offered: pd.DataFrame, comparison: pd.DataFrame) -> Estimate:
    if offered.empty or comparison.empty:
        return Estimate()
    at_risk_offered, at_risk_comparison = _mean(offered, "at_risk"), _mean(comparison, "at_risk")
    difference = at_risk_offered - at_risk_comparison
    [gap], [margin] = _gaps(offered, comparison, np.zeros(1))
    low, high = max(-1.0, min(float(gap - margin), difference)), min(1.0, max(float(gap + margin), difference))
    return Estimate(
        at_risk_offered,
        at_risk_comparison,
        difference,
        (low, high),
        0 - 100 * difference,
        (0 - 100 * high, 0 - 100 * low),
        *_if_reached(offered, comparison, difference),
    )


def _verdict(found: Estimate) -> str:
    if not found.difference_range:
        return ONE_GROUP
    low, high = found.difference_range
    if high < 0:
        return "The offer of contact helped."
    return "The offer of contact did harm." if low > 0 else "No clear effect."


def _groups(learners: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    return learners[~learners["in_comparison"]], learners[learners["in_comparison"]]


def _row(learners: pd.DataFrame, term: str | None, question: QuestionName, why_not: str | None = None) -> EffectRow:
    counted = learners if why_not else learners.dropna(subset="at_risk")
    offered, comparison = _groups(counted)
    found = Estimate() if why_not else estimate(offered, comparison)
    unknown = learners.drop(counted.index)
    as_leavers = learners.fillna({"at_risk": 1})
    if_they_left = estimate(*_groups(as_leavers)).kept_per_100 if len(unknown) else None
    return EffectRow(
        term=term,
        offered=len(offered),
        comparison=len(comparison),
        reviewed=int(offered["was_reviewed"].sum()),
        reached=int(offered["was_reached"].sum()),
        reached_in_comparison=int(comparison["was_reached"].sum()),
        outcome_unknown=len(unknown),
        outcome_unknown_in_comparison=int(unknown["in_comparison"].sum()),
        kept_per_100_if_they_left=if_they_left,
        estimate=found,
        verdict=why_not or _verdict(found),
        question=question,
    )


def effect(learners: pd.DataFrame, question: QuestionName) -> Effect:
    """`learners` has a row for each learner and `term` whose turn for the queue came, in the order of the terms.

    Its columns are the `share` at which they were drawn, if they were; `in_comparison`, `was_reviewed` and
    `was_reached`; whether their term `is_finished`; and `at_risk`, if that is known.
    """
    learners, rows, other_terms, finished = learners.reset_index(drop=True), [], [], []
    for term, theirs in learners.groupby("term", sort=False):
        drawn = theirs.dropna(subset="share")
        if drawn.empty:
            other_terms.append(_row(theirs, str(term), question, NO_GROUP))
        done = drawn["is_finished"]
        if done.any():
            finished.append(drawn[done])
            rows.append(_row(drawn[done], str(term), question))
        if not done.all():
            other_terms.append(_row(drawn[~done], str(term), question, NOT_FINISHED))
    if finished:
        return Effect([*rows, _row(pd.concat(finished), None, question)], other_terms)
    why_not = NONE_FINISHED if learners["share"].notna().any() else NO_GROUP
    return Effect([_row(learners, None, question, why_not)], other_terms)


def nobody_yet(question: QuestionName) -> Effect:
    return Effect([EffectRow(None, 0, 0, 0, 0, 0, 0, 0, None, Estimate(), NOBODY, question)], [])


def detectable(learners: float, at_risk: float | None, comparison_share: float) -> Detectable:
    """For so many drawn in each term, of whom that share would end at risk. Unknown, it is taken at its worst."""
    at_risk = 0.5 if at_risk is None else min(max(at_risk, 0.05), 0.95)

    def smallest(terms: int) -> float | None:
        balance = terms * learners * comparison_share * (1 - comparison_share)
        # An effect brings a high risk nearer to a half, where outcomes vary most.
        chance = at_risk * (1 - at_risk) if at_risk < 0.5 else 0.25
        least = POWER * math.sqrt(chance / balance) if balance else math.inf
        return 100 * least if least <= at_risk else None

    three_terms = smallest(3)
    is_too_small = three_terms is None or three_terms > LARGE_EFFECT
    return Detectable(comparison_share, round(learners), smallest(1), three_terms, is_too_small)
