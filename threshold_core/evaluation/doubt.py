"""How far contact may have bent the holdout. Whoever was reached and ended well may not have, if left alone."""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.effect import ContactInHoldout
from threshold_core.domain.term import Range
from threshold_core.evaluation.counts import Counts, copies_of, flagged

IF_IT_HELPS = 0.3  # of those at risk whom contact reaches, the share that it saves. That would be a large effect


def _was_reached(holdout: pd.DataFrame) -> Bools:
    return np.asarray(holdout.reindex(columns=["was_reached"])["was_reached"] == 1)


def contact_in(holdout: pd.DataFrame) -> ContactInHoldout | None:
    """Nothing where contact has played no part."""
    reached, copies, labels = _was_reached(holdout), copies_of(holdout), holdout["label"].to_numpy()
    if not reached.any() and (copies == 1).all():
        return None
    ended_badly, ended_well = int((reached & (labels == 1)).sum()), int((reached & (labels == 0)).sum())
    saved = min(ended_well, ended_badly * IF_IT_HELPS / (1 - IF_IT_HELPS))
    return ContactInHoldout(
        stand_ins=round((1 / copies[copies > 1]).sum()),
        reached=ended_badly + ended_well,
        ended_well=ended_well,
        at_risk=float(labels.mean()),
        at_risk_if_it_helps=float((labels.sum() + saved) / len(labels)),
        at_risk_at_most=float((labels.sum() + ended_well) / len(labels)),
    )


def bounds(holdout: pd.DataFrame, thresholds: Floats, found: Counts) -> list[tuple[Range | None, Range | None]]:
    """At each threshold, the least and the most that recall and precision can have been without contact."""
    in_doubt = holdout["score"].to_numpy(np.float64)[_was_reached(holdout) & (holdout["label"].to_numpy() == 0)]
    if not len(in_doubt):
        return [(None, None)] * len(thresholds)

    def at(hits: int, alarms: int, maybe_hits: int) -> tuple[Range | None, Range | None]:
        maybe_missed, at_risk = len(in_doubt) - maybe_hits, found.at_risk
        recall = (hits / (at_risk + maybe_missed), (hits + maybe_hits) / (at_risk + maybe_hits)) if at_risk else None
        return recall, (hits / (hits + alarms), (hits + maybe_hits) / (hits + alarms)) if hits + alarms else None

    return list(map(at, found.tp.tolist(), found.fp.tolist(), flagged(in_doubt, thresholds).tolist(), strict=True))
