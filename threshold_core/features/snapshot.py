"""What is known on the morning of a date. Every feature is a function of one of these."""

from dataclasses import dataclass

import pandas as pd

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.features.logs.activity import Activity
from threshold_core.features.logs.attendance import Attendance
from threshold_core.features.logs.others import OtherEnrolments
from threshold_core.features.logs.term_courses import TermCourses
from threshold_core.features.logs.transcript import Earlier
from threshold_core.features.logs.work import Work


@dataclass(frozen=True)
class Moment:
    """What either question knows."""

    date: int | Ints
    units: pd.DataFrame  # with every declared column of enrolments and courses
    earlier: Earlier

    def column(self, name: str) -> Floats:
        return self.units[name].to_numpy(float)


@dataclass(frozen=True)
class Snapshot(Moment):
    """Of many course runs' enrolments, on one date."""

    activity: Activity
    work: Work
    attendance: Attendance
    others: OtherEnrolments


@dataclass(frozen=True)
class TermSnapshot(Moment):
    """Of learners' terms, each on a date of its own."""

    courses: TermCourses
    share_settled: Floats  # of the term's learners, those who have enrolled again or graduated
    share_back: Floats  # and those who have enrolled again
