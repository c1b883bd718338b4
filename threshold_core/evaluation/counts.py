"""Exact counts at any thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.errors import BadInput
from threshold_core.tables import Floats, Ints


def checked(thresholds: Sequence[float]) -> Floats:
    for threshold in thresholds:
        if not 0 <= threshold <= 1:
            raise BadInput(f"A threshold is a number from 0 to 1, and {threshold} is not.")
    return np.unique(np.array(thresholds, np.float64))


def flagged(scores: Floats, thresholds: Floats) -> Ints:
    """How many scores each threshold flags. This is the one comparison: `score >= threshold`."""
    return len(scores) - np.searchsorted(np.sort(scores), thresholds, side="left")


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


@dataclass(frozen=True)
class Counts:
    """`tp` and `fp` have one entry per threshold."""

    tp: Ints
    fp: Ints
    at_risk: int
    not_at_risk: int


def counts(holdout: pd.DataFrame, thresholds: Floats) -> Counts:
    scores, at_risk = holdout["score"].to_numpy(np.float64), holdout["label"].to_numpy() == 1
    hits, alarms = flagged(scores[at_risk], thresholds), flagged(scores[~at_risk], thresholds)
    return Counts(hits, alarms, int(at_risk.sum()), int((~at_risk).sum()))
