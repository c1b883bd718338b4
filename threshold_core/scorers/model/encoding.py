"""Features to the network's inputs. An encoding is learnt from training rows alone."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Cells, Floats, Ints
from threshold_core.domain.examples import Examples
from threshold_core.domain.model import CategoryInput, Input, NumberInput
from threshold_core.features.catalogue import PROGRAMME, SUBJECT

KNOTS = 33
SAMPLE = 30_000
MAX_CATEGORIES = 100
MIN_CATEGORY_ROWS = 5
MIN_SUBJECT_LEARNERS = 60  # with fewer, the model would learn one class's luck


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
    return NumberInput(name, knots.tolist(), scores.tolist(), blank)


def _category(name: str, values: pd.Series[str]) -> Input | None:
    counts = values.value_counts(dropna=False).sort_index().sort_values(ascending=False, kind="stable")
    common = counts[counts >= MIN_CATEGORY_ROWS].index[:MAX_CATEGORIES]
    if len(counts) < 2 or not len(common):
        return None
    return CategoryInput(name, [None if pd.isna(value) else str(value) for value in common])


def _class_of_learners(name: str, examples: Examples) -> Input | None:
    subjects = examples.features[name]
    learners = examples.rows["learner_hash"].groupby(subjects).nunique().sort_values(ascending=False, kind="stable")
    known = learners.index[learners >= MIN_SUBJECT_LEARNERS][:MAX_CATEGORIES]
    return CategoryInput(name, known.tolist()) if len(known) and len(learners) > 1 else None


def learn_encoding(examples: Examples) -> list[Input]:
    """Features that never vary are dropped."""
    features = examples.features
    sample = features.iloc[:: 1 + len(features) // SAMPLE]
    patterns: set[bytes] = set()
    # With many rows ranks serve best. With few, a column's own scale is worth keeping in part.
    linear_share = 0.5 * min(1, 10_000 / len(features))

    def input_for(name: str) -> Input | None:
        if name in (SUBJECT, PROGRAMME):
            return _class_of_learners(name, examples)
        if sample[name].dtype.kind == "f":
            return _number(name, sample[name].to_numpy(), linear_share, patterns)
        return _category(name, sample[name])

    return [found for found in map(input_for, sorted(sample.columns)) if found]


def interpolated(values: Floats, knots: Floats, scores: Floats) -> Floats:
    """As `np.interp`, which takes three times as long to search a few knots as this does to compare with them all."""
    has_passed = values >= knots[1:, None].astype(values.dtype)
    knot_below = has_passed.view(np.uint8).sum(axis=0, dtype=np.uint8).astype(np.intp)
    slopes = np.append(np.diff(scores) / np.diff(knots), 0)
    found = values.astype(np.float64).clip(knots[0], knots[-1])
    found -= knots.take(knot_below)
    found *= slopes.take(knot_below)
    found += scores.take(knot_below)
    return np.asarray(found)


def _places_among(categories: list[str | None], cells: Cells) -> Ints:
    """Or -1."""
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return np.asarray(pd.Index(categories, dtype="str").get_indexer(pd.Index(distinct, dtype="str"))[codes])


def can_be_negative(encoding: list[Input]) -> Bools:
    """For each column that `encode` gives. The others are 0 or 1."""
    return np.array(
        [isinstance(given, NumberInput) and not column for given in encoding for column in range(given.width)]
    )


def encode(features: pd.DataFrame, encoding: list[Input]) -> Floats:
    ends = np.cumsum([given.width for given in encoding])
    inputs = np.empty((ends[-1], len(features)), np.float32)
    for given, own in zip(encoding, np.split(inputs, ends[:-1]), strict=True):
        cells = features[given.feature] if given.feature in features else pd.Series(np.nan, index=features.index)
        if isinstance(given, CategoryInput):
            own[:] = _places_among(given.categories, cells) == np.arange(given.width)[:, None]
        else:
            values = cells.to_numpy(np.float32 if cells.dtype == np.float32 else np.float64)
            missing = np.isnan(values)
            own[0] = interpolated(values, np.array(given.knots), np.array(given.scores))
            np.copyto(own[0], 0, where=missing)
            own[1:] = missing
    return inputs.T
