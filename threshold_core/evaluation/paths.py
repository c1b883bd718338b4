"""A score for every night of a run, from the scores of some of its nights.

Features compare a learner with all their peers, so scoring the holdout on every night of every finished term would
take several times as long as training. Straight lines between the scored nights would miss the brief rises that raise
many flags. So the log-odds wander between them as a Brownian bridge, further where they moved further.
"""

import numpy as np

from threshold_core.domain.arrays import Floats, Ints, places_in
from threshold_core.domain.term import ScorePaths

WANDER = 1.15  # a step understates the spread that it came from. Set against real nightly scores: see the benchmarks
SUREST = 1e-9  # a score's least distance from 0 and 1


def _filled(at: Ints, log_odds: Floats, first: Ints, last: Ints) -> Floats:
    """All enrolments' nights lie end to end on one line, each having those from its `first` to its `last`.

    From the `log_odds` that are known `at` some places on that line, it gives those at every place.
    """
    first_scored, last_scored = np.searchsorted(at, first), np.searchsorted(at, last, side="right") - 1
    spread = np.abs(np.diff(log_odds, append=0)) / np.sqrt(np.diff(at, append=last[-1] + 1))
    # After an enrolment's last score it goes on as it did before that.
    spread[last_scored] = np.where(last_scored > first_scored, spread[last_scored - 1], 0)

    # An enrolment's ends take its nearest score, so that nothing is carried from one enrolment into the next.
    knots, source = np.unique(np.concatenate([at, first, last]), return_index=True)
    nearest = np.concatenate([np.arange(len(at)), first_scored, last_scored])[source]

    # A free walk, and then the straight lines that pull it back onto each known score.
    spread_of_steps = np.repeat(spread[nearest[:-1]], np.diff(knots))
    steps = WANDER * spread_of_steps * np.random.default_rng(0).standard_normal(len(spread_of_steps))
    walk = np.cumulative_sum(steps, include_initial=True)
    return np.asarray(walk + np.interp(np.arange(len(walk)), knots, log_odds[nearest] - walk[knots]))


def scores_on(paths: ScorePaths, dates: Ints) -> Floats:
    """`dates` has a column for each enrolment. The score is NaN on a date on which a night would have given none."""
    first_on, last_on = (paths.enrolments[name].to_numpy(int) for name in ("first_on", "last_on"))
    last = np.cumsum(last_on - first_on + 1) - 1
    shift = last - last_on  # from an enrolment's dates to its places on the line
    who = places_in(paths.scores["enrolment_key"], paths.enrolments["enrolment_key"])
    at = paths.scores["date"].to_numpy(int) + shift[who]
    order = np.argsort(at)
    known = paths.scores["score"].to_numpy()[order].clip(SUREST, 1 - SUREST)
    log_odds = _filled(at[order], np.log(known / (1 - known)), first_on + shift, last)
    every_night = 1 / (1 + np.exp(-log_odds))
    every_night[at] = paths.scores["score"].to_numpy()  # to the last digit, since rules give scores such as 1
    is_scored = (first_on <= dates) & (dates <= last_on)
    return np.asarray(np.where(is_scored, every_night.take(dates + shift, mode="clip"), np.nan))
