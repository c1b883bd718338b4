"""What a term's nightly scores would have meant for reviewers and learners."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.evaluation.counts import checked, share
from threshold_core.tables import Floats


@dataclass(frozen=True)
class BacktestRow:
    threshold: float
    new_flags_by_week: list[int]
    new_flags_per_week: float
    at_risk_ever_flagged: float | None
    others_ever_flagged: float | None
    withdrew: int
    flagged_before_withdrawing: float | None
    median_days_of_warning: float | None  # from the first flag to the withdrawal


class Replay:
    """Takes the nights in order. Every flag is taken as reviewed on its day, so it rests before it can return."""

    def __init__(self, enrolments: pd.DataFrame, at: Sequence[float], *, rest_days: int, rise: float) -> None:
        self.enrolments = enrolments.set_index("enrolment_key")
        self.thresholds = checked(at)[:, None]
        self.rest_days, self.rise = rest_days, rise
        shape = (len(self.thresholds), len(enrolments))
        self.first_on, self.last_on, self.last_score = np.full(shape, np.inf), np.full(shape, -np.inf), np.zeros(shape)
        self.scored = np.zeros(len(enrolments), bool)
        self.opened: list[tuple[int, Floats]] = []

    def night(self, date: int, keys: "pd.Series[int]", scores: Floats) -> None:
        who = self.enrolments.index.get_indexer(pd.Index(keys))
        last = self.last_score[:, who]
        risen = scores * (1 - last) >= self.rise * last * (1 - scores)
        rested = (date >= self.last_on[:, who] + self.rest_days) & risen
        new = (scores >= self.thresholds) & rested
        self.last_on[:, who] = np.where(new, date, self.last_on[:, who])
        self.last_score[:, who] = np.where(new, scores, self.last_score[:, who])
        self.first_on[:, who] = np.minimum(self.first_on[:, who], np.where(new, date, np.inf))
        self.scored[who] = True
        self.opened.append((date, new.sum(axis=1)))

    def rows(self) -> list[BacktestRow]:
        """Enrolments that were never scored, having left before the first night, count nowhere."""
        dates, opened = (np.array(column) for column in zip(*self.opened, strict=True))
        left_on, label = (self.enrolments[name].to_numpy() for name in ("withdrawn_on", "at_risk"))
        at_risk, others, withdrew = (self.scored & group for group in (label == 1, label == 0, ~np.isnan(left_on)))
        rows = []
        for threshold, first_on, new in zip(self.thresholds[:, 0], self.first_on, opened.T, strict=True):
            ever = np.isfinite(first_on)
            weeks = np.bincount((dates - dates.min()) // 7, new).astype(int)
            warning = (left_on - first_on)[withdrew & ever]
            rows.append(
                BacktestRow(
                    float(threshold),
                    weeks.tolist(),
                    float(weeks.mean()),
                    share((ever & at_risk).sum(), at_risk.sum()),
                    share((ever & others).sum(), others.sum()),
                    int(withdrew.sum()),
                    share(len(warning), withdrew.sum()),
                    float(np.median(warning)) if len(warning) else None,
                )
            )
        return rows
