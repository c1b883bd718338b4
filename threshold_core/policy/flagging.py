"""Who reaches the queue. The night writes this module's answer, and the forecast and the backtest loop over it."""

from dataclasses import dataclass

import numpy as np

from threshold_core.domain.arrays import Bools, Floats, Ints
from threshold_core.domain.threshold import reaches
from threshold_core.policy.pace import Pace, highest, places

REST_DAYS = 28
RISE_IN_ODDS = 1.5  # from 0.5 to 0.6, or from 0.9 to 0.93. Unlike the score, the odds have no ceiling
RISE_WHILE_OTHERS_WAIT = 10  # or else the same few high scores would take most of a pace's places, again and again


@dataclass(frozen=True)
class Scored:
    """One entry for each enrolment, as in every array here."""

    score: Floats  # NaN where it is not scored tonight
    learner: Ints  # numbered from 0, and below the number of enrolments
    held: Bools  # nothing happens to an enrolment whose course is held
    opted_out: Bools  # the learner cannot be contacted, and so gets a place only after everybody else


@dataclass(frozen=True)
class Clocks:
    """As day numbers. See domain/dates.py."""

    night: int
    calendar: int


@dataclass(frozen=True)
class EarlierFlags:
    is_open: Bools  # it has a flag that is open or snoozed
    waiting_since: Floats  # NaN unless it has a flag that waits for a place
    snoozed_until: Floats  # the latest date, even of a flag that has closed since. NaN if there is none
    reviewed_on: Floats  # the night's date on its latest reviewed flag. NaN if there is none
    reviewed_score: Floats  # the highest score of a reviewed flag

    @property
    def is_waiting(self) -> Bools:
        return ~np.isnan(self.waiting_since)

    def is_snoozed(self, clocks: Clocks) -> Bools:
        return self.snoozed_until > clocks.calendar

    @staticmethod
    def none(enrolments: int) -> "EarlierFlags":
        return EarlierFlags(np.zeros(enrolments, bool), *np.full((4, enrolments), np.nan))


@dataclass(frozen=True)
class Verdict:
    opens: Bools  # a new flag, or one that was waiting, reaches the queue
    waits: Bools
    stays: Bools  # in the queue
    closes: Bools
    arrivals: int  # learners who were not in the queue, and now are


def _is_resting(scores: Floats, earlier: EarlierFlags, clocks: Clocks, rise: float) -> Bools:
    too_soon = earlier.reviewed_on > clocks.night - REST_DAYS
    before = earlier.reviewed_score
    has_not_risen: Bools = scores * (1 - before) < rise * before * (1 - scores)
    return earlier.is_snoozed(clocks) | too_soon | has_not_risen


def decide(scored: Scored, threshold: float, earlier: EarlierFlags, clocks: Clocks, pace: Pace | None) -> Verdict:
    flagged = reaches(scored.score, threshold) & ~scored.held
    was_waiting = earlier.is_waiting
    rise = RISE_WHILE_OTHERS_WAIT if pace and (was_waiting & flagged).any() else RISE_IN_ODDS
    due = flagged & ~earlier.is_open & (was_waiting | ~_is_resting(scored.score, earlier, clocks, rise))

    has_a_place = np.zeros(len(due), bool)  # by learner
    has_a_place[scored.learner[earlier.is_open]] = True
    in_the_queue = np.count_nonzero(has_a_place)
    candidates = np.flatnonzero(due)
    asking = candidates[~has_a_place[scored.learner[candidates]]]
    arriving = scored.learner[asking]
    if pace:
        first_waited_on = np.fmin.reduce(earlier.waiting_since[asking], initial=clocks.night)
        urgency = np.where(scored.opted_out[asking], 0, scored.score[asking])
        arriving = highest(arriving, urgency, places(pace, clocks.night - int(first_waited_on)))
    has_a_place[arriving] = True

    opens = np.zeros(len(due), bool)
    opens[candidates] = has_a_place[scored.learner[candidates]]
    return Verdict(
        opens=opens,
        waits=due & ~opens,
        stays=flagged & earlier.is_open,
        closes=~(flagged | scored.held) & (earlier.is_open | was_waiting),
        arrivals=int(np.count_nonzero(has_a_place) - in_the_queue),
    )


def review_at_once(earlier: EarlierFlags, verdict: Verdict, scores: Floats, night: int) -> None:
    """Brings the flags to how they would stand if each that opened tonight were reviewed before the next night."""
    opens = np.flatnonzero(verdict.opens)
    earlier.reviewed_on[opens], earlier.reviewed_score[opens] = night, scores[opens]
    earlier.waiting_since[verdict.opens | verdict.closes] = np.nan
    earlier.waiting_since[verdict.waits & ~earlier.is_waiting] = night
