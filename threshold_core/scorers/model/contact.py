"""Allows for contact that had no comparison group, as far as the terms without any can show it.

Such terms still teach: contact barely changes who ranks above whom, and leaving out those who were reached would take
away the learners who worried reviewers most. What it lowers is the level of the scores, so that is set on other terms.
"""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.scorers.model.regression import sigmoid

BARELY_TOUCHED = 0.02  # of a term's rows
FEWEST_LEARNERS = 200
MOST_LIFT = 3.0


def _lift_to(share: float, log_odds: Floats) -> float:
    from scipy.optimize import brentq

    def shortfall(lift: float) -> float:
        return float(share - sigmoid(log_odds + lift).mean())

    if shortfall(0) <= 0:
        return 0.0
    return MOST_LIFT if shortfall(MOST_LIFT) >= 0 else float(brentq(shortfall, 0, MOST_LIFT))


def lift(rows: pd.DataFrame, log_odds: Floats) -> float:
    """What to add to calibrated log-odds. It is never more than contact could explain, and never negative."""
    if "was_reached" not in rows or not rows["was_reached"].any():
        return 0.0
    is_untouched = (rows["was_reached"].groupby(rows["term"]).transform("mean") < BARELY_TOUCHED).to_numpy()
    if is_untouched.all() or rows["learner_hash"][is_untouched].nunique() < FEWEST_LEARNERS:
        return 0.0
    as_without_contact = _lift_to(rows["label"][is_untouched].mean(), log_odds[is_untouched])
    if_it_saved_all = _lift_to(np.maximum(rows["label"], rows["was_reached"]).mean(), log_odds)
    return min(as_without_contact, if_it_saved_all)
