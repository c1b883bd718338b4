"""The question `course`: will this enrolment end badly? One undated table asks it of its rows without an outcome."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.college import College
from threshold_core.domain.dataset import says_left
from threshold_core.questions.question import Dates

STRAY_BLANKS = 0.05  # the share of a finished run that may never get a result
LAST_DAYS = 14  # or the last quarter of the run, if that is longer


def _undated(rows: pd.DataFrame) -> Bools:
    return np.isnan(rows["starts_on"].to_numpy())


def has_ended(runs: pd.DataFrame, date: Dates) -> Bools:
    return np.asarray(runs["ends_on"].to_numpy() < date)


def is_ending(runs: pd.DataFrame, date: int) -> Bools:
    """In its last days a whole class may have its results."""
    last_days = np.maximum(LAST_DAYS, (runs["ends_on"] - runs["starts_on"]) / 4)
    return np.asarray(runs["ends_on"] - date <= last_days)


def has_withdrawn(enrolments: pd.DataFrame, date: Dates) -> Bools:
    return np.asarray(enrolments["withdrawn_on"].to_numpy() < date)


def has_result(enrolments: pd.DataFrame, date: Dates) -> Bools:
    """In a running course, an outcome counts from the date of the load that first brought it."""
    posted = _undated(enrolments) | (enrolments["posted_on"].to_numpy() <= date)
    return np.asarray(enrolments["is_result"].to_numpy() & posted)


def has_joined(enrolments: pd.DataFrame, date: Dates) -> Bools:
    begun = enrolments["starts_on"].to_numpy() <= date
    return np.asarray(begun & ~(enrolments["enrolled_on"].to_numpy() >= date))


def first_that_holds(reasons: dict[str, Bools], units: pd.DataFrame) -> pd.Series[str]:
    return pd.Series(np.select(list(reasons.values()), list(reasons), ""), units.index, dtype="str")


def dropped_before_the_start(enrolments: pd.DataFrame) -> Bools:
    """Such a row is no enrolment: it gives no label, and is no part of the learner's history."""
    return np.asarray(enrolments["withdrawn_on"].to_numpy() < enrolments["starts_on"].to_numpy())


def runs_with_results(enrolments: pd.DataFrame) -> pd.Index[int]:
    """Withdrawals are recorded long before results, and passes often before fails. Alone, either would mislead.

    So a run waits until most who stayed have a result, and its blanks could not hide more fails than it shows.
    """
    stayed = enrolments["withdrawn_on"].isna() & ~says_left(enrolments["outcome"])
    known = enrolments["at_risk"].notna() & ~dropped_before_the_start(enrolments)
    each = {
        "known": known,
        "stayed": stayed,
        "results": stayed & known,
        "blanks": stayed & enrolments["outcome"].isna(),
        "fails": stayed & enrolments["at_risk"].eq(1),
        "undated": _undated(enrolments),
    }
    run = pd.DataFrame(each).groupby(enrolments["run_key"]).sum()
    few_blanks = run["blanks"] <= np.maximum(run["fails"], STRAY_BLANKS * run["stayed"])
    complete = (run["results"] > 0.5 * run["stayed"]) & few_blanks
    any_will_do = (run["stayed"] == 0) | (run["undated"] > 0)
    with_labels: pd.DataFrame = run[complete | (any_will_do & (run["known"] > 0))]
    return with_labels.index


@dataclass(frozen=True)
class CourseQuestion:
    first_day: int  # of a course run, on which it is scored

    def units(self, college: College, date: int) -> pd.DataFrame:
        return college.enrolments.assign(closes_on=college.enrolments["ends_on"])

    def is_held(self, units: pd.DataFrame, held_enrolments: pd.DataFrame) -> Bools:
        return units.index.isin(held_enrolments.index)

    def is_under_way(self, runs: pd.DataFrame, date: Dates) -> Bools:
        return np.asarray((runs["starts_on"].to_numpy() + self.first_day <= date) & ~has_ended(runs, date))

    def is_present(self, enrolments: pd.DataFrame, date: Dates) -> Bools:
        return has_joined(enrolments, date) & ~has_withdrawn(enrolments, date) & ~has_ended(enrolments, date)

    def has_finished(self, units: pd.DataFrame, date: int) -> Bools:
        return has_withdrawn(units, date) | has_result(units, date)

    def is_scored(self, units: pd.DataFrame, date: Dates) -> Bools:
        attending = self.is_under_way(units, date) & self.is_present(units, date)
        return (attending | _undated(units)) & ~has_result(units, date)

    def why_not_scored(self, units: pd.DataFrame, date: int) -> pd.Series[str]:
        reasons = {
            "the learner withdrew": has_withdrawn(units, date),
            "the course run ended": has_ended(units, date),
            "the outcome is known": has_result(units, date),
            "the enrolment is no longer scored": ~self.is_scored(units, date),
        }
        return first_that_holds(reasons, units)

    def labels(self, units: pd.DataFrame, date: int) -> Floats:
        over = _undated(units) | has_ended(units, date)
        known = over & units["run_key"].isin(runs_with_results(units[over])).to_numpy()
        return np.where(known & ~dropped_before_the_start(units), units["at_risk"], np.nan)


class GivenScoreQuestion(CourseQuestion):
    """Of the rows of one table that the college's own model has scored."""

    def is_scored(self, units: pd.DataFrame, date: Dates) -> Bools:
        return super().is_scored(units, date) & units["given_score"].notna().to_numpy()

    def labels(self, units: pd.DataFrame, date: int) -> Floats:
        return np.where(units["given_score"].notna(), super().labels(units, date), np.nan)
