"""Finds columns from which the past says nothing true about tonight. It judges columns, never the model."""

import numpy as np
import pandas as pd

from threshold_core.display import percent
from threshold_core.evaluation.comparison import roc_auc
from threshold_core.tables import Cells, Floats, Ints

GIVES_AWAY = 0.965  # ROC-AUC. Honest columns reach 0.90 in the UCI dropout data, and 0.94 in small samples of it
MOSTLY_EMPTY = 0.5
GROSS_GAP = 0.5  # between the past's distribution and tonight's
CLEAR_GAP = 0.3  # enough, if the scale differs too
GROSS_SCALE = 3
BINS = 20
FOLDS = 5


def _groups(cells: Cells) -> Ints:
    """Values, or bands of them where a number has many, with blank as a value."""
    if cells.dtype.kind == "f" and cells.nunique() > BINS:
        cells = (cells.rank(pct=True) * BINS).round()
    return pd.factorize(cells, use_na_sentinel=False)[0]


def _auc_alone(cells: Cells, labels: Floats) -> float:
    """The better of the column's own order and of each value's share at risk, the latter taken out of fold."""
    group, fold = _groups(cells), np.arange(len(cells)) % FOLDS
    bad, size = np.zeros((2, group.max() + 1, FOLDS))
    np.add.at(bad, (group, fold), labels)
    np.add.at(size, (group, fold), 1)
    others_bad, others = (totals.sum(axis=1, keepdims=True) - totals for totals in (bad, size))
    best = roc_auc(((others_bad + labels.mean()) / (others + 1))[group, fold], labels) or 0.5
    if cells.dtype.kind == "f":
        in_order = roc_auc(cells.fillna(cells.median()).fillna(0).to_numpy(), labels) or 0.5
        best = max(best, in_order, 1 - in_order)
    return best


def gives_outcome_away(past: Cells, labels: Floats) -> str | None:
    auc = _auc_alone(past, labels)
    return f"all but gives the outcome away (alone, ROC-AUC {auc:.2f})" if auc >= GIVES_AWAY else None


def empty_tonight(past: Cells, tonight: Cells) -> str | None:
    """Mostly empty tonight, by more than chance allows for so few learners."""
    was, now = float(past.notna().mean()), float(tonight.notna().mean())
    by_chance = 3 * np.sqrt(was * (1 - was) * (1 / len(past) + 1 / len(tonight)))
    if now < MOSTLY_EMPTY * was and was - now > by_chance and was * len(tonight) >= 3:
        return f"is filled for {percent(was)} of learners whose outcome is known, and for {percent(now)} of tonight's"
    return None


def differs_grossly(past: Cells, tonight: Cells) -> str | None:
    """By the largest gap between the two distributions, less what chance allows."""
    past, tonight = past.dropna(), tonight.dropna()
    if past.nunique() < 2 or tonight.empty:  # the model does not use a column that never varied
        return None
    by_chance = np.sqrt(1 / len(past) + 1 / len(tonight))
    if past.dtype.kind != "f":
        unseen = float((~tonight.isin(past.unique())).mean())
        gross = unseen - by_chance > GROSS_GAP
        return f"has values never seen before for {percent(unseen)} of tonight's learners" if gross else None
    values = np.unique(np.concatenate([past, tonight]))
    before, now = (np.searchsorted(np.sort(cells), values, side="right") / len(cells) for cells in (past, tonight))
    gap = np.abs(before - now).max() - by_chance
    # Totals keep many learners near zero in any window, which hides part of the gap. Their upper ends show it.
    low, high = sorted([past.quantile(0.9), tonight.quantile(0.9)])
    if gap > GROSS_GAP or (gap > CLEAR_GAP and 0 < GROSS_SCALE * low < high):
        return f"is typically {past.median():g} for past learners and {tonight.median():g} for tonight's"
    return None
