"""The model beside the rules, on the same learners, so that a college can see when to change."""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import roc_auc
from threshold_core.domain.sweep import AtEqualCost, ModelBeside, Sweep
from threshold_core.evaluation.comparison import verdict_on
from threshold_core.evaluation.sweep import sweep


def model_beside(by_rules: pd.DataFrame, by_model: Sweep) -> ModelBeside | None:
    """Nothing unless the holdout has both outcomes."""
    models_scores = by_model.holdout[["enrolment_key", "score"]].drop_duplicates("enrolment_key")
    both = by_rules.merge(models_scores, on="enrolment_key", suffixes=("", "_model"))
    if both["label"].nunique() < 2:
        return None
    rules, model, labels = (both[name].to_numpy() for name in ("score", "score_model", "label"))
    highest_first, rows = np.sort(model)[::-1], []
    for row in sweep(both, np.unique(rules[rules > 0]).tolist()):
        [theirs] = sweep(both.assign(score=model), [highest_first[row.flagged - 1]])
        rows.append(AtEqualCost(rules=row, model=theirs))
    return ModelBeside(
        model_id=by_model.about.model_id,
        roc_auc=roc_auc(model, labels) or 0,
        rules_roc_auc=roc_auc(rules, labels) or 0,
        verdict=verdict_on(model, rules, both),
        rows=rows,
    )
