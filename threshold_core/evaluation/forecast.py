"""The term's forecast: the holdout's finished terms, replayed side by side as if they were the one ahead."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.dates import WEEK
from threshold_core.domain.term import Forecast, Outlook, Range, ScorePaths
from threshold_core.evaluation import ranges, term
from threshold_core.evaluation.paths import scores_on
from threshold_core.questions.days import one_date_each


@dataclass(frozen=True)
class Forecaster:
    outlook: Outlook
    enrolments: pd.DataFrame  # of schemas.PATH_ENROLMENTS: those that are scored on some night of the replay
    cohort: term.Cohort
    scores: Floats  # a row for each night
    weight: float  # how many of tonight's learners each of the holdout's stands for
    _replays: dict[tuple[float, int | None], term.Replay] = field(default_factory=dict)

    @cached_property
    def _groups(self) -> ranges.Groups:
        """A learner counts in the course run of their first enrolment."""
        first_rows = np.unique(self.cohort.learner, return_index=True)[1]
        return ranges.Groups.of(self.enrolments.iloc[first_rows].assign(label=self.cohort.learner_label))

    def _paces(self, per_week: int) -> list[int]:
        """The holdout's part of the pace is no whole number, so some weeks get a place more than others."""
        week, part = np.arange(self.outlook.nights) // WEEK, per_week / self.weight
        return [int(places) for places in np.rint((week + 1) * part) - np.rint(week * part)]

    def replay(self, threshold: float, per_week: int | None) -> term.Replay:
        if (threshold, per_week) not in self._replays:
            paces = self._paces(per_week) if per_week else None
            self._replays[threshold, per_week] = term.replay(self.scores, self.cohort.learner, threshold, paces)
        return self._replays[threshold, per_week]

    def forecast(self, threshold: float, per_week: int | None) -> Forecast:
        replayed = self.replay(threshold, per_week)
        shares = term.Shares.of(self.cohort, replayed.first_opened)
        by_week = self.weight * term.weekly(replayed.arrivals)

        def range_of(found: term.Share, *, with_prevalence: bool = False) -> Range | None:
            return ranges.over_next_term(
                found.part, found.whole, self._groups, weight=self.weight, with_prevalence=with_prevalence
            )

        return Forecast(
            **vars(term.over_term(shares, _within(by_week, per_week))),
            recall_range=range_of(shares.recall),
            in_time_range=range_of(shares.in_time),
            precision_range=range_of(shares.precision, with_prevalence=True),
            others_flagged_range=range_of(shares.others_flagged),
        )


def _within(by_week: Floats, per_week: int | None) -> Floats:
    """What a week's extra place has put over the pace goes to the weeks after it."""
    if per_week is None:
        return by_week
    kept, over = [], 0.0
    for learners in by_week:
        kept.append(min(per_week, learners + over))
        over += learners - kept[-1]
    return np.array(kept)


def forecaster_of(paths: ScorePaths, outlook: Outlook) -> Forecaster | None:
    """Each enrolment starts on one of tonight's course days, and its term is stretched to the length of tonight's.

    Nothing if nobody in the holdout was scored on those days.
    """
    everyone = paths.enrolments
    if everyone.empty:
        return None
    begins_on = one_date_each(everyone, outlook.days)
    days_left = (everyone["ends_on"] - begins_on + 1).groupby(everyone["term"]).transform("mean").to_numpy()
    days_a_night = days_left / outlook.mean_nights
    scores = scores_on(paths, begins_on + (np.arange(outlook.nights)[:, None] * days_a_night).astype(int))
    late_from = (term.late_from(everyone) - begins_on) / days_a_night

    is_scored = np.flatnonzero(~np.isnan(scores).all(axis=0))
    enrolments, scores = everyone.take(is_scored).reset_index(drop=True), np.ascontiguousarray(scores[:, is_scored])
    learner = enrolments.groupby(["term", "learner_hash"], sort=False).ngroup().to_numpy()
    at_the_start = len(np.unique(learner[~np.isnan(scores[0])]))
    if not at_the_start:
        return None
    cohort = term.Cohort(learner, enrolments["label"].to_numpy(), late_from[is_scored])
    return Forecaster(outlook, enrolments, cohort, scores, weight=outlook.learners / at_the_start)
