"""What a finished term's nightly scores would have meant for reviewers and learners."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.evidence import BacktestRow
from threshold_core.evaluation import term


@dataclass(frozen=True)
class ScoredTerm:
    """Those who were never scored, having left before the first night, are not in it."""

    enrolments: pd.DataFrame
    cohort: term.Cohort
    first_night: int
    scores: Floats  # a row for each night
    by_rules: bool

    @staticmethod
    def of(enrolments: pd.DataFrame, scores: pd.DataFrame, *, by_rules: bool = False) -> ScoredTerm:
        """`scores` has `date`, `score`, and `who`: a place in `enrolments`."""
        who, date = scores["who"].to_numpy(), scores["date"].to_numpy()
        first_night = int(date.min())
        nightly = np.full((date.max() - first_night + 1, len(enrolments)), np.nan)
        nightly[date - first_night, who] = scores["score"].to_numpy()
        is_scored = np.bincount(who, minlength=len(enrolments)) > 0
        scored = enrolments[is_scored]
        learner = np.unique(scored["learner_key"], return_inverse=True)[1]
        cohort = term.Cohort(learner, scored["at_risk"].to_numpy(), term.late_from(scored) - first_night)
        return ScoredTerm(scored, cohort, first_night, np.ascontiguousarray(nightly[:, is_scored]), by_rules)

    def replay(self, threshold: float, per_week: int | None) -> term.Replay:
        paces = None if per_week is None else [per_week] * len(self.scores)
        return term.replay(self.scores, self.cohort.learner, threshold, paces, by_rules=self.by_rules)


def backtest_row(scored: ScoredTerm, threshold: float, per_week: int | None) -> BacktestRow:
    replayed = scored.replay(threshold, per_week)
    shares = term.Shares.of(scored.cohort, replayed.first_opened)
    flags_by_week = term.weekly(np.array([len(opened) for opened in replayed.opened]))
    ever = ~np.isnan(replayed.first_opened)
    left_on = scored.enrolments["withdrawn_on"].to_numpy() - scored.first_night
    withdrew = ~np.isnan(left_on)
    warned = replayed.first_opened <= left_on
    warning = (left_on - replayed.first_opened)[warned]

    def share_flagged(group: Bools) -> float | None:
        return term.Share(ever & group, group).value

    return BacktestRow(
        threshold=threshold,
        over_term=term.over_term(shares, term.weekly(replayed.arrivals)),
        new_flags_by_week=flags_by_week.tolist(),
        new_flags_per_week=float(flags_by_week.mean()),
        at_risk_ever_flagged=share_flagged(scored.cohort.label == 1),
        others_ever_flagged=share_flagged(scored.cohort.label == 0),
        withdrew=int(withdrew.sum()),
        flagged_before_withdrawing=term.Share(warned, withdrew).value,
        median_days_of_warning=float(np.median(warning)) if len(warning) else None,
    )
