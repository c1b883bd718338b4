"""A course run's enrolments on several course days at once. Arrays here are shaped (days, enrolments)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.tables import EARLIEST_DAY, Block, Bools, Floats, Ints

FACT = "fact:"  # before the name of a value that is kept for reasons, and does not feed the model


@dataclass(frozen=True)
class Cohort:
    start: int
    days: Ints  # a column, so that it broadcasts over enrolments
    keys: "pd.Index[int]"
    joined: Floats  # each enrolment's course day of enrolling; -inf where not given, and inf if dropped before day 0
    active: Bools  # enrolled before the day, and not withdrawn before it

    @staticmethod
    def of(block: Block, days: Ints) -> "Cohort":
        assert block.starts_on is not None
        day = np.asarray(days)[:, None]
        joined = (block.roster["enrolled_on"] - block.starts_on).fillna(-np.inf).to_numpy()
        left = (block.roster["withdrawn_on"] - block.starts_on).to_numpy()
        joined = np.where(left < 0, np.inf, joined)
        keys = pd.Index(block.roster["enrolment_key"])
        return Cohort(block.starts_on, day, keys, joined, (joined < day) & ~(left < day))

    def own(self, events: pd.DataFrame, dated: str) -> tuple[pd.DataFrame, Ints, Ints]:
        """The roster's events before the last of the days, with each one's enrolment and course day."""
        dates = events[dated].to_numpy()
        events = events[(dates < self.start + self.days.max()) & (dates >= self.start + EARLIEST_DAY)]
        who = self.keys.get_indexer(pd.Index(events["enrolment_key"]))
        if (who < 0).any():
            events, who = events[who >= 0], who[who >= 0]
        return events, who, events[dated].to_numpy().astype(np.int64) - self.start

    def zeros(self) -> Floats:
        return np.zeros(self.active.shape)

    def rank(self, values: Floats) -> Floats:
        """Each value's percentile among that day's active enrolments."""
        return percentiles(np.where(self.active, values, np.nan))


def percentiles(values: Floats) -> Floats:
    """Mid-ranks along each row, between 0 and 1. NaN stays NaN and is not counted."""
    result = np.full(values.shape, np.nan)
    for row, ranked in zip(values, result, strict=True):
        known = ~np.isnan(row)
        _, place, ties = np.unique(row[known], return_inverse=True, return_counts=True)
        ranked[known] = ((np.cumsum(ties) - ties / 2) / max(len(place), 1))[place]
    return result


def ratio(top: Floats | Ints, bottom: Floats | Ints) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))
