"""The college as one night sees it, for one question."""

from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.college import College
from threshold_core.domain.dates import day_number
from threshold_core.domain.identity import in_holdout
from threshold_core.domain.load import Load
from threshold_core.domain.night import NightSettings
from threshold_core.domain.outreach import Outreach
from threshold_core.domain.question import QuestionName, ScorerKind
from threshold_core.questions.course import CourseQuestion, GivenScoreQuestion
from threshold_core.questions.question import Question
from threshold_core.questions.returning import ReturnQuestion
from threshold_core.questions.untouched import with_copies


@dataclass(frozen=True)
class Tonight:
    """Its arrays go row for row with `units`."""

    college: College
    load: Load
    as_of: date
    settings: NightSettings
    asks: QuestionName = "course"
    held: frozenset[int] = frozenset()  # the keys of course runs that tonight leaves as they are
    outreach: Outreach = field(default_factory=Outreach)

    @property
    def today(self) -> int:
        return day_number(self.as_of)

    @property
    def scorer(self) -> ScorerKind:
        return "given" if self.load.source.score else "rules" if self.settings.rules else "model"

    @property
    def question(self) -> Question:
        if self.asks == "return":
            return ReturnQuestion(self.settings.first_day, self.settings.return_days)
        return (GivenScoreQuestion if self.scorer == "given" else CourseQuestion)(self.settings.first_day)

    @cached_property
    def units(self) -> pd.DataFrame:
        return self.question.units(self.college, self.today)

    @cached_property
    def labels(self) -> Floats:
        return self.question.labels(self.units, self.today)

    @cached_property
    def in_population(self) -> Bools:
        """Who would be scored if no course were held."""
        return self.question.is_scored(self.units, self.today)

    @cached_property
    def attending(self) -> pd.DataFrame:
        """The enrolments of which activity, work and attendance are expected, whatever the question."""
        enrolments = self.college.enrolments
        return enrolments[CourseQuestion(self.settings.first_day).is_scored(enrolments, self.today)]

    @cached_property
    def held_enrolments(self) -> pd.DataFrame:
        return self.college.enrolments[self.college.enrolments["run_key"].isin(self.held)]

    @cached_property
    def past(self) -> pd.DataFrame:
        """The units that give labels, with their `copies` and `was_reached`."""
        return with_copies(self.units[~np.isnan(self.labels)], self.outreach)

    @cached_property
    def holdout(self) -> pd.DataFrame:
        """Given scores owe nothing to the past that is stored here, so all of it tests them."""
        counted = self.past[self.past["copies"] > 0]
        return counted if self.scorer == "given" else counted[in_holdout(counted)]

    @cached_property
    def current(self) -> pd.DataFrame:
        """The units to score."""
        return self.units[self.in_population & ~self.question.is_held(self.units, self.held_enrolments)]

    def holding(self, run_keys: frozenset[int]) -> Tonight:
        return self if run_keys == self.held else replace(self, held=run_keys)
