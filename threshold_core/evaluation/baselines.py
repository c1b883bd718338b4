"""Simpler ways to pick learners, which the model has to beat to be worth having."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Cells, Floats, roc_auc
from threshold_core.domain.evidence import Rival
from threshold_core.domain.examples import Examples
from threshold_core.evaluation.comparison import verdict_on
from threshold_core.evaluation.sweep import sweep
from threshold_core.scorers.model import regression
from threshold_core.scorers.model.encoding import encode, learn_encoding

TRAINING_ROWS = 20_000


def _rule(cells: Cells, labels: pd.Series[float]) -> Callable[[Cells], Floats]:
    """Ranks by one feature: a number in its better direction, a category by its share at risk."""
    if cells.dtype.kind != "f":
        rates = (labels.groupby(cells).sum() + labels.mean()) / (cells.value_counts() + 1)
        return lambda new: new.map(rates).astype(float).fillna(labels.mean()).to_numpy()
    middle = cells.median() if cells.notna().any() else 0
    sign = 1 if (roc_auc(cells.fillna(middle).to_numpy(), labels.to_numpy()) or 0.5) >= 0.5 else -1
    return lambda new: sign * new.fillna(middle).to_numpy()


def _regression(past: Examples, holdout: Examples) -> Floats:
    """On the inputs that the model would have."""
    encoding = learn_encoding(past)
    if not encoding:
        return np.zeros(len(holdout))
    weights = regression.fit(encode(past.features, encoding), past.rows["label"].to_numpy(), penalty=1)
    return np.asarray(encode(holdout.features, encoding) @ weights[:-1])


def rivals(
    past: Examples, holdout: Examples, scores: Floats, threshold: float, in_words: dict[str, str]
) -> list[Rival]:
    """The model first. The others learn from `past`, which shares no learner with the holdout."""
    past = past.where(np.arange(len(past)) % (1 + len(past) // TRAINING_ROWS) == 0)
    taught, labels = past.rows["label"], holdout.rows["label"].to_numpy()
    if len(set(labels)) < 2 or taught.nunique() < 2:
        return []
    rules = {str(name): _rule(cells, taught) for name, cells in past.features.items()}
    fits = {name: roc_auc(rule(past.features[name]), taught.to_numpy()) or 0 for name, rule in rules.items()}
    best = max(fits, key=fits.__getitem__)
    others = {
        "Flagging everyone": np.ones(len(labels)),
        f"One feature: {in_words[best]}": rules[best](holdout.features[best]),
        "Logistic regression": _regression(past, holdout),
    }
    rows = holdout.rows.assign(course="", term="")
    [own] = sweep(rows.assign(score=scores), [threshold])
    found = [Rival("This model", roc_auc(scores, labels), own, "")]
    for name, theirs in others.items():
        ranks = pd.Series(theirs).rank(method="min", pct=True).to_numpy()
        cuts, sizes = np.unique(ranks, return_counts=True)
        cut = float(cuts[np.abs(sizes[::-1].cumsum()[::-1] - own.flagged).argmin()])
        verdict = verdict_on(scores, theirs, rows)
        found.append(Rival(name, roc_auc(theirs, labels), sweep(rows.assign(score=ranks), [cut])[0], verdict))
    return found
