"""Names for arrays and columns, and arithmetic on them that several parts share."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type Floats = NDArray[np.floating]
type Ints = NDArray[np.integer]
type Bools = NDArray[np.bool_]
type Cells = pd.Series[Any]  # a column of numbers or of categories
type Texts = pd.Series[str]
type Mask = pd.Series[bool]


def ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def roc_auc(scores: Floats, labels: Floats) -> float | None:
    """None unless both outcomes are there. scikit-learn's gives the same, and takes a second to import."""
    at_risk, others = np.sort(scores[labels == 1]), np.sort(scores[labels == 0])
    if not len(at_risk) or not len(others):
        return None
    below, up_to = np.searchsorted(others, at_risk, "left"), np.searchsorted(others, at_risk, "right")
    return float((below + up_to).mean() / 2 / len(others))


def places_in(keys: pd.Series[int] | Ints, among: pd.Series[int] | pd.Index[int] | Ints) -> Ints:
    """Where each key stands among some distinct keys, or -1."""
    return np.asarray(pd.Index(among).get_indexer(pd.Index(keys)))


def matching_pairs(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """The places of every pair of equal values, in the order of `left`. `right` is sorted."""
    first, last = np.searchsorted(right, left, side="left"), np.searchsorted(right, left, side="right")
    left_place = np.repeat(np.arange(len(left)), last - first)
    shift = last - np.cumsum(last - first)
    return left_place, np.arange(len(left_place)) + shift[left_place]
