"""Whether a model's out-of-fold scores are clearly better than chance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats

DAY_BANDS = 10
CLEARLY = 2.6  # standard errors. Folds share their teachers, so these scores vary more than the formula says
USEFUL = 0.55  # ROC-AUC


@dataclass(frozen=True)
class Skill:
    roc_auc: float
    beats_chance: bool


def skill(rows: pd.DataFrame, scores: Floats) -> Skill:
    """`rows` have `label`, `day` and `learner_hash`.

    Scores are ranked within bands of course days, since fewer are at risk as a term goes on, and knowing that is no
    skill. The standard error counts each learner once, however many rows they have.
    """
    band = np.ceil(DAY_BANDS * rows["day"].fillna(0).rank(pct=True))
    ranks = pd.Series(scores, rows.index).groupby(band)
    place = (ranks.rank() - 0.5) / ranks.transform("size") - 0.5
    surprise = rows["label"] - rows["label"].groupby(band).transform("mean")
    by_learner = (place * surprise).groupby(rows["learner_hash"]).sum()
    pairs, error = (surprise**2).sum(), np.sqrt((by_learner**2).sum())
    roc_auc = 0.5 + float(by_learner.sum() / pairs) if pairs else 0.5
    return Skill(roc_auc, bool(roc_auc >= USEFUL and by_learner.sum() > CLEARLY * error))
