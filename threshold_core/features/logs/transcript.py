"""Learners' finished enrolments up to a date, term by term.

They stand in the order in which they ended, with running totals for each learner. So nothing that is read for one
date depends on an enrolment that ended later.
"""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Literal

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Cells, Floats, Ints, ratio
from threshold_core.domain.college import College
from threshold_core.features.peers import percentiles
from threshold_core.questions.course import dropped_before_the_start

DAYS = 2**20  # more than lie between any two dates
LONG_BREAK = 183  # days

# The latest finished term may be the unit's own. The past is all that came before its own.
Span = Literal["all", "latest", "before latest", "past"]
type Amount = Callable[[Transcript], Floats | Bools]  # one for each enrolment. NaN adds nothing


class Transcript:
    """The work that all dates share. It is done when it is first asked for."""

    def __init__(self, college: College) -> None:
        self._college = college
        self.running_total: Callable[[Amount], Floats] = cache(self._running_total)

    @cached_property
    def rows(self) -> pd.DataFrame:
        rows = self._college.enrolments[~dropped_before_the_start(self._college.enrolments)]
        known_after = np.fmax(rows["ends_on"].to_numpy(), rows["enrolled_on"].to_numpy()).astype(int)
        key = rows["learner_key"].to_numpy() * DAYS + known_after
        return rows.assign(key=key).take(np.argsort(key, kind="stable")).reset_index(drop=True)

    @cached_property
    def learner(self) -> Ints:
        """This and the next few end in a value for the row -1, which stands for none."""
        return np.append(self.rows["learner_key"], -1)

    @cached_property
    def term(self) -> Ints:
        return np.append(self.terms.get_indexer(pd.Index(self.rows["term"])), -1)

    @cached_property
    def terms(self) -> pd.Index[str]:
        terms: pd.Index[str] = pd.Index(self._college.runs["term"].unique())
        return terms

    @cached_property
    def follows(self) -> Bools:
        """Whether the row above is the same learner's."""
        return np.asarray(self.learner[:-1] == np.roll(self.learner, 1)[:-1])

    @cached_property
    def opens_a_term(self) -> Bools:
        return np.asarray(~self.follows | (self.term[:-1] != np.roll(self.term, 1)[:-1]))

    @cached_property
    def end_of_the_term_before(self) -> Ints:
        first = np.maximum.accumulate(np.where(self.opens_a_term, np.arange(len(self.rows)), 0))
        return np.append(np.where(self.follows[first], first - 1, -1), -1)

    @cached_property
    def grades(self) -> Floats:
        return self.rows["grade"].to_numpy()

    @cached_property
    def grade_ranks(self) -> Floats:
        """Among the enrolments that ended on the same day, since scales change."""
        return percentiles(self.grades, self.rows["key"].to_numpy() % DAYS)

    @cached_property
    def award_keys(self) -> Ints:
        awards = self._college.awards
        keys: Ints = awards["learner_key"].to_numpy(int) * DAYS + awards["awarded_on"].to_numpy(int)
        return np.sort(keys)

    def terms_of(self, units: pd.DataFrame) -> Ints:
        return self.terms.get_indexer(pd.Index(units["term"]))

    def _running_total(self, amount: Amount) -> Floats:
        values = pd.Series(np.nan_to_num(np.asarray(amount(self), float)))
        return np.append(values.groupby(self.learner[:-1], sort=False).cumsum(), 0)


class Earlier:
    """Each method gives one value for each unit."""

    def __init__(self, log: Transcript, units: pd.DataFrame, terms: Ints, date: int | Ints) -> None:
        """`terms` is from `log.terms_of(units)`, which many dates can share."""
        self._log, self._units, self._terms, self._date = log, units, terms, date
        self._learner = units["learner_key"].to_numpy()

    def _last_before(self, date: int | Ints) -> Ints:
        row: Ints = self._log.rows["key"].to_numpy().searchsorted(self._learner * DAYS + date) - 1
        return np.where(self._log.learner[row] == self._learner, row, -1)

    @cached_property
    def _latest(self) -> Ints:
        return self._last_before(self._date)

    @cached_property
    def _past(self) -> Ints:
        is_own = self._log.term[self._latest] == self._terms
        return np.where(is_own, self._log.end_of_the_term_before[self._latest], self._latest)

    def total(self, amount: Amount, span: Span = "all") -> Floats:
        totals, step_back = self._log.running_total(amount), self._log.end_of_the_term_before
        if span in ("all", "past"):
            return totals[self._latest if span == "all" else self._past]
        last = self._latest if span == "latest" else step_back[self._latest]
        return (totals[last] - totals[step_back[last]]).round(9)

    def total_within(self, amount: Amount, days: int) -> Floats:
        """Of the enrolments that ended in the last so many days."""
        totals = self._log.running_total(amount)
        return totals[self._latest] - totals[self._last_before(self._date - days)]

    def mean(self, amount: Amount, weight: Amount, span: Span = "all") -> Floats:
        return ratio(self.total(amount, span), self.total(weight, span))

    def of_last_past(self, column: str) -> Cells:
        """From the last enrolment to end before the unit's own term."""
        return self._log.rows[column].reindex(self._past).set_axis(self._units.index)

    def date_of_last_past(self, column: str) -> Floats:
        return self.of_last_past(column).to_numpy(float)

    def awards(self) -> Ints:
        keys, first = self._log.award_keys, self._learner * DAYS
        return np.asarray(keys.searchsorted(first + self._date) - keys.searchsorted(first))
