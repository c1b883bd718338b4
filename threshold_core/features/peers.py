"""Whom a learner is compared with.

An intake is the course runs of one term that start in the same week, counted from the term's first. Comparing across
intakes would set a learner's second week beside another's tenth. A peer group is an intake's runs of one subject.
"""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints, ratio
from threshold_core.domain.college import College

ENOUGH_PEERS = 60  # a smaller group leans on its intake, in proportion to what it lacks


def with_groups(college: College) -> pd.DataFrame:
    """The college's enrolments, with numbers for each one's `intake`, `subject_key` and `peer_group`."""
    runs = college.runs
    week = (runs["starts_on"] - runs.groupby("term")["starts_on"].transform("min")) // 7
    intake = runs.groupby(["term", week.fillna(0)]).ngroup()
    subject_key = runs.groupby("subject").ngroup()
    peer_group = runs.groupby([intake, subject_key]).ngroup()
    groups = pd.DataFrame({"intake": intake, "subject_key": subject_key, "peer_group": peer_group})
    return college.enrolments.join(groups, on="run_key")


def _ranks(values: Floats, groups: Ints) -> tuple[Floats, Floats, Ints]:
    """Each value's mid-rank in its group and among all, from 0 to 1, and its group's size. There is no NaN."""
    # pandas' grouped rank gives the same, and adds seconds to every night that trains.
    _, level, ties = np.unique(values, return_inverse=True, return_counts=True)
    among_all = (np.cumsum(ties) - ties / 2)[level] / len(values)
    _, place, ties = np.unique(groups * len(ties) + level, return_inverse=True, return_counts=True)
    sizes = np.bincount(groups)
    in_earlier_groups = (np.cumsum(sizes) - sizes)[groups]
    in_group = ((np.cumsum(ties) - ties / 2)[place] - in_earlier_groups) / sizes[groups]
    return in_group, among_all, sizes[groups]


def percentiles(values: Floats, groups: Ints) -> Floats:
    """Within each group. NaN stays NaN and is not counted."""
    ranks, known = np.full(len(values), np.nan), ~np.isnan(values)
    ranks[known], _, _ = _ranks(values[known], groups[known])
    return ranks


def mean_of_peers(values: Floats, peer_group: Ints) -> Floats:
    known = ~np.isnan(values)
    return ratio(np.bincount(peer_group, np.where(known, values, 0)), np.bincount(peer_group, known))[peer_group]


def rank_among_peers(values: Floats, peer_group: Ints) -> Floats:
    """For all of an intake's enrolments that are present on one date."""
    ranks, known = np.full(len(values), np.nan), ~np.isnan(values)
    in_group, in_intake, peers = _ranks(values[known], peer_group[known])
    own_share = np.minimum(1, peers / ENOUGH_PEERS)
    ranks[known] = own_share * in_group + (1 - own_share) * in_intake
    return ranks
