"""Who bears the mistakes at one threshold."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from threshold_core.evaluation.ranges import wilson
from threshold_core.evaluation.sweep import SweepRow, pair, sweep
from threshold_core.tables import Cells, Floats

SMALLEST_GROUP = 10
MOST_VALUES = 12  # a number with more is put in bands


@dataclass(frozen=True)
class Group:
    name: str
    size: int
    figures: SweepRow
    troubled: float | None  # of those not at risk, the share flagged
    troubled_range: tuple[float, float] | None


@dataclass(frozen=True)
class Breakdown:
    by: str
    groups: list[Group]
    hidden: int  # groups too small to show
    recall_gap: float | None  # between the highest and lowest group
    precision_gap: float | None
    gap_is_clear: bool  # two groups' ranges for recall do not overlap


def _rate_range(part: float, whole: float) -> tuple[float, float] | None:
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


def breakdown(holdout: pd.DataFrame, by: str, cells: Cells, threshold: float) -> Breakdown:
    """Ranges here cover chance in the holdout alone: they are for comparing groups, not for foreseeing a term."""
    groups, hidden = [], 0
    for name, rows in holdout.assign(course="", term="").groupby(_named(cells), observed=True):
        if len(rows) < SMALLEST_GROUP:
            hidden += 1
            continue
        [figures] = sweep(rows, [threshold])
        safe = figures.fp + figures.tn
        groups.append(
            Group(str(name), len(rows), figures, figures.fp / safe if safe else None, _rate_range(figures.fp, safe))
        )

    def gap(rates: list[float | None]) -> float | None:
        known = [rate for rate in rates if rate is not None]
        return max(known) - min(known) if len(known) > 1 else None

    bounds = [group.figures.recall_range for group in groups if group.figures.recall_range]
    clear = bool(bounds) and max(low for low, _ in bounds) > min(high for _, high in bounds)
    recall_gap, precision_gap = (gap([getattr(g.figures, rate) for g in groups]) for rate in ("recall", "precision"))
    return Breakdown(by, groups, hidden, recall_gap, precision_gap, clear)


def calibration(holdout: pd.DataFrame) -> list[dict[str, Any]]:
    """In each tenth of the scale, the mean score beside the share that turned out to be at risk."""
    bands = holdout.groupby(np.minimum(np.floor(holdout["score"] * 10), 9))
    return [
        {
            "size": len(rows),
            "mean_score": float(rows["score"].mean()),
            "at_risk": float(rows["label"].mean()),
            "at_risk_range": _rate_range(rows["label"].sum(), len(rows)),
        }
        for _, rows in bands
        if len(rows) >= SMALLEST_GROUP
    ]


def what_the_missed_share(
    holdout: pd.DataFrame, facts: Mapping[str, Floats], threshold: float, most: int = 5
) -> list[dict[str, Any]]:
    """The facts whose averages set the missed furthest apart from the at-risk learners who were flagged."""
    at_risk, flagged = holdout["label"].to_numpy() == 1, holdout["score"].to_numpy() >= threshold
    who = {"missed": at_risk & ~flagged, "flagged": at_risk & flagged, "not_at_risk": ~at_risk}
    found = []
    for fact, values in facts.items():
        known = {name: values[rows & ~np.isnan(values)] for name, rows in who.items()}
        if min(map(len, known.values())) >= SMALLEST_GROUP and (spread := np.nanstd(values)):
            means = {name: float(cells.mean()) for name, cells in known.items()}
            found.append((-abs(means["missed"] - means["flagged"]) / spread, fact, means))
    return [{"fact": fact, **means} for _, fact, means in sorted(found)[:most]]
