"""What every question answers. Its methods take rows of `College.enrolments`, and a night's day number."""

from typing import Protocol, TypeAlias

import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints

Dates: TypeAlias = int | Ints  # an array is broadcast against the enrolments


class Question(Protocol):
    def is_under_way(self, runs: pd.DataFrame, date: int) -> Bools:
        """Which course runs should have somebody to score."""

    def is_present(self, enrolments: pd.DataFrame, date: int) -> Bools:
        """Who is there to be compared with, whether or not they are scored."""

    def is_scored(self, enrolments: pd.DataFrame, date: Dates) -> Bools: ...

    def has_finished(self, enrolments: pd.DataFrame, date: int) -> Bools:
        """Who is no longer scored for a reason of their own."""

    def why_not_scored(self, enrolments: pd.DataFrame, date: int) -> "pd.Series[str]":
        """In words, and blank for those who are scored."""

    def labels(self, enrolments: pd.DataFrame, date: int) -> Floats:
        """1 for at risk and 0 for not, where a night of this date may know it, and NaN elsewhere."""
