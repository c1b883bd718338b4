"""How many learners may newly reach the queue tonight, and which."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from threshold_core.domain.arrays import Bools, Floats, Ints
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


def _best_scores(learner: Ints, scores: Floats) -> Floats:
    """By the learner's number, with -1 for one who has none."""
    best = np.full(learner.max(initial=0) + 1, -1.0)
    np.maximum.at(best, learner, scores)
    return best


def highest(learner: Ints, scores: Floats, most: int) -> Ints:
    """The `most` learners with the highest of these scores. Of two with the same, the lower number goes first."""
    best = _best_scores(learner, scores)
    candidates = np.flatnonzero(best >= 0)
    if 0 < most < len(candidates):  # thousands may wait for a dozen places, and only the dozen need sorting
        least = np.partition(best[candidates], -most)[-most]
        candidates = np.flatnonzero(best >= least)
    return candidates[np.argsort(-best[candidates], kind="stable")[:most]]


def whose_turn(learner: Ints, scores: Floats, needs_a_place: Bools, free: int) -> Ints:
    """Going down the order of `highest`, everybody up to the learner who takes the last free place."""
    if needs_a_place.all() or not free:
        return highest(learner, scores, free)
    theirs = np.isin(learner, learner[needs_a_place])
    placed = highest(learner[theirs], scores[theirs], free)
    if len(placed) < free:
        return learner
    best, last = _best_scores(learner, scores), placed[-1]
    is_level_and_before = (best == best[last]) & (np.arange(len(best)) <= last)
    return np.flatnonzero((best > best[last]) | is_level_and_before)
