"""Assessed work up to a date.

Marks count relative to the others given for the same assessment, since scales differ between courses and years. An
assessment counts once somebody has submitted it: until then the export may simply not cover it. Of an assessment that
is not due yet, neither the date nor the weight is used, as both can still change. Work that was due before a learner
joined is not theirs to do, and nor is work that they are excused. Their own deadline stands before the assessment's.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from threshold_core.domain.arrays import Bools, Floats, Ints, matching_pairs, places_in, ratio
from threshold_core.features.logs.roster import Roster
from threshold_core.features.peers import percentiles


@dataclass(frozen=True)
class Marks:
    """An entry for each task that has a mark."""

    task: Ints
    row: Ints  # of the submissions
    assessment: Ints
    score: Floats
    level: Floats  # ranks as the score does, in float32 and without losing a digit


class WorkLog:
    """The work that all dates share. A task is one assessment for one enrolment of its course run."""

    def __init__(
        self, roster: Roster, assessments: pd.DataFrame, submissions: pd.DataFrame, mark_delay_days: int
    ) -> None:
        self.roster = roster
        assessments = assessments.assign(run=places_in(assessments["run_key"], roster.run_keys))
        assessments = assessments.sort_values(["run", "assessment_id"], ignore_index=True)
        # Tasks stand in the order of assessments, since sums by enrolment are quicker where neighbours differ in it.
        by_run = np.argsort(roster.run, kind="stable")
        self.assessment, place_by_run = matching_pairs(assessments["run"].to_numpy(), roster.run[by_run])
        self.who = by_run[place_by_run]
        self.joined_on = roster.joined_on[self.who]

        who = places_in(submissions["enrolment_key"], roster.keys)
        listed = assessments[["run", "assessment_id"]].reset_index(names="assessment")
        submissions = submissions.assign(who=who, run=roster.run[who]).merge(listed, on=["run", "assessment_id"])
        tasks = self.assessment * len(roster) + self.who
        self._task_of = np.searchsorted(tasks, submissions["assessment"] * len(roster) + submissions["who"])
        submitted_on, score = submissions["submitted_on"].to_numpy(), submissions["score"].to_numpy()
        graded_on = np.where(submissions["graded_is_given"], submissions["graded_on"], submitted_on + mark_delay_days)
        self._marked_on = np.where(np.isnan(score), np.inf, np.maximum(submitted_on, graded_on))
        self.handed_on = np.full(len(tasks), np.inf)
        np.fmin.at(self.handed_on, self._task_of, submitted_on)
        own_deadline = self._last_given(submissions["due_on"].to_numpy())
        self.due_on = np.where(np.isnan(own_deadline), assessments["due_on"].to_numpy()[self.assessment], own_deadline)
        self.is_excused = self._last_given(submissions["excused"].to_numpy()) == 1
        self.covered_on = np.full(len(assessments), np.inf)
        np.fmin.at(self.covered_on, self.assessment, np.maximum(self.handed_on, self.joined_on))

        self.of_assessments = cache(lambda column: assessments[column].to_numpy(float))
        # Each ends in NaN, for the row -1.
        self.of_submissions = cache(lambda column: np.append(submissions[column].to_numpy(float), np.nan))
        self._score_levels = np.unique(score, return_inverse=True)[1].astype(np.float32)

    def _last_given(self, of_submissions: Floats) -> Floats:
        """For each task, or NaN."""
        given = np.flatnonzero(~np.isnan(of_submissions))
        last_row = np.full(len(self.who), -1)
        np.maximum.at(last_row, self._task_of[given], given)
        return np.asarray(np.append(of_submissions, np.nan)[last_row])

    def marks_before(self, date: int) -> Marks:
        """Of each task, that of the last submission whose mark was known before the date."""
        known = np.flatnonzero(self._marked_on < date)
        last_row = np.full(len(self.who), -1)
        np.maximum.at(last_row, self._task_of[known], known)
        tasks = np.flatnonzero((last_row >= 0) & (self.joined_on < date) & ~self.is_excused)
        rows = last_row[tasks]
        return Marks(tasks, rows, self.assessment[tasks], self.of_submissions("score")[rows], self._score_levels[rows])

    def class_means(self, assessment: Ints, values: Floats | Bools) -> Floats:
        """For each assessment."""
        assessments = len(self.covered_on)
        return ratio(np.bincount(assessment, values, assessments), np.bincount(assessment, minlength=assessments))


def _filled(values: Floats | Bools, filler: float) -> Floats:
    """With the filler in place of NaN."""
    missing = np.isnan(values)
    return np.where(missing, filler, values) if missing.any() else values.astype(float, copy=False)


class Work:
    """Its arrays have an entry for each task of those who are present, though marks are compared with everybody's.

    `total`, `mean`, `least` and `latest` give one value for each enrolment.
    """

    def __init__(self, log: WorkLog, date: int, present: Bools) -> None:
        self._log, self._enrolments = log, len(log.roster)
        self._tasks = np.flatnonzero((log.covered_on < date)[log.assessment] & present[log.who])
        self._who, self._assessment = log.who[self._tasks], log.assessment[self._tasks]

        self.handed_on = log.handed_on[self._tasks]
        self.handed = self.handed_on < date
        self.due_on = log.due_on[self._tasks]
        is_due_for_others = log.class_means(self._assessment, self.due_on < date)[self._assessment] > 0
        has_longer = (self.due_on >= date) & is_due_for_others
        was_due_before_joining = self.due_on < log.joined_on[self._tasks]
        self.excused = log.is_excused[self._tasks] | ((has_longer | was_due_before_joining) & ~self.handed)
        self.due = (self.due_on < date) & ~self.excused
        self.missed = self.due & ~self.handed
        self.weight = self.due * _filled(self.of_assessment("weight"), 1)
        owing = ~self.excused
        shares_handed = log.class_means(self._assessment[owing], self.handed[owing])
        self.share_handed = _filled(shares_handed, 0)[self._assessment]
        self._has_work = np.bincount(self._who, owing, self._enrolments) > 0

        self._all_marks = log.marks_before(date)
        self._marked_row = self._by_task(self._all_marks.row, unmarked=-1)
        self.mark = self.of_marked_submission("score")
        self.marked = self._marked_row >= 0

    def _by_task[Number: np.number](self, of_marks: NDArray[Number], *, unmarked: float) -> NDArray[Number]:
        every_task = np.full(len(self._log.who), unmarked, of_marks.dtype)
        every_task[self._all_marks.task] = of_marks
        return every_task[self._tasks]

    def of_assessment(self, column: str) -> Floats:
        return np.asarray(self._log.of_assessments(column)[self._assessment])

    def of_marked_submission(self, column: str) -> Floats:
        """From the last submission whose mark was known before the date."""
        return np.asarray(self._log.of_submissions(column)[self._marked_row])

    @cached_property
    def _averages(self) -> Floats:
        return self._log.class_means(self._all_marks.assessment, self._all_marks.score)

    @cached_property
    def class_average(self) -> Floats:
        return self._averages[self._assessment]

    @cached_property
    def standing(self) -> Floats:
        """Of the mark, from 0 to 1."""
        return self._by_task(percentiles(self._all_marks.level, self._all_marks.assessment), unmarked=np.nan)

    @cached_property
    def z_score(self) -> Floats:
        marks = self._all_marks
        gaps = marks.score - self._averages[marks.assessment]
        spreads = np.sqrt(self._log.class_means(marks.assessment, gaps**2)) + 1e-9
        return np.asarray(np.clip((self.mark - self.class_average) / spreads[self._assessment], -4, 4))

    @cached_property
    def share_of_best(self) -> Floats:
        best = np.full(len(self._log.covered_on), -np.inf)
        np.maximum.at(best, self._all_marks.assessment, self._all_marks.score)
        return ratio(self.mark, best[self._assessment])

    def total(self, values: Floats | Bools) -> Floats:
        """NaN adds nothing. Like the rest, it is unknown for an enrolment that has had no work to do."""
        totals = np.bincount(self._who, _filled(values, 0), self._enrolments)
        return np.where(self._has_work, totals, np.nan)

    def mean(self, values: Floats | Bools, weights: Floats | Bools) -> Floats:
        return ratio(self.total(values * weights), self.total(weights))

    def least(self, values: Floats) -> Floats:
        found = np.full(self._enrolments, np.nan)
        known = np.flatnonzero(~np.isnan(values))
        np.fmin.at(found, self._who[known], values[known])
        return found

    def latest(self, values: Floats | Bools, *, by: Floats, among: Bools) -> Floats:
        """Of two tasks with one date, that of the later assessment id."""
        tasks: Ints = np.flatnonzero(among)
        who, dates = self._who[tasks], by[tasks]
        last_date = np.full(self._enrolments, -np.inf)
        np.maximum.at(last_date, who, dates)
        last_task = np.full(self._enrolments, -1)
        np.maximum.at(last_task, who, np.where(dates == last_date[who], tasks, -1))
        return np.asarray(np.append(values, np.nan)[last_task])
