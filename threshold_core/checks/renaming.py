"""Finds course runs that arrive under another name. Taken as new, their learners would be scored twice."""

from dataclasses import dataclass

import pandas as pd

from threshold_core.checks.wholesale import ALL_OF, NEARLY_ALL
from threshold_core.domain.college import College
from threshold_core.domain.dataset import Dataset
from threshold_core.domain.identity import loosely
from threshold_core.domain.inputs import RUN

PAIR = ["run", "run_key"]  # a row of the export's runs, and a stored run


@dataclass(frozen=True)
class Renamed:
    surely: dict[int, int]  # from a run of the export to its stored key
    perhaps: list[int]  # runs of the export, the sure ones among them


def _by_spelling(stored: pd.DataFrame, arrived: pd.DataFrame) -> pd.DataFrame:
    """Pairs whose names differ only in case, zeros or punctuation."""

    def plain(enrolments: pd.DataFrame, key: str) -> pd.DataFrame:
        runs = enrolments.drop_duplicates(key)
        names = {name: loosely(runs[name]).str.replace(r"[\s_./:#-]+", "", regex=True) for name in RUN}
        return runs[[key, "starts_on"]].assign(**names)

    pairs = plain(stored, "run_key").merge(plain(arrived, "run"), on=RUN)
    pairs = pairs[(pairs["starts_on_x"] - pairs["starts_on_y"]).abs() < 28][PAIR]
    return pairs[~pairs.duplicated("run", keep=False) & ~pairs.duplicated("run_key", keep=False)]


def _by_roster(absent: pd.DataFrame, arrived: pd.DataFrame) -> pd.DataFrame:
    """Pairs with the same dates and nearly the same learners. The other courses of one class are among them."""
    same = ["learner_hash", "starts_on", "ends_on"]
    pairs = absent[["run_key", *same]].merge(arrived[["run", *same]]).groupby(PAIR).size().reset_index(name="shared")
    stored_size = pairs["run_key"].map(absent["run_key"].value_counts())
    new_size = pairs["run"].map(arrived["run"].value_counts())
    alike = (pairs["shared"] >= NEARLY_ALL * stored_size) & (pairs["shared"] >= NEARLY_ALL * new_size)
    return pairs[alike & (pairs["shared"] >= ALL_OF)][PAIR]


def _daily_totals(activities: list[pd.DataFrame], run_of_enrolment: pd.Series[int]) -> pd.DataFrame:
    totals = (rows.join(run_of_enrolment, on="enrolment_key", how="inner") for rows in activities)
    days = [str(run_of_enrolment.name), "date"]
    return pd.concat([rows.groupby(days)[["count"]].sum() for rows in totals]).reset_index()


def _with_same_activity(pairs: pd.DataFrame, college: College, dataset: Dataset) -> pd.DataFrame:
    if pairs.empty:
        return pairs
    stored = college.enrolments[college.enrolments["run_key"].isin(pairs["run_key"])]
    stored_days = _daily_totals(
        [college.archive.events(key).activity for key in stored["partition_key"].unique().tolist()],
        stored.set_index("enrolment_key")["run_key"],
    )
    terms = dataset.runs["term"].iloc[pairs["run"]].unique()
    new_days = _daily_totals([dataset.events[term].activity for term in terms], dataset.enrolments["run"])
    days = pairs.merge(stored_days).merge(new_days, on=["run", "date"], suffixes=("", "_new"))
    same = days.assign(same=days["count"] == days["count_new"]).groupby(PAIR)["same"].agg(["size", "mean"])
    return same[(same["size"] >= ALL_OF) & (same["mean"] > 0.5)].reset_index()[PAIR]


def renamed_runs(stored: pd.DataFrame, new: pd.DataFrame, college: College, dataset: Dataset) -> Renamed:
    """Both are enrolments. The stored ones have the `run` of the export that has their course run's name, if any."""
    absent, arrived = stored[stored["run"].isna()], new[~new["run"].isin(stored["run"])]
    if arrived.empty:
        return Renamed({}, [])
    twins, alike = _by_spelling(stored, arrived), _by_roster(absent, arrived)
    sure = pd.concat([twins[twins["run_key"].isin(absent["run_key"])], _with_same_activity(alike, college, dataset)])
    sure = sure.drop_duplicates("run").drop_duplicates("run_key").astype(int)
    return Renamed(dict(sure.to_numpy().tolist()), [*twins["run"], *alike["run"]])
