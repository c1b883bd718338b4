"""A sweep as it is put before a person."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.sweep import SweepReport, SweepSummary, Targets
from threshold_core.evaluation.ranges import what_ranges_cover
from threshold_core.evaluation.suggestions import suggest
from threshold_core.evaluation.sweep import sweep


def sweep_report(
    holdout: pd.DataFrame,
    at: Sequence[float],
    targets: Targets,
    about: SweepSummary | None = None,
    tonight: Floats | None = None,
) -> SweepReport:
    return SweepReport(
        rows=sweep(holdout, at, tonight),
        about=about and replace(about, days=sorted(set(about.days))),
        holdout=len(holdout),
        at_risk=int(holdout["label"].sum()),
        ranges=what_ranges_cover(holdout),
        suggestions=suggest(holdout, tonight, targets),
    )
