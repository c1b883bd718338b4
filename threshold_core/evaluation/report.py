"""A sweep as it is put before a person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.effect import Detectable
from threshold_core.domain.sweep import Suggestion, Sweep, SweepReport, SweepRow, SweepSummary, Targets
from threshold_core.evaluation import suggestions
from threshold_core.evaluation.beside import model_beside
from threshold_core.evaluation.doubt import contact_in
from threshold_core.evaluation.effect import detectable
from threshold_core.evaluation.forecast import Forecaster
from threshold_core.evaluation.ranges import what_ranges_cover
from threshold_core.evaluation.sweep import sweep

SHARE_TO_SHOW = 0.3


@dataclass(frozen=True)
class Grounds:
    """All that a threshold is judged on. A file of scores has only a holdout."""

    holdout: pd.DataFrame
    about: SweepSummary | None = None
    tonight: pd.Series[float] | None = None  # scores by enrolment key, once all are stored
    forecaster: Forecaster | None = None
    model: Sweep | None = None  # beside the rules that score
    shares_the_pace: bool = False
    rules: int = 0
    comparison_share: float = 0

    @property
    def _scores(self) -> Floats | None:
        return None if self.tonight is None else self.tonight.to_numpy()

    def rows(self, at: Sequence[float], per_week: int | None) -> list[SweepRow]:
        rows = sweep(self.holdout, at, self._scores)
        if not self.forecaster:
            return rows
        return [
            replace(row, over_term=self.forecaster.forecast(row.threshold, per_week, self.comparison_share))
            for row in rows
        ]

    def _with_the_term(self, found: Suggestion, per_week: int | None) -> Suggestion:
        if not self.forecaster:
            return found
        ahead = (
            None
            if found.threshold is None
            else self.forecaster.forecast(found.threshold, per_week, self.comparison_share)
        )
        return suggestions.beside_the_term(found, ahead)

    def detectable(self, row: SweepRow, per_week: int | None) -> Detectable:
        """With no comparison group, it is for a likely one. With no forecast, it is for tonight's flags."""
        share = self.comparison_share or SHARE_TO_SHOW
        if self.forecaster:
            return detectable(*self.forecaster.drawn(row.threshold, per_week, share), share)
        return detectable(row.flagged_tonight or 0, row.precision, share)

    def report(self, at: Sequence[float], per_week: int | None, targets: Targets) -> SweepReport:
        rows = self.rows(at, per_week)
        if self.comparison_share:
            rows = [replace(row, detectable=self.detectable(row, per_week)) for row in rows]
        for_tonight = suggestions.suggest(self.holdout, self._scores, targets)
        asked = self.about.question if self.about else "course"
        for_the_term = [suggestions.for_pace(rows, per_week, asked)] if per_week and targets.most_in_time else []
        return SweepReport(
            rows=rows,
            about=self.about and replace(self.about, days=sorted(set(self.about.days))),
            per_week=per_week,
            comparison_share=self.comparison_share,
            outlook=self.forecaster.outlook if self.forecaster else None,
            holdout=len(self.holdout),
            at_risk=int(self.holdout["label"].sum()),
            ranges=what_ranges_cover(self.holdout),
            contact=contact_in(self.holdout),
            suggestions=[*for_the_term, *(self._with_the_term(found, per_week) for found in for_tonight)],
            model_beside=model_beside(self.holdout, self.model) if self.model else None,
            shares_the_pace=self.shares_the_pace,
            rules=self.rules,
        )
