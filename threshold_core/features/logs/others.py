"""The same learners' other enrolments, up to a date."""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, matching_pairs
from threshold_core.questions.course import dropped_before_the_start, has_ended, has_withdrawn

KNOWN = [
    "learner_key",
    "enrolment_key",
    "subject_key",
    "starts_on",
    "ends_on",
    "enrolled_on",
    "withdrawn_on",
    "at_risk",
]


def by_learner(enrolments: pd.DataFrame) -> pd.DataFrame:
    return enrolments.loc[~dropped_before_the_start(enrolments), KNOWN].sort_values(["learner_key", "enrolment_key"])


def others_of(enrolments: pd.DataFrame, everyone: pd.DataFrame) -> pd.DataFrame:
    """Out of `everyone`, by learner. `who` is the place in `enrolments` that each stands beside."""
    who, places = matching_pairs(enrolments["learner_key"].to_numpy(), everyone["learner_key"].to_numpy())
    others = everyone.take(places)
    own = enrolments[["enrolment_key", "subject_key"]].take(who)
    others = others.assign(who=who, same_subject=others["subject_key"].to_numpy() == own["subject_key"].to_numpy())
    another: Bools = others["enrolment_key"].to_numpy() != own["enrolment_key"].to_numpy()
    return others[another]


class OtherEnrolments:
    """Its arrays have an entry for each other enrolment. `count` gives one for each of the snapshot's own."""

    def __init__(self, others: pd.DataFrame, enrolments: int, date: int) -> None:
        self._who, self._enrolments = others["who"].to_numpy(), enrolments
        begun = others["starts_on"].to_numpy() < date
        joined = begun & ~(others["enrolled_on"].to_numpy() >= date)
        self.finished = joined & has_ended(others, date)
        self.under_way = joined & ~self.finished
        self.left = has_withdrawn(others, date)
        self.ended_badly = self.finished & (others["at_risk"].to_numpy() == 1)
        self.ended_well = self.finished & (others["at_risk"].to_numpy() == 0)
        self.same_subject: Bools = others["same_subject"].to_numpy()

    def count(self, which: Bools) -> Floats:
        return np.bincount(self._who, which, self._enrolments).astype(float)
