"""What a threshold and a pace come to over a term. It is all counted in learners."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

type Range = tuple[float, float]


@dataclass(frozen=True)
class OverTerm:
    """A learner is at risk if any of their scored enrolments is. A share is None with nothing to divide by."""

    recall: float | None  # of those at risk, the share who reach the queue
    in_time: float | None  # and who do so in the first half of the run, 14 days or more before withdrawing
    precision: float | None  # of those who reach it, the share at risk
    others_flagged: float | None  # of those not at risk, the share who reach it
    per_week: float  # learners reaching it, repeats included
    busiest_week: int
    by_week: list[int]


@dataclass(frozen=True)
class Forecast(OverTerm):
    """For tonight's population, from tonight to the end of its course runs."""

    recall_range: Range | None
    in_time_range: Range | None
    precision_range: Range | None
    others_flagged_range: Range | None


@dataclass(frozen=True)
class Outlook:
    """Whom a night's forecast is for."""

    # A whole term stands in when the night has nobody to score.
    of: Literal["tonight", "term and break", "next term", "last term"]
    learners: int
    starting_later: int  # further learners of tonight's terms, who are not scored yet and so not counted
    # In these two, each value is repeated in proportion to the enrolments that have it.
    days: list[int]  # the course day from which an enrolment is followed
    delays: list[int]  # the nights that pass before then
    nights: int  # until the last of their runs has ended
    mean_nights: float  # on which an enrolment is followed


@dataclass(frozen=True)
class ScorePaths:
    """One model's scores for the holdout, through its finished terms."""

    enrolments: pd.DataFrame  # schemas.PATH_ENROLMENTS
    scores: pd.DataFrame  # schemas.PATH_SCORES
