"""All of a learner's courses in a term, up to a date."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints
from threshold_core.questions.course import has_ended, has_withdrawn

How = Literal["sum", "mean", "min", "max"]


@dataclass(frozen=True)
class TermCourses:
    """Its frames and arrays have a row for each enrolment that a unit had begun. `combined` gives one for each unit."""

    units: int
    who: Ints
    date: Ints
    enrolments: pd.DataFrame  # their dates and credits
    measured: pd.DataFrame  # some of the columns that the question `course` has. Blank after a withdrawal

    @property
    def left(self) -> Bools:
        return has_withdrawn(self.enrolments, self.date)

    @property
    def running(self) -> Bools:
        return ~has_ended(self.enrolments, self.date)

    def column(self, name: str) -> Floats:
        frame = self.enrolments if name in self.enrolments else self.measured
        return frame[name].to_numpy(float) if name in frame else np.full(len(self.who), np.nan)

    def combined(self, values: Floats | Bools, how: How) -> Floats:
        """NaN where no value is known."""
        known = ~np.isnan(values)
        each = pd.Series(values[known], dtype=float).groupby(self.who[known]).agg(how)
        return each.reindex(range(self.units)).to_numpy()
