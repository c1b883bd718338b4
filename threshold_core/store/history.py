"""Adds a load's events to a course run's history, in an order that does not depend on the load's."""

import numpy as np
import pandas as pd

from threshold_core.store.frames import pack, unpack
from threshold_core.tables import Corrections, Events, per_event


def _activity(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """By date, so that a feed of recent days sorts only those. Of two counts for one event, the larger stands."""
    kinds = pd.Index(sorted({*stored["kind"].unique(), *new["kind"].unique()}), dtype="str")
    stored, new = (
        rows.assign(kind=rows["kind"].astype("category").cat.set_categories(kinds)) for rows in (stored, new)
    )
    settled = np.searchsorted(stored["date"], new["date"].min())
    return pd.concat([stored.iloc[:settled], per_event(pd.concat([stored.iloc[settled:], new]), np.maximum)])


def _assessments(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([stored, new]).drop_duplicates("assessment_id", keep="last").sort_values("assessment_id")


def _submissions(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A load that has a learner's work for an assessment has the last word on it, from its earliest date on."""
    work = ["assessment_id", "enrolment_key"]
    if len(stored):
        since = stored.join(new.groupby(work)["submitted_on"].min().rename("since"), on=work)["since"]
        new = pd.concat([stored[~(stored["submitted_on"] >= since)], new])
    return new.sort_values([*work, "submitted_on", "graded_on", "score"])


def _restated(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The load's days replace the stored ones, learner by learner. Its first day may be cut short, and does not."""
    stored_days, new_days = (pd.MultiIndex.from_frame(rows[["enrolment_key", "date"]]) for rows in (stored, new))
    first = new["date"].min()
    if stored["date"].min() < first:
        new = new[~((new["date"] == first) & new_days.isin(stored_days))]
        new_days = pd.MultiIndex.from_frame(new[["enrolment_key", "date"]])
    return _activity(stored[~stored_days.isin(new_days)], new) if len(new) else stored


def merged(stored: dict[str, bytes], new: Events, corrections: Corrections) -> dict[str, bytes]:
    """Each table as Parquet. One to which the load adds nothing is not even opened."""
    tables = dict(stored)
    activity = _restated if corrections.restates_activity and stored else _activity
    for name, merge in (("activity", activity), ("assessments", _assessments), ("submissions", _submissions)):
        rows = getattr(new, name)
        if len(rows) or name not in stored:
            earlier = unpack(stored[name]) if name in stored else rows.iloc[:0]
            if corrections.superseded_assessments and "assessment_id" in earlier:
                earlier = earlier[~earlier["assessment_id"].isin(corrections.superseded_assessments)]
            tables[name] = pack(merge(earlier, rows))
    return tables
