"""How many learners may newly reach the queue tonight, and which."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.domain.dates import WEEK


@dataclass(frozen=True)
class Pace:
    per_week: int
    arrivals: Sequence[int]  # learners who reached the queue on each of the last seven dates, tonight's last
    days_since_last_night: int = 1
    catches_up: bool = True


def places(pace: Pace, longest_wait: int) -> int:
    """Each day adds a seventh of the week's places, and no seven days exceed the week's.

    A day's places are kept while no night runs and while somebody waits, so after a week every free place is used.
    """
    days = min(WEEK, max(pace.days_since_last_night, longest_wait + 1)) if pace.catches_up else 1
    left_of_these_days = math.ceil(pace.per_week * days / WEEK) - sum(pace.arrivals[-days:])
    left_of_the_week = pace.per_week - sum(pace.arrivals)
    return max(0, min(left_of_these_days, left_of_the_week))


def highest(learner: Ints, scores: Floats, most: int) -> Ints:
    """The `most` learners with the highest of these scores. Of two with the same, the lower number goes first."""
    best = np.full(learner.max(initial=0) + 1, -1.0)
    np.maximum.at(best, learner, scores)
    candidates = np.flatnonzero(best >= 0)
    if 0 < most < len(candidates):  # thousands may wait for a dozen places, and only the dozen need sorting
        least = np.partition(best[candidates], -most)[-most]
        candidates = np.flatnonzero(best >= least)
    return candidates[np.argsort(-best[candidates], kind="stable")[:most]]
