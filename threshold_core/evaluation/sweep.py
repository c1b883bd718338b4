"""The sweep: what each threshold would have done on the holdout, and would do tonight."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core import display
from threshold_core.evaluation.counts import checked, counts, flagged, share
from threshold_core.evaluation.ranges import ranges
from threshold_core.tables import Floats

GRID = tuple(step / 20 for step in range(1, 20))  # dividing gives 0.7; adding or multiplying gives 0.7000000000000001


@dataclass(frozen=True)
class SweepRow:
    threshold: float
    tp: int
    fp: int
    fn: int
    tn: int
    flagged: int
    recall: float | None
    precision: float | None
    recall_range: tuple[float, float] | None
    precision_range: tuple[float, float] | None
    flagged_tonight: int | None


def pair(bounds: Floats) -> tuple[float, float] | None:
    return None if np.isnan(bounds).any() else (float(bounds[0]), float(bounds[1]))


def sweep(holdout: pd.DataFrame, at: Sequence[float] = GRID, tonight: Floats | None = None) -> list[SweepRow]:
    """`holdout` has `score`, `label`, `course` and `term`."""
    thresholds = checked(at)
    found, bounds = counts(holdout, thresholds), ranges(holdout, thresholds)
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
        )
        for place, (tp, fp) in enumerate(zip(found.tp.tolist(), found.fp.tolist(), strict=True))
    ]


def sweep_table(rows: Sequence[SweepRow]) -> str:
    header = ["threshold", "recall", "precision", "missed", "false alarms", "flagged in holdout", "flagged tonight"]
    columns = len(header) - (rows[0].flagged_tonight is None)
    cells = [
        [
            display.threshold(row.threshold),
            display.ranged(row.recall, row.recall_range),
            display.ranged(row.precision, row.precision_range),
            row.fn,
            row.fp,
            row.flagged,
            row.flagged_tonight,
        ][:columns]
        for row in rows
    ]
    return display.table(header[:columns], cells)
