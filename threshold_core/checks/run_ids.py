"""Finds the stored course run that each of a platform's runs is, whatever it is called now."""

import numpy as np
import pandas as pd

from threshold_core.checks.renaming import PAIR
from threshold_core.domain.college import College, by_partition
from threshold_core.domain.dataset import says_left

POSTPONED_AT_MOST = 56  # days, for a run in which teaching has begun


def _were_taught(college: College, run_keys: pd.Series[int]) -> list[int]:
    """Those in which anybody has a result or has handed work in. Any other may simply have had a wrong start."""
    enrolments = college.enrolments[college.enrolments["run_key"].isin(run_keys)]
    took_part = enrolments["outcome"].notna() & ~says_left(enrolments["outcome"])
    for partition_key, _ in by_partition(enrolments):
        handed_in = college.archive.all_but_activity(partition_key).submissions.dropna(subset="submitted_on")
        took_part |= enrolments["enrolment_key"].isin(handed_in["enrolment_key"])
    return enrolments["run_key"][took_part].tolist()


def _by_id(stored: pd.DataFrame, new: pd.DataFrame, college: College, today: int) -> pd.DataFrame:
    """A course that has been reset, and is taught again under its id, is another run."""
    pairs = stored.merge(new, on="platform_id", suffixes=("", "_new"))
    latest_start = np.minimum(pairs["ends_on"], pairs["starts_on"] + POSTPONED_AT_MOST)
    begins_again = pairs["run_key"][(pairs["starts_on"] < today) & (pairs["starts_on_new"] > latest_start)]
    return pairs.loc[~pairs["run_key"].isin(_were_taught(college, begins_again)), PAIR]


def _by_name(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """The same course, or one whose stored name ends in `#id`, at much the same time."""
    stored = stored.assign(platform_id=stored["course"].str.extract(r" #(\S+)$")[0])
    pairs = pd.concat(
        [stored.dropna(subset=key).merge(new, on=key, suffixes=("", "_new")) for key in ("course", "platform_id")]
    )
    shared_days = pairs[["ends_on", "ends_on_new"]].min(axis=1) - pairs[["starts_on", "starts_on_new"]].max(axis=1)
    shorter = np.minimum(pairs["ends_on"] - pairs["starts_on"], pairs["ends_on_new"] - pairs["starts_on_new"])
    overlapping: pd.DataFrame = pairs.assign(shared_days=shared_days)[2 * shared_days >= shorter]
    longest_first = overlapping.sort_values("shared_days", ascending=False)
    return longest_first.drop_duplicates("run").drop_duplicates("run_key")[PAIR]


def stored_keys(runs: pd.DataFrame, college: College, today: int) -> dict[int, int]:
    """From a row of the export's runs to a stored key."""
    new, stored = runs.reset_index(names="run"), college.runs.reset_index()
    with_ids = stored.dropna(subset="platform_id")
    by_id = _by_id(with_ids, new, college, today)
    # Runs stored before they had ids are known by name, and so is a course that was restored under another id.
    unclaimed = stored[~stored["platform_id"].isin(new["platform_id"].dropna())]
    by_name = _by_name(unclaimed, new[~new["run"].isin(by_id["run"])])
    has_an_id = by_name["run"].isin(new["run"][new["platform_id"].notna()])
    had_an_id = by_name["run_key"].isin(with_ids["run_key"])
    by_name = by_name[(has_an_id | had_an_id).to_numpy()]
    return dict(pd.concat([by_id, by_name]).to_numpy(int).tolist())
