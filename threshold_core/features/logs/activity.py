"""Activity up to a date.

Amounts are per open day: a day on which anybody in the course run was active. A stretch that no export covers has no
open days, so it is unknown, never zero. In a run too small to tell a quiet day from a gap in the export, the days on
which any course had activity are open too. A learner's windows begin no earlier than the learner did.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints, places_in, ratio
from threshold_core.domain.dates import EARLIEST_DAY
from threshold_core.domain.events import daily_visits
from threshold_core.domain.inputs import AMOUNTS
from threshold_core.features.logs.roster import Roster

LONG_GAP = 7  # closed days in a row. They are a holiday or a gap in the export, and nobody's silence
TINY_RUN = 5  # enrolments
NEVER = -(2**30)  # before every date
DAYS_ACTIVE = "days active"  # an amount, like the activity table's `count`


@dataclass(frozen=True)
class SoFar:
    """Each enrolment's activity before a date."""

    date: float
    amounts: dict[str, Floats]
    by_kind: Floats  # the count, in a row for each slot of a kind
    last_active: Floats  # -inf if never


def _places_between(dates: Ints, since: float, until: float) -> slice:
    # Edges of another type would have NumPy convert all the dates.
    edges = np.array([max(since, NEVER), max(until, NEVER)], dates.dtype)
    return slice(*dates.searchsorted(edges))


class ActivityLog:
    """The work that all dates share. A visit is one enrolment's activity on one day."""

    def __init__(
        self, roster: Roster, activity: pd.DataFrame, until: int, kinds: Sequence[str], active_anywhere: Ints
    ) -> None:
        first_start = int(roster.starts_on.min())
        begin, end = np.searchsorted(activity["date"], [first_start + EARLIEST_DAY, until])
        activity = activity.iloc[begin:end]
        firsts = np.flatnonzero(daily_visits(activity))
        self.roster, self.kinds = roster, list(kinds)
        self.date = activity["date"].to_numpy()[firsts]
        self.who = places_in(activity["enrolment_key"].to_numpy()[firsts], roster.keys)
        self.amounts = {name: np.add.reduceat(activity[name].to_numpy(), firsts) for name in AMOUNTS}
        self.amounts[DAYS_ACTIVE] = np.ones(len(firsts))

        self.began_on = roster.joined_on.copy()
        np.minimum.at(self.began_on, self.who, self.date.astype(float))
        self.calendar = np.arange(self.date.min(initial=first_start), max(until, first_start + 1))
        self.active_elsewhere = np.isin(self.calendar, active_anywhere)
        # A day is open only once somebody who was active on it has joined, as only then could an export have shown it.
        opened_on = np.full(len(roster.run_keys) * len(self.calendar), np.inf)
        run_and_day = roster.run[self.who] * len(self.calendar) + self.date - self.calendar[0]
        np.minimum.at(opened_on, run_and_day, roster.joined_on[self.who])
        self.opened_on = opened_on.reshape(len(roster.run_keys), -1)

        # Any other kind has the slot 0.
        slot_of_kind = pd.Index(self.kinds).get_indexer(activity["kind"].cat.categories) + 1
        who_of_event = np.repeat(self.who, np.diff(firsts, append=len(activity)))
        self.event_cell = slot_of_kind[activity["kind"].cat.codes.to_numpy()] * len(roster) + who_of_event
        self.event_date, self.event_count = activity["date"].to_numpy(), activity["count"].to_numpy(float)

        self.starts_on = roster.starts_on
        self._nothing_yet = SoFar(
            -np.inf,
            {name: np.zeros(len(roster)) for name in self.amounts},
            np.zeros((1 + len(self.kinds), len(roster))),
            np.full(len(roster), -np.inf),
        )
        self._latest = self._nothing_yet

    def visits(self, since: float, until: float) -> slice:
        return _places_between(self.date, since, until)

    def so_far(self, date: int) -> SoFar:
        """Goes on from the date that was last asked for, so dates are quickest in their order.

        Amounts are added one at a time, so the sums are the same to the last digit from wherever it goes on.
        """
        earlier = self._latest if self._latest.date <= date else self._nothing_yet
        visits, events = self.visits(earlier.date, date), _places_between(self.event_date, earlier.date, date)
        amounts = {name: totals.copy() for name, totals in earlier.amounts.items()}
        by_kind, last_active = earlier.by_kind.copy(), earlier.last_active.copy()
        for name, totals in amounts.items():
            np.add.at(totals, self.who[visits], self.amounts[name][visits])
        np.add.at(by_kind.reshape(-1), self.event_cell[events], self.event_count[events])
        np.maximum.at(last_active, self.who[visits], self.date[visits].astype(float))
        self._latest = SoFar(date, amounts, by_kind, last_active)
        return self._latest

    @cached_property
    def before_the_start(self) -> dict[str, Floats]:
        """Each amount's total."""
        visits = self.visits(-np.inf, float(self.starts_on.max()))
        who = self.who[visits]
        early = self.date[visits] < self.starts_on[who]
        return {
            name: np.bincount(who, amounts[visits] * early, len(self.roster)).astype(float)
            for name, amounts in self.amounts.items()
        }


