"""The term's forecast: the holdout's finished terms, replayed side by side as if they were the one ahead."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.dates import WEEK
from threshold_core.domain.term import Forecast, Outlook, Range, ScorePaths
from threshold_core.evaluation import ranges, term
from threshold_core.evaluation.counts import copies_of
from threshold_core.evaluation.hindsight import share
from threshold_core.evaluation.paths import scores_on
from threshold_core.policy.draw import Draw
from threshold_core.questions.days import one_date_each

GOLDEN = 0.618034


@dataclass(frozen=True)
class Forecaster:
    outlook: Outlook
    enrolments: pd.DataFrame  # of schemas.PATH_ENROLMENTS: those that are scored on some night of the replay
    cohort: term.Cohort
    scores: Floats  # a row for each night
    weight: float  # how many of tonight's learners each of the holdout's stands for
    by_rules: bool
    _replays: dict[tuple[float, int | None, float], term.Replay] = field(default_factory=dict)

    @cached_property
    def groups(self) -> ranges.Groups:
        """A learner counts in the course run of their first enrolment."""
        first_rows = np.unique(self.cohort.learner, return_index=True)[1]
        return ranges.Groups.of(self.enrolments.iloc[first_rows].assign(label=self.cohort.learner_label))

    def _paces(self, per_week: int) -> list[int]:
        """The holdout's part of the pace is no whole number, so some weeks get a place more than others."""
        week, part = np.arange(self.outlook.nights) // WEEK, per_week / self.weight
        return [int(places) for places in np.rint((week + 1) * part) - np.rint(week * part)]

    def _draw(self, comparison_share: float) -> Draw:
        """The lots are spread evenly over each outcome, so that the forecast owes little to their luck."""
        place = np.argsort(np.argsort(self.cohort.learner_label, kind="stable"))
        return Draw.none_yet(self.cohort.learner, (place + 0.5) * GOLDEN % 1, comparison_share)

    def replay(self, threshold: float, per_week: int | None, comparison_share: float = 0) -> term.Replay:
        choice = threshold, per_week, comparison_share
        if choice not in self._replays:
            paces = self._paces(per_week) if per_week else None
            draw = self._draw(comparison_share) if comparison_share else None
            self._replays[choice] = term.replay(
                self.scores, self.cohort.learner, threshold, paces, by_rules=self.by_rules, draw=draw
            )
        return self._replays[choice]

    def drawn(self, threshold: float, per_week: int | None, comparison_share: float) -> tuple[float, float | None]:
        """How many of tonight's learners would be drawn for either group, and the share of them at risk."""
        draw = self.replay(threshold, per_week, comparison_share).draw
        assert draw
        labels = self.cohort.learner_label[~draw.is_undrawn]
        return self.weight * len(labels), share(float(labels.sum()), len(labels))

    def forecast(self, threshold: float, per_week: int | None, comparison_share: float = 0) -> Forecast:
        replayed = self.replay(threshold, per_week, comparison_share)
        shares = term.Shares.of(self.cohort, replayed.first_opened)
        by_week = self.weight * term.weekly(replayed.arrivals)

        def range_of(found: term.Share, *, with_prevalence: bool = False) -> Range | None:
            return ranges.over_next_term(
                found.part, found.whole, self.groups, weight=self.weight, with_prevalence=with_prevalence
            )

        is_too_late = shares.in_time.whole.any() and not (self.cohort.late_from > 0).any()
        return Forecast(
            **vars(term.over_term(shares, _within(by_week, per_week))),
            recall_range=range_of(shares.recall),
            in_time_range=(0.0, 0.0) if is_too_late else range_of(shares.in_time),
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


def _timetable(enrolments: pd.DataFrame, outlook: Outlook) -> pd.DataFrame:
    """Sets each past enrolment into the term ahead, on one of its course days.

    It joins the replay on the night `delay`, at its own date `begins_on`, and goes on by `stride` days a night, so that
    its term ends when the one ahead will. `late_from` is a night.
    """

    def term_mean(values: pd.Series[float]) -> pd.Series[float]:
        return values.groupby(enrolments["term"]).transform("mean")

    drawn = (enrolments["learner_hash"].to_numpy() * 2**30).astype(int) % len(outlook.delays)
    delay, begins_on = np.array(outlook.delays)[drawn], one_date_each(enrolments, outlook.days)
    stride = term_mean(enrolments["closes_on"] - begins_on + 1) / outlook.mean_nights

    day = np.maximum(begins_on - enrolments["starts_on"], min(outlook.days))  # a run too short for it begins at its end
    own_days = enrolments["ends_on"] - enrolments["starts_on"] + 1
    scored_afterwards = enrolments["closes_on"] - enrolments["ends_on"]
    days_ahead = own_days / term_mean(own_days) * (np.mean(outlook.days) + outlook.mean_nights - scored_afterwards)
    as_nights = {
        "starts_on": delay - day,
        "ends_on": delay - day + days_ahead - 1,
        "withdrawn_on": delay + (enrolments["withdrawn_on"] - begins_on) / stride,
    }
    late_from = term.late_from(pd.DataFrame(as_nights))
    return pd.DataFrame({"delay": delay, "begins_on": begins_on, "stride": stride, "late_from": late_from})


def forecaster_of(paths: ScorePaths, outlook: Outlook, *, by_rules: bool = False) -> Forecaster | None:
    """Nothing if nobody in the holdout was scored on the course days that the forecast starts from."""
    if paths.enrolments.empty:
        return None
    timetable = _timetable(paths.enrolments, outlook)
    nights_in = np.arange(outlook.nights)[:, None] - timetable["delay"].to_numpy()
    dates = timetable["begins_on"].to_numpy() + np.floor(nights_in * timetable["stride"].to_numpy()).astype(int)
    scores = scores_on(paths, dates)

    has_score = ~np.isnan(scores)
    copies = copies_of(paths.enrolments).astype(int) * has_score.any(axis=0)
    kept = np.repeat(np.arange(len(copies)), copies)
    enrolments = paths.enrolments.take(kept).reset_index(drop=True)
    copy = enrolments.groupby("enrolment_key").cumcount()  # each is a learner who needs a place of their own
    learner = enrolments.groupby(["term", "learner_hash", copy], sort=False).ngroup().to_numpy()
    from_the_start = (has_score & (nights_in == 0)).any(axis=0)[kept]  # as those whom the outlook counts are
    if not from_the_start.any():
        return None
    cohort = term.Cohort(learner, enrolments["label"].to_numpy(), timetable["late_from"].to_numpy()[kept])
    weight = outlook.learners / len(np.unique(learner[from_the_start]))
    return Forecaster(outlook, enrolments, cohort, scores.take(kept, axis=1), weight, by_rules)
