"""Registers up to a date.

An excused absence counts neither way, and nor does a class for which a learner has no row. Where registers list only
absences, the classes are the days on which anybody in the course run was absent.
"""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints, places_in, ratio
from threshold_core.domain.form import Form
from threshold_core.features.logs.roster import Roster

DAYS = 2**20  # more than lie between any two dates


class _Classes:
    """Some classes of each enrolment, one enrolment after another and each in the order of their dates."""

    def __init__(self, classes: pd.DataFrame, enrolments: int) -> None:
        self._keys = classes["who"].to_numpy() * DAYS + classes["date"].to_numpy(int)
        self._firsts = np.arange(enrolments) * DAYS
        self.begin = self._keys.searchsorted(self._firsts - DAYS // 2)
        is_absent = classes["absence"].to_numpy() == 1
        self.absences_before = np.cumulative_sum(is_absent, dtype=int, include_initial=True)
        after_attending = np.where(is_absent, 0, np.arange(len(classes)) + 1)
        self.absent_since = np.maximum.accumulate(np.r_[0, after_attending])

    def before(self, date: int) -> Ints:
        """Where each enrolment's classes end, of those before the date."""
        return np.asarray(self._keys.searchsorted(self._firsts + date))


def _with_attendances(absences: pd.DataFrame, roster: Roster) -> pd.DataFrame:
    held = absences.assign(run=roster.run[absences["who"]])[["run", "date"]].drop_duplicates()
    expected = pd.DataFrame({"who": np.arange(len(roster)), "run": roster.run}).merge(held)
    expected = expected.loc[expected["date"] >= roster.joined_on[expected["who"]], ["who", "date"]]
    return pd.concat([absences, expected.merge(absences[["who", "date"]], how="left_anti").assign(absence=0.0)])


class AttendanceLog:
    """The work that all dates share."""

    def __init__(self, roster: Roster, attendance: pd.DataFrame, form: Form) -> None:
        who = places_in(attendance["enrolment_key"], roster.keys)
        classes = pd.DataFrame({"who": who, "date": attendance["date"], "absence": form.absence(attendance["status"])})
        classes = classes[classes["date"] >= roster.joined_on[who]]
        if form.lists_only_absences and len(classes):
            classes = _with_attendances(classes, roster)
        classes = classes.take(np.lexsort((classes["absence"], classes["date"], classes["who"])))
        self.excused = _Classes(classes[classes["absence"].isna()], len(roster))
        self.counted = _Classes(classes.dropna(subset="absence"), len(roster))


class Attendance:
    """Each method gives one value for each enrolment, and NaN for one that has had no class."""

    def __init__(self, log: AttendanceLog, date: int) -> None:
        self._log, self._date = log, date

    def _window(self, last: int | None, days: int | None = None) -> tuple[Floats, Floats]:
        """The absences and the classes, of the last so many that count, or of those in the last days, or of all."""
        classes = self._log.counted
        end = classes.before(self._date)
        begin = classes.before(self._date - days) if days else classes.begin
        begin = np.maximum(begin, end - last) if last else begin
        absences = classes.absences_before[end] - classes.absences_before[begin]
        return np.where(end > begin, absences, np.nan), np.where(end > begin, end - begin, np.nan)

    def share_absent(self, *, last: int | None = None, days: int | None = None) -> Floats:
        return ratio(*self._window(last, days))

    def absences(self, *, last: int | None = None) -> Floats:
        return self._window(last)[0]

    def classes(self, *, last: int | None = None) -> Floats:
        return self._window(last)[1]

    def excused(self) -> Ints:
        return np.asarray(self._log.excused.before(self._date) - self._log.excused.begin)

    def absences_in_a_row(self) -> Floats:
        classes = self._log.counted
        end = classes.before(self._date)
        in_a_row = end - np.maximum(classes.absent_since[end], classes.begin)
        return np.asarray(np.where(end > classes.begin, in_a_row, np.nan))
