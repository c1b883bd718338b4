"""Compares scores on one holdout."""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.evaluation.counts import copies_of

MATERIAL = 0.05  # of the Brier score


def materially_worse(new: pd.DataFrame, earlier: pd.DataFrame) -> bool:
    """By Brier score, which suffers from poor calibration too, since that changes what a threshold means.

    The gap must be large enough to matter, and more than two standard errors.
    """
    new_loss, earlier_loss = (((holdout["score"] - holdout["label"]) ** 2).to_numpy() for holdout in (new, earlier))
    gaps = new_loss - earlier_loss
    if len(gaps) < 2:
        return False
    error = gaps.std() * np.sqrt(copies_of(new).mean() / len(gaps))
    return bool(gaps.mean() > max(MATERIAL * earlier_loss.mean(), 2 * error))


def verdict_on(ours: Floats, theirs: Floats, holdout: pd.DataFrame) -> str:
    gap, error = auc_gap(ours, theirs, holdout["label"].to_numpy())
    error *= float(np.sqrt(copies_of(holdout).mean()))
    return "beats it" if gap > 1.96 * error else "does not clearly beat it" if gap > 0 else "does not beat it"


def auc_gap(ours: Floats, theirs: Floats, labels: Floats) -> tuple[float, float]:
    """The difference in ROC-AUC on the same learners, and its standard error by DeLong's method."""
    at_risk = labels == 1

    def placements(scores: Floats, group: Bools) -> Floats:
        below = pd.Series(scores).rank().to_numpy()[group] - pd.Series(scores[group]).rank().to_numpy()
        return np.asarray(below / (~group).sum())

    gaps = [placements(ours, group) - placements(theirs, group) for group in (at_risk, ~at_risk)]
    return float(gaps[0].mean()), float(np.sqrt(sum(gap.var(ddof=min(1, len(gap) - 1)) / len(gap) for gap in gaps)))
