"""The college as one night sees it."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.college import College
from threshold_core.domain.dates import day_number
from threshold_core.domain.load import Load
from threshold_core.domain.night import NightSettings
from threshold_core.questions.course import CourseQuestion
from threshold_core.questions.question import Question


@dataclass(frozen=True)
class Tonight:
    """Its arrays go row for row with `college.enrolments`."""

    college: College
    load: Load
    as_of: date
    settings: NightSettings
    held: frozenset[int] = frozenset()  # the keys of course runs that tonight leaves as they are

    @property
    def today(self) -> int:
        return day_number(self.as_of)

    @property
    def question(self) -> Question:
        return CourseQuestion(self.settings.first_day)

    @cached_property
    def labels(self) -> Floats:
        return self.question.labels(self.college.enrolments, self.today)

    @cached_property
    def in_population(self) -> Bools:
        """Who would be scored if no course were held."""
        return self.question.is_scored(self.college.enrolments, self.today)

    @cached_property
    def is_held(self) -> Bools:
        return self.college.enrolments["run_key"].isin(self.held).to_numpy()

    @cached_property
    def past(self) -> pd.DataFrame:
        """The enrolments that give labels."""
        return self.college.enrolments[~np.isnan(self.labels)]

    @cached_property
    def current(self) -> pd.DataFrame:
        """The enrolments to score."""
        return self.college.enrolments[self.in_population & ~self.is_held]
