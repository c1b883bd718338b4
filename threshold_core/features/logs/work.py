"""Assessed work up to a date.

Marks count relative to the others given for the same assessment, since scales differ between courses and years. An
assessment counts once somebody has submitted it: until then the export may simply not cover it. Of an assessment that
is not due yet, neither the date nor the weight is used, as both can still change. Work that was due before a learner
joined is not theirs to do.
"""

from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints, matching_pairs, places_in, ratio
from threshold_core.features.logs.roster import Roster
from threshold_core.features.peers import percentiles


class WorkLog:
    """The work that all dates share. A task is one assessment for one enrolment of its course run."""

    def __init__(
        self, roster: Roster, assessments: pd.DataFrame, submissions: pd.DataFrame, mark_delay_days: int
    ) -> None:
        self.roster = roster
        assessments = assessments.assign(run=places_in(assessments["run_key"], roster.run_keys))
        self.assessments = assessments.sort_values(["run", "assessment_id"], ignore_index=True)
        self.who, self.assessment = matching_pairs(roster.run, self.assessments["run"].to_numpy())

        who = places_in(submissions["enrolment_key"], roster.keys)
        listed = self.assessments[["run", "assessment_id"]].reset_index(names="assessment")
        self.submissions = submissions.assign(who=who, run=roster.run[who]).merge(listed, on=["run", "assessment_id"])
        tasks = self.who * len(listed) + self.assessment
        self.task_of = np.searchsorted(tasks, self.submissions["who"] * len(listed) + self.submissions["assessment"])
        submitted_on = self.submissions["submitted_on"].to_numpy()
        given = self.submissions["graded_is_given"]
        self.graded_on = np.where(given, self.submissions["graded_on"], submitted_on + mark_delay_days)
        self.handed_on = np.full(len(tasks), np.inf)
        np.minimum.at(self.handed_on, self.task_of, submitted_on)


class Work:
    """Its arrays have an entry for each task. `total`, `mean`, `least` and `latest` give one for each enrolment."""

    def __init__(self, log: WorkLog, date: int, present: Bools) -> None:
        self._log, self._date = log, date
        joined_on = log.roster.joined_on[log.who]
        handed = (log.handed_on < date) & (joined_on < date)
        is_covered = np.bincount(log.assessment, handed, len(log.assessments)) > 0
        self._tasks = np.flatnonzero(is_covered[log.assessment])
        self._who, self._assessment = log.who[self._tasks], log.assessment[self._tasks]
        self._joined = joined_on[self._tasks] < date

        self.handed, self.handed_on = handed[self._tasks], log.handed_on[self._tasks]
        self.due_on = self.of_assessment("due_on")
        self.excused = (self.due_on < joined_on[self._tasks]) & ~self.handed
        self.due = (self.due_on < date) & ~self.excused
        self.missed = self.due & ~self.handed
        self.weight = self.due * np.nan_to_num(self.of_assessment("weight"), nan=1)
        owing = present[self._who] & ~self.excused
        self.share_handed = np.nan_to_num(ratio(self._in_class(self.handed & owing), self._in_class(owing)))
        self._has_work = np.bincount(self._who, ~self.excused, len(log.roster)) > 0

        self.mark = self.of_marked_submission("score")
        self.marked = ~np.isnan(self.mark)

    def of_assessment(self, column: str) -> Floats:
        return np.asarray(self._log.assessments[column].to_numpy(float)[self._assessment])

    def of_marked_submission(self, column: str) -> Floats:
        """From the last submission whose mark was known before the date."""
        submissions = self._log.submissions
        known = (submissions["submitted_on"].to_numpy() < self._date) & (self._log.graded_on < self._date)
        rows = np.flatnonzero(known & ~np.isnan(submissions["score"].to_numpy()))
        last_row = np.full(len(self._log.who), -1)
        np.maximum.at(last_row, self._log.task_of[rows], rows)
        values = np.append(submissions[column].to_numpy(float), np.nan)
        return np.where(self._joined, values[last_row[self._tasks]], np.nan)

    def _in_class(self, values: Floats | Bools) -> Floats:
        """The sum over all tasks of the same assessment."""
        return np.bincount(self._assessment, np.nan_to_num(values))[self._assessment].astype(float)

    @cached_property
    def class_average(self) -> Floats:
        return ratio(self._in_class(self.mark), self._in_class(self.marked))

    @cached_property
    def standing(self) -> Floats:
        """Of the mark, from 0 to 1."""
        return percentiles(self.mark, self._assessment)

    @cached_property
    def z_score(self) -> Floats:
        gap = self.mark - self.class_average
        spread = np.sqrt(ratio(self._in_class(gap**2), self._in_class(self.marked)))
        return np.clip(gap / (spread + 1e-9), -4, 4)

    @cached_property
    def share_of_best(self) -> Floats:
        best = np.full(len(self._log.assessments), -np.inf)
        np.maximum.at(best, self._assessment[self.marked], self.mark[self.marked])
        return ratio(self.mark, best[self._assessment])

    def total(self, values: Floats | Bools) -> Floats:
        """NaN adds nothing. Like the rest, it is unknown for an enrolment that has had no work to do."""
        totals = np.bincount(self._who, np.where(np.isnan(values), 0, values), len(self._has_work))
        return np.where(self._has_work, totals, np.nan)

    def mean(self, values: Floats | Bools, weights: Floats | Bools) -> Floats:
        return ratio(self.total(values * weights), self.total(weights))

    def least(self, values: Floats) -> Floats:
        found = np.full(len(self._has_work), np.nan)
        np.fmin.at(found, self._who, values)
        return found

    def latest(self, values: Floats | Bools, *, by: Floats, among: Bools) -> Floats:
        """Of two tasks with one date, that of the later assessment id."""
        tasks: Ints = np.flatnonzero(among)
        last_date = np.full(len(self._has_work), -np.inf)
        np.maximum.at(last_date, self._who[tasks], by[tasks])
        tasks = tasks[by[tasks] == last_date[self._who[tasks]]]
        last_task = np.full(len(self._has_work), -1)
        np.maximum.at(last_task, self._who[tasks], tasks)
        return np.asarray(np.append(values, np.nan)[last_task])
