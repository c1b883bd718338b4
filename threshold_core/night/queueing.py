"""Puts a night's scores to the policy, beside the flags as they stand. It writes nothing, so it can also preview.

All questions go to the policy together, since a learner has one case, one rest and one place under the pace.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools
from threshold_core.domain.dates import WEEK, day_number
from threshold_core.domain.decision import QueueRules
from threshold_core.domain.night import QueuePreview
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import SweepSummary
from threshold_core.domain.threshold import reaches
from threshold_core.policy import flagging, gate
from threshold_core.policy.draw import Draw, falls_in_comparison
from threshold_core.policy.pace import Pace
from threshold_core.store import arrivals, clock, decisions, draws, publishing
from threshold_core.store.database import Database


@dataclass(frozen=True)
class Proposal:
    """One question's scores, by enrolment key, and what is to be done with them."""

    night: SweepSummary
    scores: pd.Series[float]
    rules: QueueRules


@dataclass(frozen=True)
class Ruling:
    """For every unit that reaches its threshold or has an open flag. The arrays go with the rows of `units`."""

    units: pd.DataFrame  # `question`, indexed by enrolment key
    scored: flagging.Scored
    earlier: flagging.EarlierFlags
    clocks: flagging.Clocks
    verdict: flagging.Verdict
    draw: Draw | None
    comparison_share: float

    def of(self, question: QuestionName) -> Bools:
        return np.asarray(self.units["question"] == question)

    def new_flags(self, question: QuestionName) -> int:
        return int((self.verdict.opens & self.of(question)).sum())

    def breaks(self, proposal: Proposal) -> str | None:
        return gate.too_many_flags(proposal.rules.max_flagged, self.new_flags(proposal.night.question))

    def drawn(self) -> pd.DataFrame:
        """A row of `units` for each learner and term that is drawn tonight, and whether they are `in_comparison`."""
        rows = np.flatnonzero(self.verdict.is_drawn)
        if self.draw:
            rows = rows[np.unique(self.draw.entrant[rows], return_index=True)[1]]
        return self.units.iloc[rows].assign(in_comparison=self.verdict.is_held_back[rows])

    def preview(self, question: QuestionName) -> QueuePreview:
        verdict, earlier, learner, its = self.verdict, self.earlier, self.scored.learner, self.of(question)
        in_queue = its & (verdict.opens | (earlier.is_open & ~verdict.closes & ~earlier.is_snoozed(self.clocks)))
        waiting = its & (verdict.waits | (earlier.is_waiting & self.scored.held))
        return QueuePreview(
            new_flags=self.new_flags(question),
            flags=int(in_queue.sum()),
            learners=len(np.unique(learner[in_queue])),
            learners_waiting=len(np.unique(learner[waiting])),
            learners_held_back=len(np.unique(learner[its & verdict.is_held_back])),
        )


def _pace(db: Database, as_of: date, per_week: int) -> Pace:
    last_night = arrivals.last_night_before(db, as_of)
    this_week = arrivals.between(db, as_of - timedelta(WEEK - 1), as_of)
    return Pace(per_week, this_week, (as_of - last_night).days if last_night else 1)


def _units_of(db: Database, proposal: Proposal) -> pd.DataFrame:
    night, threshold = proposal.night, proposal.rules.threshold
    flagged = proposal.scores[reaches(proposal.scores.to_numpy(), threshold)]
    units = publishing.earlier_flags(db, night.question, flagged.index, [run.run_key for run in night.held])
    return units.assign(question=night.question, score=flagged, threshold=threshold)


def _left_alone(db: Database, question: QuestionName) -> pd.DataFrame:
    """Its flags stay as they are, and their learners keep their places."""
    return publishing.earlier_flags(db, question, [], []).assign(question=question, score=np.nan, threshold=1, held=1)


def _draw(db: Database, units: pd.DataFrame, share: float) -> Draw:
    """The units of one question stand together."""
    keys_of = {question: units.index[units["question"] == question] for question in units["question"].unique()}
    standing = pd.concat(draws.standing(db, question, keys).reindex(keys) for question, keys in keys_of.items())
    entrant = standing.groupby(["person_key", "term"]).ngroup().to_numpy()
    entrants = standing.groupby(entrant).first()
    is_undrawn = entrants["is_held_back"].isna().to_numpy()
    would_be = falls_in_comparison(entrants["lot"].to_numpy(), share)
    in_comparison = np.where(is_undrawn, would_be, entrants["is_held_back"] == 1).astype(bool)
    return Draw(entrant, (standing["has_flag"] == 1).to_numpy(), is_undrawn, in_comparison)


def rule(db: Database, as_of: date, proposals: Sequence[Proposal]) -> Ruling:
    """The pace, and the comparison group's share, are the smallest among the proposals and other decisions in force."""
    proposed = [proposal.night.question for proposal in proposals]
    others = [decision for decision in decisions.in_force(db) if decision.question not in proposed]
    units = pd.concat([*(_units_of(db, each) for each in proposals), *(_left_alone(db, it.question) for it in others)])
    learner = np.unique(units["learner_key"], return_inverse=True)[1]
    by_learner = units[["case_reviewed_on", "case_snoozed_until", "is_referred"]].groupby(learner).first()
    by_learner = by_learner.reindex(range(len(units)))
    scored = flagging.Scored(
        score=units["score"].to_numpy(float),
        learner=learner,
        held=(units["held"] > 0).to_numpy(),
        opted_out=(units["opted_out"] > 0).to_numpy(),
    )
    earlier = flagging.EarlierFlags(
        is_open=(units["is_open"] > 0).to_numpy(),
        waiting_since=units["waiting_since"].to_numpy(),
        snoozed_until=units["snoozed_until"].to_numpy(),
        reviewed_score=units["reviewed_score"].to_numpy(),
        case_reviewed_on=by_learner["case_reviewed_on"].to_numpy(),
        case_snoozed_until=by_learner["case_snoozed_until"].to_numpy(),
        is_referred=(by_learner["is_referred"] > 0).to_numpy(),
    )
    clocks = flagging.Clocks(night=day_number(as_of), calendar=day_number(clock.today(db)))

    every_rules = [each.rules for each in proposals] + [each.rules for each in others]
    share = min(rules.comparison_share for rules in every_rules)
    draw = _draw(db, units, share) if share and len(units) else None

    def at(pace: Pace | None) -> Ruling:
        verdict = flagging.decide(scored, units["threshold"].to_numpy(float), earlier, clocks, pace, draw)
        return Ruling(units[["question"]], scored, earlier, clocks, verdict, draw, share)

    per_week = gate.smallest_pace(rules.per_week for rules in every_rules)
    pace = _pace(db, as_of, per_week) if per_week else None
    ruling = at(pace)
    # A refused night is a missed one. If catching up could trip the brake, every night after it would trip it too.
    if pace and any(map(ruling.breaks, proposals)):
        return at(replace(pace, catches_up=False))
    return ruling
