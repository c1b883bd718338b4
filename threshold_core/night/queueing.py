"""Puts a night's scores to the policy, beside the flags as they stand. It writes nothing, so it can also preview."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

import numpy as np
import pandas as pd

from threshold_core.domain.dates import WEEK, day_number
from threshold_core.domain.decision import QueueRules
from threshold_core.domain.night import QueuePreview
from threshold_core.domain.sweep import SweepSummary
from threshold_core.domain.threshold import reaches
from threshold_core.policy import flagging, gate
from threshold_core.policy.pace import Pace
from threshold_core.store import arrivals, clock, publishing
from threshold_core.store.database import Database


@dataclass(frozen=True)
class Ruling:
    """For every enrolment that reaches the threshold or has had a flag. The arrays go with `enrolment_keys`."""

    enrolment_keys: "pd.Index[int]"
    scored: flagging.Scored
    earlier: flagging.EarlierFlags
    clocks: flagging.Clocks
    verdict: flagging.Verdict

    def preview(self) -> QueuePreview:
        verdict, earlier, learner = self.verdict, self.earlier, self.scored.learner
        in_queue = verdict.opens | (earlier.is_open & ~verdict.closes & ~earlier.is_snoozed(self.clocks))
        waiting = verdict.waits | (earlier.is_waiting & self.scored.held)
        return QueuePreview(
            new_flags=int(verdict.opens.sum()),
            flags=int(in_queue.sum()),
            learners=len(np.unique(learner[in_queue])),
            learners_waiting=len(np.unique(learner[waiting])),
        )


def _pace(db: Database, as_of: date, per_week: int) -> Pace:
    last_night = arrivals.last_night_before(db, as_of)
    this_week = arrivals.between(db, as_of - timedelta(WEEK - 1), as_of)
    return Pace(per_week, this_week, (as_of - last_night).days if last_night else 1)


def rule(db: Database, night: SweepSummary, scores: "pd.Series[float]", rules: QueueRules) -> Ruling:
    threshold = rules.threshold
    flagged = scores[reaches(scores.to_numpy(), threshold)]
    everyone = publishing.earlier_flags(db, night.as_of, flagged.index)
    learner = np.unique(everyone["learner_key"], return_inverse=True)[1]
    by_learner = everyone.groupby(learner).first().reindex(range(len(everyone)))
    scored = flagging.Scored(
        score=flagged.reindex(everyone.index).to_numpy(),
        learner=learner,
        held=np.isin(everyone["run_key"], [run.run_key for run in night.held]),
        opted_out=(everyone["opted_out"] > 0).to_numpy(),
    )
    earlier = flagging.EarlierFlags(
        is_open=(everyone["is_open"] > 0).to_numpy(),
        waiting_since=everyone["waiting_since"].to_numpy(),
        snoozed_until=everyone["snoozed_until"].to_numpy(),
        reviewed_score=everyone["reviewed_score"].to_numpy(),
        case_reviewed_on=by_learner["case_reviewed_on"].to_numpy(),
        case_snoozed_until=by_learner["case_snoozed_until"].to_numpy(),
        is_referred=(by_learner["is_referred"] > 0).to_numpy(),
    )
    clocks = flagging.Clocks(night=day_number(night.as_of), calendar=day_number(clock.today(db)))
    pace = _pace(db, night.as_of, rules.per_week) if rules.per_week else None
    verdict = flagging.decide(scored, threshold, earlier, clocks, pace)
    # A refused night is a missed one. If catching up could trip the brake, every night after it would trip it too.
    if pace and gate.too_many_flags(rules.max_flagged, int(verdict.opens.sum())):
        verdict = flagging.decide(scored, threshold, earlier, clocks, replace(pace, catches_up=False))
    return Ruling(everyone.index, scored, earlier, clocks, verdict)
