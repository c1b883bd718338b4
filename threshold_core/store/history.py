"""Adds a load's events to the stored ones, in an order that does not depend on the load's."""

from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.domain.dataset import Corrections
from threshold_core.domain.events import WORK, Events, per_event, with_common_kinds


def _added(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """By date, so that a feed of recent days sorts only those. Of two counts for one event, the larger stands."""
    stored, new = with_common_kinds([stored, new])
    if stored.empty:
        return per_event(new, np.fmax)
    settled = np.searchsorted(stored["date"], new["date"].min()) if len(new) else len(stored)
    return pd.concat([stored.iloc[:settled], per_event(pd.concat([stored.iloc[settled:], new]), np.fmax)])


def _restated(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The load's days replace the stored ones, learner by learner. Its first day may be cut short, and does not."""
    stored_days, new_days = (pd.MultiIndex.from_frame(rows[["enrolment_key", "date"]]) for rows in (stored, new))
    first = new["date"].min()
    if stored["date"][stored["enrolment_key"].isin(new["enrolment_key"])].min() < first:
        new = new[~((new["date"] == first) & new_days.isin(stored_days))]
        new_days = pd.MultiIndex.from_frame(new[["enrolment_key", "date"]])
    return _added(stored[~stored_days.isin(new_days)], new)


def _assessments(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    key = ["assessment_id", "run_key"]
    return pd.concat([stored, new]).drop_duplicates(key, keep="last").sort_values(key)


def _submissions(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """For each learner and assessment, the load replaces what is stored from its own earliest date on.

    A row with no date counts as the latest, so it gives way to any other, and takes no submission's place.
    """
    earliest = new["submitted_on"].fillna(np.inf).groupby([new[key] for key in WORK]).min()
    since = stored.join(earliest.rename("since"), on=WORK)["since"]
    earlier = stored[~(stored["submitted_on"].fillna(np.inf) >= since)]
    return pd.concat([earlier, new]).sort_values([*WORK, "submitted_on", "graded_on", "score", "due_on", "excused"])


def _attendance(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A learner's day in the load replaces the stored one, so that an absence can be excused afterwards."""
    day = ["enrolment_key", "date"]
    kept = stored.merge(new[day].drop_duplicates(), how="left_anti")
    return pd.concat([kept, new]).sort_values([*day, "status"])


def without_assessments(stored: Events, ids: list[str], enrolment_keys: pd.Series[int], runs: pd.Index[int]) -> Events:
    """Only in some course runs: another, from another load, may use the same ids."""
    assessments, submissions = stored.assessments, stored.submissions
    return replace(
        stored,
        assessments=assessments[~(assessments["assessment_id"].isin(ids) & assessments["run_key"].isin(runs))],
        submissions=submissions[
            ~(submissions["assessment_id"].isin(ids) & submissions["enrolment_key"].isin(enrolment_keys))
        ],
    )


def without_work(stored: Events, run_keys: pd.Series[int], enrolment_keys: pd.Series[int]) -> Events:
    assessments, submissions = stored.assessments, stored.submissions
    return replace(
        stored,
        assessments=assessments[~assessments["run_key"].isin(run_keys)],
        submissions=submissions[~submissions["enrolment_key"].isin(enrolment_keys)],
    )


def table(name: str, stored: Events, new: Events, corrections: Corrections) -> pd.DataFrame:
    """One of the tables of events, with the load's rows added."""
    restates = corrections.restates_activity and len(stored.activity)
    added = {
        "activity": _restated if restates else _added,
        "assessments": _assessments,
        "submissions": _submissions,
        "attendance": _attendance,
    }
    return added[name](getattr(stored, name), getattr(new, name))
