"""Features to the network's inputs. An encoding is learnt from training rows alone."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.examples import Examples
from threshold_core.domain.model import CategoryInput, Input, NumberInput
from threshold_core.features.catalogue import SUBJECT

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


def _category(name: str, values: "pd.Series[str]") -> Input | None:
    counts = values.value_counts(dropna=False).sort_index().sort_values(ascending=False, kind="stable")
    common = counts[counts >= MIN_CATEGORY_ROWS].index[:MAX_CATEGORIES]
    if len(counts) < 2 or not len(common):
        return None
    return CategoryInput(name, [None if pd.isna(value) else str(value) for value in common])


def _subject(examples: Examples) -> Input | None:
    subjects = examples.features[SUBJECT]
    learners = examples.rows["learner_hash"].groupby(subjects).nunique().sort_values(ascending=False, kind="stable")
    known = learners.index[learners >= MIN_SUBJECT_LEARNERS][:MAX_CATEGORIES]
    return CategoryInput(SUBJECT, known.tolist()) if len(known) and len(learners) > 1 else None


def learn_encoding(examples: Examples) -> list[Input]:
    """Features that never vary are dropped."""
    features = examples.features
    sample = features.iloc[:: 1 + len(features) // SAMPLE]
    patterns: set[bytes] = set()
    # With many rows ranks serve best. With few, a column's own scale is worth keeping in part.
    linear_share = 0.5 * min(1, 10_000 / len(features))

    def input_for(name: str) -> Input | None:
        if name == SUBJECT:
            return _subject(examples)
        if sample[name].dtype.kind == "f":
            return _number(name, sample[name].to_numpy(), linear_share, patterns)
        return _category(name, sample[name])

    return [found for found in map(input_for, sorted(sample.columns)) if found]


def encode(features: pd.DataFrame, encoding: list[Input]) -> Floats:
    ends = np.cumsum([given.width for given in encoding])
    inputs = np.zeros((ends[-1], len(features)), np.float32)
    for given, own in zip(encoding, np.split(inputs, ends[:-1]), strict=True):
        cells = features[given.feature] if given.feature in features else pd.Series(np.nan, index=features.index)
        if isinstance(given, CategoryInput):
            codes = pd.Index(given.categories, dtype="str").get_indexer(pd.Index(cells, dtype="str"))
            own[:] = codes == np.arange(given.width)[:, None]
        else:
            values = cells.to_numpy(np.float64)
            own[0] = np.where(np.isnan(values), 0, np.interp(values, given.knots, given.scores))
            own[1:] = np.isnan(values)
    return inputs.T
