"""Tells a feed of activity that has stopped from a holiday."""

from statistics import median

import numpy as np
import pandas as pd

QUIET = 0.05  # of the usual number of active learners. In OULAD's holidays the number stays above a tenth
SHORTEST = 3  # days. An export may lag a day or two, and the features take such a gap as unknown
EXPECTED = 45  # learner-days. In a holiday a tenth of them would still turn up, so that none at all is not chance


def days_stopped(activity: pd.DataFrame, today: int) -> int:
    """For how many days before today a course run has been too quiet to be believed, or 0."""
    date, who = activity["date"].to_numpy(), activity["enrolment_key"].to_numpy()
    first_of_day = (np.diff(date, prepend=-1) != 0) | (np.diff(who, prepend=-1) != 0)  # stored by date, then enrolment
    learners = pd.Series(date[first_of_day & (date < today)]).value_counts().sort_index()
    if learners.empty:
        return 0
    # A quiet day never enters the baseline, which would otherwise decay and release a dead course.
    lively: list[tuple[int, int]] = []
    usual = 0.0
    for day, active in zip(learners.index, learners, strict=True):
        if active >= QUIET * usual:
            lively.append((day, active))
            usual = median(number for _, number in lively[-28:])
    quiet = today - 1 - lively[-1][0]
    gaps = np.sort(np.diff([day for day, _ in lively[-28:]]) - 1)
    habitual = gaps[-2] if len(gaps) > 1 else 0  # a class that meets weekly is quiet for six days, again and again
    return int(quiet) if quiet >= SHORTEST and quiet > habitual and quiet * usual >= EXPECTED else 0
