"""What every question answers. Dates are day numbers.

A unit is what gets a score: an enrolment, or a learner's term. Either is a row like those of `College.enrolments`, with
`closes_on`, the last date on which it could be scored.
"""

from typing import Protocol

import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints
from threshold_core.domain.college import College

type Dates = int | Ints  # an array is broadcast against the enrolments


class Question(Protocol):
    def units(self, college: College, date: int) -> pd.DataFrame:
        """In the order of the enrolments, and numbered from 0."""

    def is_present(self, enrolments: pd.DataFrame, date: int) -> Bools:
        """Which enrolments are measured and compared with each other, whether or not they are scored."""

    def is_scored(self, units: pd.DataFrame, date: Dates) -> Bools: ...

    def is_held(self, units: pd.DataFrame, held_enrolments: pd.DataFrame) -> Bools: ...

    def has_finished(self, units: pd.DataFrame, date: int) -> Bools:
        """Who has left their course run, and so is no longer scored."""

    def why_not_scored(self, units: pd.DataFrame, date: int) -> pd.Series[str]:
        """In words, and blank for those who are scored."""

    def labels(self, units: pd.DataFrame, date: int) -> Floats:
        """1 for at risk and 0 for not, where a night of this date may know it, and NaN elsewhere."""
