"""Activity up to a date.

Amounts are per open day: a day on which anybody in the course run was active. A stretch that no export covers has no
open days, so it is unknown, never zero. In a run too small to tell a quiet day from a gap in the export, the days on
which any course had activity are open too. A learner's windows begin no earlier than the learner did.
"""

from collections.abc import Sequence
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
DAYS_ACTIVE = "days active"  # an amount, like the activity table's `count`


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
        self.event_date, self.event_count = activity["date"].to_numpy(), activity["count"].to_numpy()

    def visits(self, since: float, until: float) -> slice:
        return slice(*np.searchsorted(self.date, np.clip([since, until], -(2**30), 2**30).astype(self.date.dtype)))


def _running_count(days: Bools) -> Ints:
    """For each course run, how many of the `days` come before each place in the calendar."""
    counts = np.zeros((days.shape[0], days.shape[1] + 1), np.int16)
    np.cumsum(days, axis=1, out=counts[:, 1:])
    return counts


def _in_long_gaps(closed: Bools) -> Bools:
    closed_before = _running_count(np.pad(closed, ((0, 0), (LONG_GAP - 1, LONG_GAP - 1))))
    ends_a_gap = closed_before[:, LONG_GAP:] - closed_before[:, :-LONG_GAP] == LONG_GAP
    ends_before = _running_count(ends_a_gap)
    return np.asarray(ends_before[:, LONG_GAP:] > ends_before[:, :-LONG_GAP])


class Activity:
    """Each method gives one value for each enrolment. `amount` is `count` or DAYS_ACTIVE."""

    def __init__(self, log: ActivityLog, date: int) -> None:
        roster = log.roster
        self._log, self._roster, self._date = log, roster, date
        self._starts_on = roster.starts_on[roster.run]
        self._in_term = (log.calendar >= roster.starts_on[:, None]) & (log.calendar < date)
        joined = np.bincount(roster.run, roster.joined_on < date)
        open_elsewhere = (joined <= TINY_RUN)[:, None] & self._in_term & log.active_elsewhere
        self._is_open = ((log.opened_on < date) & (log.calendar < date)) | open_elsewhere
        self._open_before = _running_count(self._is_open)

    def _between(self, counts: Ints, since: Floats | float, until: Floats | float) -> Ints:
        first, last = self._log.calendar[0], counts.shape[1] - 1
        begin, end = (np.clip(np.subtract(edge, first), 0, last).astype(int) for edge in (since, until))
        return np.asarray(counts[self._roster.run, end] - counts[self._roster.run, begin])

    def _open_days(self, since: float, until: Floats | float) -> Ints:
        return self._between(self._open_before, np.maximum(since, self._log.began_on), until)

    def total(self, amount: str, days: float = np.inf) -> Floats:
        """In the last so many days, or so far."""
        visits = self._log.visits(self._date - days, self._date)
        return np.bincount(self._log.who[visits], self._log.amounts[amount][visits], len(self._roster)).astype(float)

    def per_open_day(self, amount: str, days: float = np.inf) -> Floats:
        return ratio(self.total(amount, days), self._open_days(self._date - days, self._date))

    def before_the_start(self, amount: str) -> Floats:
        """Per open day."""
        log = self._log
        visits = log.visits(-np.inf, self._starts_on.max())
        early = log.date[visits] < self._starts_on[log.who[visits]]
        total = np.bincount(log.who[visits], log.amounts[amount][visits] * early, len(self._roster))
        return ratio(total, self._open_days(-np.inf, self._starts_on))

    @cached_property
    def _by_kind(self) -> Floats:
        log = self._log
        so_far = slice(np.searchsorted(log.event_date, np.int32(self._date)))
        totals = np.bincount(log.event_cell[so_far], log.event_count[so_far], (1 + len(log.kinds)) * len(self._roster))
        return totals.reshape(-1, len(self._roster)).astype(float)

    def of_kind(self, kind: str) -> Floats:
        """So far, per open day."""
        return ratio(self._by_kind[1 + self._log.kinds.index(kind)], self._open_days(-np.inf, self._date))

    def share_of_kind(self, kind: str) -> Floats:
        """Of all activity so far."""
        return ratio(self._by_kind[1 + self._log.kinds.index(kind)], self._by_kind.sum(axis=0))

    def days_silent(self, *, known_within: int) -> Floats:
        """Unknown where none of the last so many days was open."""
        log, visits = self._log, self._log.visits(-np.inf, self._date)
        last_active = np.full(len(self._roster), np.iinfo(log.date.dtype).min, log.date.dtype)
        np.maximum.at(last_active, log.who[visits], log.date[visits])
        first_open = log.calendar[self._is_open.argmax(axis=1)][self._roster.run]
        could_from = np.maximum(np.maximum(first_open - 1, self._roster.joined_on), self._starts_on)
        since = np.where(last_active < log.calendar[0], could_from, last_active)
        gap_days = self._between(_running_count(_in_long_gaps(self._in_term & ~self._is_open)), since, self._date)
        known = self._open_days(self._date - known_within, self._date) > 0
        return np.where(known, self._date - since - gap_days, np.nan)

    def days_since_joining_late(self) -> Floats:
        """Infinite for those who were there from the start."""
        return np.where(self._log.began_on > self._starts_on, self._date - self._log.began_on, np.inf)
