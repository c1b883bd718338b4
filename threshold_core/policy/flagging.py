"""Who reaches the queue. The night writes this module's answer, and the backtest loops over it."""

from dataclasses import dataclass

import numpy as np

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.threshold import reaches

REST_DAYS = 28
RISE_IN_ODDS = 1.5  # from 0.5 to 0.6, or from 0.9 to 0.93. Unlike the score, the odds have no ceiling


@dataclass(frozen=True)
class EarlierFlags:
    """One entry for each enrolment, as in every array here."""

    is_open: Bools  # it has a flag that is open or snoozed
    snoozed_until: Floats  # the latest date, even of a flag that has closed since. NaN if there is none
    reviewed_on: Floats  # the night's date on its latest reviewed flag. NaN if there is none
    reviewed_score: Floats  # the highest score of a reviewed flag

    @staticmethod
    def none(enrolments: int) -> "EarlierFlags":
        return EarlierFlags(np.zeros(enrolments, bool), *np.full((3, enrolments), np.nan))


@dataclass(frozen=True)
class Clocks:
    """As day numbers. See domain/dates.py."""

    night: int
    calendar: int


@dataclass(frozen=True)
class Verdict:
    opens: Bools
    stays: Bools
    closes: Bools


def decide(scores: Floats, threshold: float, earlier: EarlierFlags, clocks: Clocks, *, held: Bools) -> Verdict:
    """A score is NaN where the enrolment is not scored. Nothing happens to an enrolment whose course is `held`."""
    flagged = reaches(scores, threshold)
    snoozed = earlier.snoozed_until > clocks.calendar
    resting = clocks.night < earlier.reviewed_on + REST_DAYS
    before = earlier.reviewed_score
    has_not_risen = scores * (1 - before) < RISE_IN_ODDS * before * (1 - scores)
    held_back = earlier.is_open | snoozed | resting | has_not_risen
    return Verdict(
        opens=flagged & ~held_back & ~held,
        stays=flagged & earlier.is_open & ~held,
        closes=~flagged & earlier.is_open & ~held,
    )


def reviewed_at_once(earlier: EarlierFlags, verdict: Verdict, scores: Floats, night: int) -> EarlierFlags:
    """The flags as they would stand if each that opened tonight were reviewed before the next night."""
    return EarlierFlags(
        earlier.is_open & ~verdict.closes,
        earlier.snoozed_until,
        np.where(verdict.opens, night, earlier.reviewed_on),
        np.where(verdict.opens, scores, earlier.reviewed_score),
    )
