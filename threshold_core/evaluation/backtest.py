"""What a term's nightly scores would have meant for reviewers and learners."""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools
from threshold_core.domain.evidence import BacktestRow
from threshold_core.evaluation.hindsight import share
from threshold_core.policy import flagging


def flags_opened(scores: pd.DataFrame, threshold: float) -> pd.DataFrame:
    """The rows of `scores` that open a flag, if each is reviewed on its day. They have `who`, `date` and `score`."""
    enrolments = scores["who"].max() + 1
    earlier, nobody = flagging.EarlierFlags.none(enrolments), np.zeros(enrolments, bool)
    who, score = scores["who"].to_numpy(), scores["score"].to_numpy()
    opens = np.zeros(len(scores), bool)
    for date, rows in sorted(scores.groupby("date").indices.items()):
        tonight = np.full(enrolments, np.nan)
        tonight[who[rows]] = score[rows]
        night = int(str(date))
        verdict = flagging.decide(tonight, threshold, earlier, flagging.Clocks(night, night), held=nobody)
        earlier = flagging.reviewed_at_once(earlier, verdict, tonight, night)
        opens[rows] = verdict.opens[who[rows]]
    return scores[opens]


def backtest_row(enrolments: pd.DataFrame, scores: pd.DataFrame, threshold: float) -> BacktestRow:
    """`who` is a place in `enrolments`. Those never scored, having left before the first night, count nowhere."""
    flags = flags_opened(scores, threshold)
    first_night, last_night = scores["date"].min(), scores["date"].max()
    weeks = np.bincount((flags["date"] - first_night) // 7, minlength=(last_night - first_night) // 7 + 1)
    first_flagged_on = flags.groupby("who")["date"].min().reindex(range(len(enrolments))).to_numpy()
    scored, ever = np.bincount(scores["who"], minlength=len(enrolments)) > 0, ~np.isnan(first_flagged_on)
    left_on, label = enrolments["withdrawn_on"].to_numpy(), enrolments["at_risk"].to_numpy()
    withdrew = scored & ~np.isnan(left_on)
    warning = (left_on - first_flagged_on)[withdrew & ever]

    def share_flagged(group: Bools) -> float | None:
        return share(int((ever & group).sum()), int((scored & group).sum()))

    return BacktestRow(
        threshold=threshold,
        new_flags_by_week=weeks.tolist(),
        new_flags_per_week=float(weeks.mean()),
        at_risk_ever_flagged=share_flagged(label == 1),
        others_ever_flagged=share_flagged(label == 0),
        withdrew=int(withdrew.sum()),
        flagged_before_withdrawing=share_flagged(withdrew),
        median_days_of_warning=float(np.median(warning)) if len(warning) else None,
    )
