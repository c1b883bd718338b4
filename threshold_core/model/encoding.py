"""Features to the network's inputs. An encoding is plain JSON, learnt from training rows alone."""

from statistics import NormalDist
from typing import TypedDict

import numpy as np
import pandas as pd

from threshold_core.tables import Floats

KNOTS = 33
SAMPLE = 30_000
MAX_CATEGORIES = 100
MIN_CATEGORY_ROWS = 5


class Input(TypedDict, total=False):
    feature: str
    knots: list[float]  # a number: values, and what they map to; others are interpolated
    scores: list[float]
    blank: bool  # a number: also feed whether it is missing
    categories: list[str | None]  # a category: one input each; any other value sets none


def _number(name: str, values: Floats, linear_share: float, patterns: set[bytes]) -> Input | None:
    missing = np.isnan(values)
    known = np.sort(values[~missing]).astype(np.float64)
    if len(known) < MIN_CATEGORY_ROWS or (known[0] == known[-1] and not missing.any()):
        return None
    knots = np.unique(np.quantile(known, np.linspace(0, 1, KNOTS), method="nearest"))
    ranks = (np.searchsorted(known, knots, "left") + np.searchsorted(known, knots, "right")) / (2 * len(known))
    typical = np.clip(known, *np.quantile(known, [0.002, 0.998]))
    z_scores = np.clip((knots - typical.mean()) / (typical.std() or 1), -5, 5)
    normal_scores = np.array([NormalDist().inv_cdf(rank) for rank in np.clip(ranks, 0.005, 0.995)])
    scores = linear_share * z_scores + (1 - linear_share) * normal_scores
    pattern = np.packbits(missing).tobytes()  # features that go missing together share one input
    blank = bool(missing.any()) and pattern not in patterns
    patterns.add(pattern)
    return {"feature": name, "knots": knots.tolist(), "scores": scores.tolist(), "blank": blank}


def _category(name: str, values: "pd.Series[str]") -> Input | None:
    counts = values.value_counts(dropna=False).sort_index().sort_values(ascending=False, kind="stable")
    common = counts[counts >= MIN_CATEGORY_ROWS].index[:MAX_CATEGORIES]
    if len(counts) < 2 or not len(common):
        return None
    return {"feature": name, "categories": [None if pd.isna(value) else str(value) for value in common]}


def learn_encoding(features: pd.DataFrame) -> list[Input]:
    """Features that never vary are dropped."""
    sample = features.iloc[:: 1 + len(features) // SAMPLE]
    patterns: set[bytes] = set()
    # With many rows ranks serve best. With few, a column's own scale is worth keeping in part.
    linear_share = 0.5 * min(1, 10_000 / len(features))
    inputs = (
        _number(name, sample[name].to_numpy(), linear_share, patterns)
        if sample[name].dtype.kind == "f"
        else _category(name, sample[name])
        for name in sorted(sample.columns)
    )
    return [found for found in inputs if found]


def widths(encoding: list[Input]) -> list[int]:
    return [len(given["categories"]) if "categories" in given else 1 + given["blank"] for given in encoding]


def encode(features: pd.DataFrame, encoding: list[Input]) -> Floats:
    inputs = np.zeros((sum(widths(encoding)), len(features)), np.float32)
    for given, end, width in zip(encoding, np.cumsum(widths(encoding)), widths(encoding), strict=True):
        name, own = given["feature"], inputs[end - width : end]
        cells = features[name] if name in features else pd.Series(np.nan, index=features.index)
        if "categories" in given:
            codes = pd.Index(given["categories"], dtype="str").get_indexer(pd.Index(cells, dtype="str"))
            own[:] = codes == np.arange(width)[:, None]
        else:
            values = cells.to_numpy(np.float64)
            own[0] = np.where(np.isnan(values), 0, np.interp(values, given["knots"], given["scores"]))
            own[1:] = np.isnan(values)
    return inputs.T
