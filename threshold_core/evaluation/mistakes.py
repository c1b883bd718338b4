"""Who bears the mistakes at one threshold."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Cells, Floats
from threshold_core.domain.evidence import Breakdown, Contrast, Group, ScoreBand
from threshold_core.domain.sweep import Range
from threshold_core.domain.threshold import reaches
from threshold_core.evaluation.hindsight import share
from threshold_core.evaluation.ranges import wilson
from threshold_core.evaluation.sweep import pair, sweep

SMALLEST_GROUP = 10  # learners, who are told apart by their `learner_hash`
MOST_VALUES = 12  # a number with more is put in bands


def _rate_range(part: float, whole: float) -> Range | None:
    return pair(wilson(np.array(part / whole), np.array(float(whole)))) if whole else None


def _named(cells: Cells) -> Cells:
    """Group names, as an ordered category."""
    if cells.dtype.kind == "f":
        band = pd.qcut(cells, 4, labels=False, duplicates="drop") if cells.nunique() > MOST_VALUES else cells
        low, high = (cells.groupby(band).transform(end) for end in ("min", "max"))
        names = low.map("{:g}".format).where(low == high, low.map("{:g}".format) + " to " + high.map("{:g}".format))
        names = names.where(cells.notna())
        order = list(names[cells.sort_values().index].dropna().unique())
    else:
        names = cells.where(cells != cells.str.lower(), cells.str.title())  # categories are stored in lower case
        order = sorted(names.dropna().unique())
    return names.fillna("(not given)").astype(pd.CategoricalDtype(pd.Index([*order, "(not given)"]).unique()))


def _shown(learners: Cells, names: Cells) -> list[object]:
    """The groups that may be shown. The totals give away the rest together, so the rest must not be a small group."""
    sizes = learners.groupby(names, observed=True).nunique().sort_values(kind="stable")
    shown = list(sizes.index[sizes >= SMALLEST_GROUP])
    while shown and 0 < learners[~names.isin(shown)].nunique() < SMALLEST_GROUP:
        shown.pop(0)
    return shown


def breakdown(holdout: pd.DataFrame, by: str, cells: Cells, threshold: float) -> Breakdown:
    """Ranges here cover chance in the holdout alone: they are for comparing groups, not for foreseeing a term."""
    names = _named(cells)
    shown = names.isin(_shown(holdout["learner_hash"], names))
    groups, hidden = [], names[~shown].nunique()
    for name, rows in holdout[shown].assign(course="", term="").groupby(names[shown], observed=True):
        [figures] = sweep(rows, [threshold])
        safe = figures.fp + figures.tn
        troubled = share(figures.fp, safe), _rate_range(figures.fp, safe)
        groups.append(Group(str(name), rows["learner_hash"].nunique(), len(rows), figures, *troubled))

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
    shown = tenths.isin(_shown(holdout["learner_hash"], tenths))
    return [
        ScoreBand(
            size=len(rows),
            mean_score=float(rows["score"].mean()),
            at_risk=float(rows["label"].mean()),
            at_risk_range=_rate_range(rows["label"].sum(), len(rows)),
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
