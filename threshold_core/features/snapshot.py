"""What is known of many course runs on the morning of one date. Every feature is a function of this."""

from dataclasses import dataclass

import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.features.logs.activity import Activity
from threshold_core.features.logs.others import OtherEnrolments
from threshold_core.features.logs.work import Work


@dataclass(frozen=True)
class Snapshot:
    date: int
    enrolments: pd.DataFrame  # rows of College.enrolments, with every declared column of enrolments and courses
    activity: Activity
    work: Work
    others: OtherEnrolments

    def column(self, name: str) -> Floats:
        return self.enrolments[name].to_numpy(float)
