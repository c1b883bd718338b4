"""Exact counts at any thresholds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints


def flagged(scores: Floats, thresholds: Floats) -> Ints:
    """How many scores each threshold flags. It equals a sum of `reaches`, from one sort for all thresholds."""
    return len(scores) - np.searchsorted(np.sort(scores), thresholds, side="left")


def copies_of(holdout: pd.DataFrame) -> Floats:
    """For each row, how many there are of its enrolment. Their mean is by how much chance is greater than it seems."""
    return holdout.reindex(columns=["copies"])["copies"].fillna(1).to_numpy(float)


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
