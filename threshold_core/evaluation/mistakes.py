"""Who bears the mistakes at one threshold, on one night."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Cells, Floats
from threshold_core.domain.evidence import Breakdown, Contrast, Group, ScoreBand
from threshold_core.domain.threshold import reaches
from threshold_core.evaluation.counts import copies_of
from threshold_core.evaluation.groups import SMALLEST_GROUP, grouped, may_be_shown
from threshold_core.evaluation.hindsight import share
from threshold_core.evaluation.ranges import by_chance
from threshold_core.evaluation.sweep import sweep


def breakdown(holdout: pd.DataFrame, by: str, cells: Cells, threshold: float) -> Breakdown:
    """Ranges here cover chance in the holdout alone: they are for comparing groups, not for foreseeing a term."""
    shown, hidden = grouped(holdout, cells)
    groups = []
    for name, rows in shown.items():
        [figures] = sweep(rows.assign(course="", term=""), [threshold])
        safe = rows["label"].to_numpy() == 0
        alarms = safe & reaches(rows["score"].to_numpy(), threshold)
        troubled = share(figures.fp, figures.fp + figures.tn), by_chance(alarms, safe, copies_of(rows))
        groups.append(Group(name, rows["learner_hash"].nunique(), len(rows), figures, *troubled))

    def gap(rates: list[float | None]) -> float | None:
        known = [rate for rate in rates if rate is not None]
        return max(known) - min(known) if len(known) > 1 else None

    bounds = [group.figures.recall_range for group in groups if group.figures.recall_range]
    clear = bool(bounds) and max(low for low, _ in bounds) > min(high for _, high in bounds)
    recall_gap = gap([group.figures.recall for group in groups])
    precision_gap = gap([group.figures.precision for group in groups])
    return Breakdown(by, groups, hidden, recall_gap, precision_gap, clear)


def calibration(holdout: pd.DataFrame) -> list[ScoreBand]:
    """In each tenth of the scale, the mean score beside the share that turned out to be at risk."""
    tenths = (holdout["score"] * 10 // 1).clip(upper=9)
    shown = tenths.isin(may_be_shown(holdout["learner_hash"], tenths))
    return [
        ScoreBand(
            size=len(rows),
            mean_score=float(rows["score"].mean()),
            at_risk=float(rows["label"].mean()),
            at_risk_range=by_chance(rows["label"].to_numpy() == 1, np.ones(len(rows), bool), copies_of(rows)),
        )
        for _, rows in holdout[shown].groupby(tenths[shown])
    ]


def what_the_missed_share(
    holdout: pd.DataFrame, facts: Mapping[str, Floats], threshold: float, most: int = 5
) -> list[Contrast]:
    """The facts whose averages set the missed furthest apart from the at-risk learners who were flagged."""
    at_risk, flagged = holdout["label"].to_numpy() == 1, reaches(holdout["score"].to_numpy(), threshold)
    who = {"missed": at_risk & ~flagged, "flagged": at_risk & flagged, "not_at_risk": ~at_risk}
    found = []
    for fact, values in facts.items():
        known = {name: rows & ~np.isnan(values) for name, rows in who.items()}
        fewest = min(holdout["learner_hash"][rows].nunique() for rows in known.values())
        spread = np.nanstd(values) if fewest >= SMALLEST_GROUP else 0
        if spread:
            means = {name: float(values[rows].mean()) for name, rows in known.items()}
            found.append((-abs(means["missed"] - means["flagged"]) / spread, fact, means))
    return [Contrast(fact, **means) for _, fact, means in sorted(found)[:most]]
