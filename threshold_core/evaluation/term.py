"""A term, night by night, under the nights' own policy, with each flag reviewed on its day."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints
from threshold_core.domain.dates import WEEK
from threshold_core.domain.term import OverTerm
from threshold_core.evaluation.hindsight import share
from threshold_core.policy import flagging
from threshold_core.policy.draw import Draw
from threshold_core.policy.pace import Pace

DAYS_OF_WARNING = 14  # before a withdrawal, for a flag to be in time


def late_from(enrolments: pd.DataFrame) -> Floats:
    """The first date on which a flag is no longer in time."""
    halfway = (enrolments["starts_on"] + enrolments["ends_on"]) // 2
    return np.asarray(np.fmin(halfway, enrolments["withdrawn_on"] - DAYS_OF_WARNING) + 1)


@dataclass(frozen=True)
class Cohort:
    """Scored enrolments, and what became of them. Nights are numbered from the first."""

    learner: Ints  # numbered from 0, without gaps
    label: Floats  # 1, 0, or NaN if the outcome is unknown
    late_from: Floats  # a night

    def by_learner(self, values: Floats, combine: np.ufunc) -> Floats:
        found = np.full(self.learner.max(initial=-1) + 1, np.nan)
        combine.at(found, self.learner, values)
        return found

    @cached_property
    def learner_label(self) -> Floats:
        return self.by_learner(self.label, np.fmax)

    @cached_property
    def learner_late_from(self) -> Floats:
        """NaN for a learner who is not at risk."""
        return self.by_learner(np.where(self.label == 1, self.late_from, np.nan), np.fmax)


@dataclass(frozen=True)
class Replay:
    opened: list[Ints]  # on each night, the enrolments whose flags reached the queue
    arrivals: Ints  # on each night, the number of learners who did
    first_opened: Floats  # each enrolment's first such night, or NaN
    waited: Bools  # whether it ever waited for a place
    draw: Draw | None


def replay(
    scores: Floats,
    learner: Ints,
    threshold: float,
    paces: Sequence[int] | None,
    *,
    by_rules: bool,
    draw: Draw | None = None,
) -> Replay:
    """`scores` has a row for each night and a column for each enrolment. `paces` has the pace of each night.

    The `draw` is left as the last night leaves it.
    """
    earlier, nobody = flagging.EarlierFlags.none(len(learner)), np.zeros(len(learner), bool)
    first_opened, waited = np.full(len(learner), np.nan), nobody.copy()
    opened: list[Ints] = []
    arrivals: list[int] = []
    for night, tonight in enumerate(scores):
        pace = Pace(paces[night], [*arrivals[1 - WEEK :], 0]) if paces else None
        scored, clocks = flagging.Scored(tonight, learner, held=nobody, opted_out=nobody), flagging.Clocks(night, night)
        verdict = flagging.decide(scored, threshold, earlier, clocks, pace, draw)
        flagging.review_at_once(earlier, verdict, scored, night, by_rules=by_rules)
        if draw:
            flagging.note_the_draw(draw, verdict)
        opens = np.flatnonzero(verdict.opens)
        first_opened[opens] = np.fmin(first_opened[opens], night)
        waited |= verdict.waits
        opened.append(opens)
        arrivals.append(verdict.arrivals)
    return Replay(opened, np.array(arrivals), first_opened, waited, draw)


@dataclass(frozen=True)
class Share:
    """Some learners among others."""

    part: Bools
    whole: Bools

    @property
    def value(self) -> float | None:
        return share(int(self.part.sum()), int(self.whole.sum()))

    def among(self, learners: Ints) -> Share:
        return Share(self.part[learners], self.whole[learners])


@dataclass(frozen=True)
class Shares:
    """See OverTerm. A learner whose outcome is unknown is in none."""

    recall: Share
    in_time: Share
    precision: Share
    others_flagged: Share

    @staticmethod
    def of(cohort: Cohort, first_opened: Floats) -> Shares:
        reached_on = cohort.by_learner(first_opened, np.fmin)
        reached, at_risk, others = ~np.isnan(reached_on), cohort.learner_label == 1, cohort.learner_label == 0
        return Shares(
            recall=Share(reached & at_risk, at_risk),
            in_time=Share(reached_on < cohort.learner_late_from, at_risk),
            precision=Share(reached & at_risk, reached & (at_risk | others)),
            others_flagged=Share(reached & others, others),
        )


def weekly(nightly: Ints) -> Ints:
    """Totals for each seven nights from the first."""
    return np.add.reduceat(nightly, np.arange(0, len(nightly), WEEK))


def as_it_happened(enrolments: pd.DataFrame, arrivals: Sequence[int]) -> OverTerm:
    """From real flags. `enrolments` has `learner_key`, `at_risk` and `first_opened`, and its dates are nights."""
    learner = np.unique(enrolments["learner_key"], return_inverse=True)[1]
    cohort = Cohort(learner, enrolments["at_risk"].to_numpy(), late_from(enrolments))
    return over_term(Shares.of(cohort, enrolments["first_opened"].to_numpy()), weekly(np.array(arrivals)))


def over_term(shares: Shares, by_week: Floats | Ints) -> OverTerm:
    so_far = np.floor(by_week.cumsum() + 0.5).astype(int)  # rounded so that fractions of a learner add up
    whole_learners = np.diff(so_far, prepend=0)
    return OverTerm(
        recall=shares.recall.value,
        in_time=shares.in_time.value,
        precision=shares.precision.value,
        others_flagged=shares.others_flagged.value,
        per_week=float(by_week.mean()),
        busiest_week=int(whole_learners.max()),
        by_week=whole_learners.tolist(),
    )
