"""The question `return`: will this learner fail to come back after this term?

A unit is a learner's term. It is filed under the first enrolment that they had in it, which gives its flags a key and
a reviewer. Its `ends_on` is the term's, and it has these dates besides:

- `last_night`: the last on which it is scored, as the learner then enrols again or graduates, or the answer is known.
- `back_on` and `awarded_on`: when that happened, if it did.
- `undone_from` and `undone_until`: between these the learner held a later place, which they gave up before it began.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints, matching_pairs
from threshold_core.domain.college import College
from threshold_core.questions.course import dropped_before_the_start, first_that_holds, has_joined, has_withdrawn
from threshold_core.questions.question import Dates

MOST = 0.5


def _first_enrolments(college: College) -> pd.DataFrame:
    """One for each learner and term. They have withdrawn from the term once they have from all of it."""
    rows = college.enrolments[~dropped_before_the_start(college.enrolments)]
    unit = rows.groupby(["learner_key", "term"], sort=False).ngroup()
    first = rows["starts_on"].clip(lower=rows["enrolled_on"]).groupby(unit).idxmin()
    withdrawn_on = rows["withdrawn_on"].fillna(np.inf).groupby(unit).transform("max").replace(np.inf, np.nan)
    return rows.assign(withdrawn_on=withdrawn_on).loc[np.sort(first)].reset_index(drop=True)


def _pairs(units: pd.DataFrame, rows: pd.DataFrame, *columns: str) -> tuple[Ints, list[Floats]]:
    """Each unit's place once for each of its learner's rows, and those rows' values."""
    order = np.argsort(rows["learner_key"].to_numpy(), kind="stable")
    who, places = matching_pairs(units["learner_key"].to_numpy(), rows["learner_key"].to_numpy()[order])
    return who, [rows[column].to_numpy(float)[order][places] for column in columns]


def _for_each(units: pd.DataFrame, who: Ints, dates: Floats, which: Bools, combine: np.ufunc) -> Floats:
    found = np.full(len(units), np.nan)
    combine.at(found, who[which], dates[which])
    return found


def _what_followed(college: College, units: pd.DataFrame, term_starts_on: Floats) -> dict[str, Floats]:
    """A later enrolment may overlap the term's second half, and must outlast it. It is known once it is made."""
    ends_on, closes_on = units["ends_on"].to_numpy(), units["closes_on"].to_numpy()
    columns = "starts_on", "ends_on", "enrolled_on", "withdrawn_on"
    who, (starts, ends, enrolled, withdrawn) = _pairs(units, college.enrolments, *columns)
    is_later = (starts > (term_starts_on + ends_on)[who] / 2) & (ends > ends_on[who]) & (starts <= closes_on[who])
    known_on, was_dropped = np.where(np.isnan(enrolled), starts, enrolled), withdrawn < starts
    was_undone = is_later & was_dropped & (enrolled < withdrawn)

    holder, [awarded_on] = _pairs(units, college.awards, "awarded_on")
    is_in_time = (awarded_on >= term_starts_on[holder]) & (awarded_on <= closes_on[holder])
    return {
        "back_on": _for_each(units, who, known_on, is_later & ~was_dropped, np.fmin),
        "undone_from": _for_each(units, who, enrolled, was_undone, np.fmin),
        "undone_until": _for_each(units, who, withdrawn, was_undone, np.fmax),
        "awarded_on": _for_each(units, holder, awarded_on, is_in_time, np.fmin),
    }


def _labels(units: pd.DataFrame, date: int) -> pd.Series[float]:
    """Where the export stops short of the terms that followed, everybody would seem to have left.

    So a term gives labels only if most of its learners stayed, or if some did and later terms cover all its break.
    """
    stayed = (units["back_on"] < date) | units["awarded_on"].notna()
    covered_until = units["ends_on"][units["starts_on"] < date].max()
    some_came_back = (units["back_on"] < date).groupby(units["term"]).transform("any")
    most_stayed = stayed.groupby(units["term"]).transform("mean") >= MOST
    is_covered = some_came_back & (most_stayed | (units["closes_on"] <= covered_until))
    return (~stayed).astype(float).where(is_covered & (units["closes_on"] < date))


@dataclass(frozen=True)
class ReturnQuestion:
    first_day: int  # of the learner's term, on which it is scored
    return_days: int

    def units(self, college: College, date: int) -> pd.DataFrame:
        units, runs_of_term = _first_enrolments(college), college.runs.groupby("term")
        term_starts_on = units["term"].map(runs_of_term["starts_on"].min()).to_numpy(float)
        ends_on = units["term"].map(runs_of_term["ends_on"].max()).astype(float)
        units = units.assign(subject="", ends_on=ends_on, closes_on=ends_on + self.return_days)
        units = units.assign(**_what_followed(college, units, term_starts_on))
        last_night = units[["closes_on", "back_on", "awarded_on"]].min(axis=1)
        return units.assign(last_night=last_night, at_risk=_labels(units, date))

    def is_present(self, enrolments: pd.DataFrame, date: int) -> Bools:
        """A course that has ended still tells how the term went."""
        return has_joined(enrolments, date) & ~has_withdrawn(enrolments, date)

    def has_begun(self, units: pd.DataFrame, date: Dates) -> Bools:
        return np.asarray((units["starts_on"].to_numpy() + self.first_day <= date) & has_joined(units, date))

    def holds_a_later_place(self, units: pd.DataFrame, date: Dates) -> Bools:
        for_a_while = (units["undone_from"].to_numpy() < date) & (date <= units["undone_until"].to_numpy())
        return np.asarray(for_a_while | (units["back_on"].to_numpy() < date))

    def is_scored(self, units: pd.DataFrame, date: Dates) -> Bools:
        is_open = date <= units["last_night"].to_numpy()
        return np.asarray(self.has_begun(units, date) & is_open & ~self.holds_a_later_place(units, date))

    def is_held(self, units: pd.DataFrame, held_enrolments: pd.DataFrame) -> Bools:
        return units["learner_key"].isin(held_enrolments["learner_key"]).to_numpy()

    def has_finished(self, units: pd.DataFrame, date: int) -> Bools:
        """Nobody: one who withdraws is still scored."""
        return np.zeros(len(units), bool)

    def why_not_scored(self, units: pd.DataFrame, date: int) -> pd.Series[str]:
        reasons = {
            "the learner enrolled again": self.holds_a_later_place(units, date),
            "the learner finished their programme": units["awarded_on"].to_numpy() < date,
            "the time for coming back has passed": units["closes_on"].to_numpy() < date,
            "the learner's term is no longer scored": ~self.is_scored(units, date),
        }
        return first_that_holds(reasons, units)

    def labels(self, units: pd.DataFrame, date: int) -> Floats:
        return units["at_risk"].to_numpy()
