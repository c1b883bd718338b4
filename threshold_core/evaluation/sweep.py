"""The sweep: what each threshold would have done on the holdout, and would do tonight."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.sweep import GRID, SweepRow
from threshold_core.domain.threshold import checked_thresholds
from threshold_core.evaluation import doubt
from threshold_core.evaluation.counts import counts, flagged
from threshold_core.evaluation.hindsight import share
from threshold_core.evaluation.ranges import pair, ranges


def sweep(holdout: pd.DataFrame, at: Sequence[float] = GRID, tonight: Floats | None = None) -> list[SweepRow]:
    """`holdout` has `score`, `label`, `course` and `term`."""
    thresholds = np.array(checked_thresholds(at))
    found, bounds = counts(holdout, thresholds), ranges(holdout, thresholds)
    without_contact = doubt.bounds(holdout, thresholds, found)
    now = [None] * len(thresholds) if tonight is None else flagged(tonight, thresholds).tolist()
    return [
        SweepRow(
            threshold=float(thresholds[place]),
            tp=tp,
            fp=fp,
            fn=found.at_risk - tp,
            tn=found.not_at_risk - fp,
            flagged=tp + fp,
            recall=share(tp, found.at_risk),
            precision=share(tp, tp + fp),
            recall_range=pair(bounds.recall[place]),
            precision_range=pair(bounds.precision[place]),
            flagged_tonight=now[place],
            recall_without_contact=without_contact[place][0],
            precision_without_contact=without_contact[place][1],
        )
        for place, (tp, fp) in enumerate(zip(found.tp.tolist(), found.fp.tolist(), strict=True))
    ]
