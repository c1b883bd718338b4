"""Whom a learner is compared with.

An intake is the course runs of one term that start in the same week, counted from the term's first. Comparing across
intakes would set a learner's second week beside another's tenth. Learners with starts of their own are taken four
weeks at a time, as if the run began again for them. A peer group is an intake's runs of one subject.
A small one leans on the groups of its intake that are most like it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.domain.dates import WEEK

ENOUGH_PEERS = 60  # a smaller group leans on others: with half as many, a quarter of a rank is its own
WIDER_GROUP = 800  # enrolments, on average, in the groups that it leans on
MOST_CLUSTERS = 32
ROLLING_DAYS = 28


def with_groups(units: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """With numbers for each one's `intake`, `subject_key` and `peer_group`."""
    numbered = {
        "term": runs.groupby("term").ngroup(),
        "subject_key": runs.groupby("subject").ngroup(),
        "term_starts_on": runs.groupby("term")["starts_on"].transform("min"),
    }
    of_run = pd.DataFrame(numbered).loc[units["run_key"]].set_axis(units.index)
    rounds = ((units["starts_on"] - units["run_starts_on"]) // ROLLING_DAYS).clip(lower=0)
    week = (units["run_starts_on"] + ROLLING_DAYS * rounds - of_run["term_starts_on"]) // WEEK
    intake = of_run.groupby(["term", week.fillna(0)]).ngroup()
    peer_group = of_run.groupby([intake, "subject_key"]).ngroup()
    return units.assign(intake=intake, subject_key=of_run["subject_key"], peer_group=peer_group)


def _sort_keys(values: Floats, groups: Ints, bits: int) -> Ints:
    """Whole numbers of up to so many bits, in the order of the groups and then the values. Equal pairs get the same."""
    if values.dtype == np.float32 and int(groups.max(initial=0)).bit_length() + 32 <= bits:
        # Apart from the sign, the bits of a float rise with its size.
        size = np.abs(values).view(np.int32)
        np.negative(size, out=size, where=values < 0)
        return np.asarray((groups << 32) + size)
    levels, level = np.unique(values, return_inverse=True)
    return np.unique(groups * len(levels) + level, return_inverse=True)[1]


def percentiles(values: Floats, groups: Ints) -> Floats:
    """Mid-ranks within each group, from 0 to 1. NaN stays NaN and is not counted. It is fastest on float32."""
    # pandas' grouped rank gives the same, and adds seconds to every night that trains.
    known = np.flatnonzero(~np.isnan(values))
    groups = groups.take(known).astype(np.int64, copy=False)
    # Each key carries its place in its last bits, since sorting numbers is much faster than `np.argsort`.
    place_bits = len(values).bit_length()
    packed = _sort_keys(values.take(known), groups, 63 - place_bits) << place_bits
    packed |= known
    packed.sort()
    keys, places = packed >> place_bits, packed & (2**place_bits - 1)

    is_edge = np.ones(len(keys) + 1, bool)
    is_edge[1:-1] = keys[1:] != keys[:-1]
    edges = np.flatnonzero(is_edge)
    tie_starts, tie_ends = edges[:-1], edges[1:]
    middles = np.repeat((tie_starts + tie_ends) / 2, tie_ends - tie_starts)

    sizes = np.bincount(groups)
    in_earlier_groups = np.repeat(sizes.cumsum() - sizes, sizes)
    ranks = np.full(len(values), np.nan)
    ranks[places] = (middles - in_earlier_groups) / np.repeat(sizes, sizes)
    return ranks


def _alike(group: Ints, traits: Sequence[Floats]) -> Ints:
    """Clusters the groups by the averages of their traits. An intake too small for two clusters is one."""
    averages = pd.DataFrame(np.transpose(traits)).groupby(group).mean().fillna(0).to_numpy(float)
    clusters = min(len(group) // WIDER_GROUP, MOST_CLUSTERS, len(np.unique(averages, axis=0)))
    if clusters < 2:
        return np.zeros(len(group), int)
    from scipy.cluster.vq import kmeans, kmeans2, vq

    points = np.sqrt(averages)  # so that a rare kind of activity counts beside a common one
    spread_out, _ = kmeans2(points, clusters, iter=1, minit="++", rng=0)
    centres, _ = kmeans(points, spread_out)
    return np.asarray(vq(points, centres)[0][group], int)


@dataclass(frozen=True)
class Peers:
    """Of all of an intake's enrolments that are present on one date."""

    group: Ints
    own_share: Floats  # of a rank, that comes from the group itself
    wider_group: Ints | None  # None if no group is small

    @staticmethod
    def of(peer_group: Ints, traits: Sequence[Floats]) -> Peers:
        _, group, sizes = np.unique(peer_group, return_inverse=True, return_counts=True)
        own_share = np.minimum(1, sizes / ENOUGH_PEERS)[group] ** 2
        return Peers(group, own_share, _alike(group, traits) if (own_share < 1).any() else None)

    def rank(self, values: Floats) -> Floats:
        own = percentiles(values, self.group)
        if self.wider_group is None:
            return own
        return self.own_share * own + (1 - self.own_share) * percentiles(values, self.wider_group)
