"""The comparison group. A learner is drawn once in a term, at the moment when they would first reach the queue."""

from dataclasses import dataclass

import numpy as np

from threshold_core.domain.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Draw:
    """An entrant is one learner in one term."""

    entrant: Ints  # for each unit, numbered from 0
    has_flag: Bools  # for each unit: it has one with the status `comparison`
    # These are by the entrant's number.
    is_undrawn: Bools  # they have been neither drawn nor in the queue
    in_comparison: Bools  # or, for the undrawn, will be once their turn comes

    @staticmethod
    def none_yet(entrant: Ints, lots: Floats, share: float) -> Draw:
        """Each entrant has a lot, from 0 up to 1."""
        return Draw(entrant, np.zeros(len(entrant), bool), np.ones(len(lots), bool), falls_in_comparison(lots, share))

    @property
    def is_held_back(self) -> Bools:
        """For each unit, whether an earlier night drew its learner for the comparison group."""
        return (self.in_comparison & ~self.is_undrawn)[self.entrant]


def falls_in_comparison(lots: Floats, share: float) -> Bools:
    return lots < share
