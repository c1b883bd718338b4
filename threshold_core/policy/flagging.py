"""Who reaches the queue. The night writes this module's answer, and the forecast and the backtest loop over it."""

from dataclasses import dataclass

import numpy as np

from threshold_core.domain.arrays import Bools, Floats, Ints
from threshold_core.domain.threshold import reaches
from threshold_core.policy.draw import Draw
from threshold_core.policy.pace import Pace, places, whose_turn

REST_DAYS = 28
RISE_IN_ODDS = 1.5  # from 0.5 to 0.6, or from 0.9 to 0.93. Unlike the score, the odds have no ceiling
RISE_WHILE_OTHERS_WAIT = 10  # or else the same few high scores would take most of a pace's places, again and again


@dataclass(frozen=True)
class Scored:
    """One entry for each unit of each question, as in every array here."""

    score: Floats  # NaN where it is not scored tonight
    learner: Ints  # numbered from 0, and below the number of units
    held: Bools  # nothing happens to a unit whose course is held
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
    reviewed_score: Floats  # the highest score of a reviewed flag, unless rules gave it
    # These are by the learner's number.
    case_reviewed_on: Floats  # the night's date at the latest review of a flag or referral of theirs. NaN if none
    case_snoozed_until: Floats  # of a concern that is snoozed now, but at most REST_DAYS after it was
    is_referred: Bools  # they are in the queue for a referral

    @property
    def is_waiting(self) -> Bools:
        return ~np.isnan(self.waiting_since)

    def is_snoozed(self, clocks: Clocks) -> Bools:
        return self.snoozed_until > clocks.calendar

    @staticmethod
    def none(enrolments: int) -> EarlierFlags:
        nobody, never = np.zeros(enrolments, bool), np.full(enrolments, np.nan)
        return EarlierFlags(
            is_open=nobody.copy(),
            waiting_since=never.copy(),
            snoozed_until=never.copy(),
            reviewed_score=never.copy(),
            case_reviewed_on=never.copy(),
            case_snoozed_until=never.copy(),
            is_referred=nobody.copy(),
        )


@dataclass(frozen=True)
class Verdict:
    opens: Bools  # a new flag, or one that was waiting, reaches the queue
    waits: Bools
    is_held_back: Bools  # a new flag, or one that was waiting, goes to the comparison group
    is_drawn: Bools  # its learner's turn has come, for the first time in its term
    stays: Bools  # in the queue
    closes: Bools
    arrivals: int  # learners who were not in the queue, and now are


def _has_risen(scores: Floats, before: Floats, rise: float) -> Bools:
    """True where nothing was reviewed before."""
    has_not: Bools = scores * (1 - before) < rise * before * (1 - scores)
    return ~has_not


def _is_resting(learner: Ints, earlier: EarlierFlags, clocks: Clocks) -> Bools:
    is_too_soon = earlier.case_reviewed_on[learner] > clocks.night - REST_DAYS
    return is_too_soon | (earlier.case_snoozed_until[learner] > clocks.calendar)


def _at_their_turn(
    asking: Ints, needs_a_place: Bools, scored: Scored, earlier: EarlierFlags, night: int, pace: Pace
) -> Bools:
    """Which of the units that are `asking` need wait no longer."""
    first_waited_on = np.fmin.reduce(earlier.waiting_since[asking], initial=night)
    learner, urgency = scored.learner[asking], np.where(scored.opted_out[asking], 0, scored.score[asking])
    has_turn = np.zeros(len(scored.learner), bool)
    has_turn[whose_turn(learner, urgency, needs_a_place, places(pace, night - int(first_waited_on)))] = True
    return has_turn[learner]


def decide(
    scored: Scored,
    threshold: float | Floats,
    earlier: EarlierFlags,
    clocks: Clocks,
    pace: Pace | None,
    draw: Draw | None = None,
) -> Verdict:
    flagged = reaches(scored.score, threshold) & ~scored.held
    was_waiting = earlier.is_waiting
    rise = RISE_WHILE_OTHERS_WAIT if pace and (was_waiting & flagged).any() else RISE_IN_ODDS
    wanted = was_waiting | (_has_risen(scored.score, earlier.reviewed_score, rise) & ~earlier.is_snoozed(clocks))

    is_held_back, is_drawn = np.zeros((2, len(flagged)), bool)
    if draw:
        drawn_before = draw.is_held_back
        is_held_back = flagged & drawn_before & (was_waiting | ~draw.has_flag)
        wanted &= ~drawn_before
    candidates = np.flatnonzero(flagged & ~earlier.is_open & wanted)
    candidates = candidates[~_is_resting(scored.learner[candidates], earlier, clocks)]
    due = flagged & was_waiting  # a flag that waits is never dropped, though its learner rests after a referral
    due[candidates] = True

    has_a_place = earlier.is_referred.copy()  # by learner
    has_a_place[scored.learner[earlier.is_open]] = True
    in_the_queue = np.count_nonzero(has_a_place)
    asking = candidates[~has_a_place[scored.learner[candidates]]]
    if pace:
        needs_a_place = ~draw.in_comparison[draw.entrant[asking]] if draw else np.ones(len(asking), bool)
        asking = asking[_at_their_turn(asking, needs_a_place, scored, earlier, clocks.night, pace)]
    if draw:
        is_drawn[asking] = draw.is_undrawn[draw.entrant[asking]]
        is_held_back[asking] = draw.in_comparison[draw.entrant[asking]]
    has_a_place[scored.learner[asking[~is_held_back[asking]]]] = True

    opens = np.zeros(len(due), bool)
    opens[candidates] = has_a_place[scored.learner[candidates]] & ~is_held_back[candidates]
    return Verdict(
        opens=opens,
        waits=due & ~opens & ~is_held_back,
        is_held_back=is_held_back,
        is_drawn=is_drawn,
        stays=flagged & earlier.is_open,
        closes=~(flagged | scored.held) & (earlier.is_open | was_waiting),
        arrivals=int(np.count_nonzero(has_a_place) - in_the_queue),
    )


def note_the_draw(draw: Draw, verdict: Verdict) -> None:
    """Brings it to how the next night would find it."""
    draw.is_undrawn[draw.entrant[verdict.is_drawn]] = False
    draw.has_flag[verdict.is_held_back] = True


def review_at_once(earlier: EarlierFlags, verdict: Verdict, scored: Scored, night: int, *, by_rules: bool) -> None:
    """Brings the flags to how they would stand if each that opened tonight were reviewed before the next night."""
    opens = np.flatnonzero(verdict.opens)
    earlier.reviewed_score[opens] = np.nan if by_rules else scored.score[opens]
    earlier.case_reviewed_on[scored.learner[opens]] = night
    earlier.waiting_since[verdict.opens | verdict.closes | verdict.is_held_back] = np.nan
    earlier.waiting_since[verdict.waits & ~earlier.is_waiting] = night