def _running_count(days: Bools) -> Ints:
    """For each course run, how many of the `days` come before each place in the calendar."""
    counts = np.zeros((days.shape[0], days.shape[1] + 1), np.int16)
    np.cumsum(days, axis=1, out=counts[:, 1:])
    return counts


def _in_long_gaps(closed: Bools) -> Bools:
    margin = np.zeros((len(closed), LONG_GAP - 1), bool)
    closed_before = _running_count(np.concatenate([margin, closed, margin], axis=1))
    ends_a_gap = closed_before[:, LONG_GAP:] - closed_before[:, :-LONG_GAP] == LONG_GAP
    ends_before = _running_count(ends_a_gap)
    return np.asarray(ends_before[:, LONG_GAP:] > ends_before[:, :-LONG_GAP])


class Activity:
    """Each method gives one value for each enrolment. `amount` is `count` or DAYS_ACTIVE."""

    def __init__(self, log: ActivityLog, date: int) -> None:
        roster = log.roster
        self._log, self._roster, self._date = log, roster, date
        self._so_far = log.so_far(date)
        self._in_term = (log.calendar >= roster.first_starts_on[:, None]) & (log.calendar < date)
        joined = np.bincount(roster.run, roster.joined_on < date)
        open_elsewhere = (joined <= TINY_RUN)[:, None] & self._in_term & log.active_elsewhere
        self._is_open = ((log.opened_on < date) & (log.calendar < date)) | open_elsewhere
        self._open_before = _running_count(self._is_open)
        self._open_days_by_window: dict[float, Floats] = {}

    def _before(self, counts: Ints, day: Floats | float) -> Ints:
        """Each enrolment's entry in a running count."""
        place = np.clip(day - self._log.calendar[0], 0, counts.shape[1] - 1).astype(int)
        return np.asarray(counts.take(self._roster.run * counts.shape[1] + place))

    @cached_property
    def _open_before_beginning(self) -> Ints:
        return self._before(self._open_before, self._log.began_on)

    def _open_before_day(self, day: float) -> Ints:
        """Read once for each run, as the day is the same for all."""
        place = min(max(day - self._log.calendar[0], 0), len(self._log.calendar))
        return self._open_before[:, int(place)].take(self._roster.run)

    def _open_days(self, days: float) -> Floats:
        """Of the last so many. NaN where there are none, to divide by."""
        if days not in self._open_days_by_window:
            before_window = np.maximum(self._open_before_day(self._date - days), self._open_before_beginning)
            open_days = self._open_before_day(self._date) - before_window
            self._open_days_by_window[days] = np.where(open_days > 0, open_days, np.nan)
        return self._open_days_by_window[days]

    def total(self, amount: str, days: float = np.inf) -> Floats:
        """In the last so many days, or so far."""
        if days == np.inf:
            return self._so_far.amounts[amount].copy()
        visits = self._log.visits(self._date - days, self._date)
        return np.bincount(self._log.who[visits], self._log.amounts[amount][visits], len(self._roster)).astype(float)

    def per_open_day(self, amount: str, days: float = np.inf) -> Floats:
        return self.total(amount, days) / self._open_days(days)

    @cached_property
    def _open_days_before_the_start(self) -> Ints:
        return self._before(self._open_before, self._log.starts_on) - self._open_before_beginning

    def before_the_start(self, amount: str) -> Floats:
        """Per open day."""
        return ratio(self._log.before_the_start[amount], self._open_days_before_the_start)

    def of_kind(self, kind: str) -> Floats:
        """So far, per open day."""
        return np.asarray(self._so_far.by_kind[1 + self._log.kinds.index(kind)] / self._open_days(np.inf))

    @cached_property
    def _shares_by_kind(self) -> Floats:
        return ratio(self._so_far.by_kind, self._so_far.by_kind.sum(axis=0))

    def share_of_kind(self, kind: str) -> Floats:
        """Of all activity so far."""
        return np.asarray(self._shares_by_kind[1 + self._log.kinds.index(kind)])

    def days_silent(self, *, known_within: int) -> Floats:
        """Unknown where none of the last so many days was open."""
        log, last_active = self._log, self._so_far.last_active
        first_open = log.calendar[self._is_open.argmax(axis=1)][self._roster.run]
        could_from = np.maximum(np.maximum(first_open - 1, self._roster.joined_on), log.starts_on)
        since = np.where(last_active < log.calendar[0], could_from, last_active)
        in_gaps = _running_count(_in_long_gaps(self._in_term & ~self._is_open))
        gap_days = self._before(in_gaps, self._date) - self._before(in_gaps, since)
        return np.where(self._open_days(known_within) > 0, self._date - since - gap_days, np.nan)

    def days_since_joining_late(self) -> Floats:
        """Infinite for those who were there from the start of the run."""
        began_on, roster = self._log.began_on, self._roster
        return np.where(began_on > roster.run_starts_on[roster.run], self._date - began_on, np.inf)
