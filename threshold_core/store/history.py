"""Adds a load's events to a course run's history, in an order that does not depend on the load's."""

import numpy as np
import pandas as pd

from threshold_core.store.frames import pack, unpack
from threshold_core.tables import Events


def _activity(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """By date, so that a feed of recent days sorts only those. Of two counts for one event, the larger stands."""
    kinds = pd.Index(sorted({*stored["kind"].unique(), *new["kind"].unique()}), dtype="str")
    stored, new = (
        rows.assign(kind=rows["kind"].astype("category").cat.set_categories(kinds)) for rows in (stored, new)
    )
    settled = np.searchsorted(stored["date"], new["date"].min())
    recent = pd.concat([stored.iloc[settled:], new])
    date, who, kind = (
        np.asarray(column, np.int64) for column in (recent["date"], recent["enrolment_key"], recent["kind"].cat.codes)
    )
    event = (date * (who.max(initial=0) + 1) + who) * len(kinds) + kind
    order = np.argsort(event)
    firsts = np.flatnonzero(np.diff(event[order], prepend=event.min(initial=0) - 1))
    largest = np.maximum.reduceat(recent["count"].to_numpy()[order], firsts)
    return pd.concat([stored.iloc[:settled], recent.iloc[order[firsts]].assign(count=largest)])


def _assessments(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([stored, new]).drop_duplicates("assessment_id", keep="last").sort_values("assessment_id")


def _submissions(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A load that has a learner's work for an assessment has the last word on it, from its earliest date on."""
    work = ["assessment_id", "enrolment_key"]
    if len(stored):
        since = stored.join(new.groupby(work)["submitted_on"].min().rename("since"), on=work)["since"]
        new = pd.concat([stored[~(stored["submitted_on"] >= since)], new])
    return new.sort_values([*work, "submitted_on", "graded_on", "score"])


def merged(stored: dict[str, bytes], new: Events) -> dict[str, bytes]:
    """Each table as Parquet. One to which the load adds nothing is not even opened."""
    tables = dict(stored)
    for name, merge in (("activity", _activity), ("assessments", _assessments), ("submissions", _submissions)):
        rows = getattr(new, name)
        if len(rows) or name not in stored:
            tables[name] = pack(merge(unpack(stored[name]) if name in stored else rows.iloc[:0], rows))
    return tables
