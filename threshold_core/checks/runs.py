"""Course runs that arrive under another name. Taken as new, their learners would be scored twice."""

import pandas as pd

from threshold_core.checks.events import NEARLY_ALL
from threshold_core.checks.wholesale import ALL_OF, RUN
from threshold_core.tables import loosely

PAIR = ["run", "run_key"]


def _one_to_one(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs[~pairs.duplicated("run", keep=False) & ~pairs.duplicated("run_key", keep=False)]


def by_spelling(absent: pd.DataFrame, arrived: pd.DataFrame) -> pd.DataFrame:
    """Pairs of a run of the export and a stored one whose names differ only in case, zeros or punctuation."""

    def plain(enrolments: pd.DataFrame, key: str) -> pd.DataFrame:
        runs = enrolments.drop_duplicates(key)
        names = {name: loosely(runs[name]).str.replace(r"[\s_./:#-]+", "", regex=True) for name in RUN}
        return runs[[key, "starts_on"]].assign(**names)

    pairs = plain(absent, "run_key").merge(plain(arrived, "run"), on=RUN)
    return _one_to_one(pairs[(pairs["starts_on_x"] - pairs["starts_on_y"]).abs() < 28][PAIR])


def by_roster(absent: pd.DataFrame, arrived: pd.DataFrame) -> pd.DataFrame:
    """Pairs with the same dates and nearly the same learners. A cohort's other courses are among them."""
    same = ["lot", "starts_on", "ends_on"]
    pairs = absent[["run_key", *same]].merge(arrived[["run", *same]]).groupby(PAIR).size().reset_index(name="shared")
    stored_size, new_size = (
        pairs["run_key"].map(absent["run_key"].value_counts()),
        pairs["run"].map(arrived["run"].value_counts()),
    )
    alike = (pairs["shared"] >= NEARLY_ALL * stored_size) & (pairs["shared"] >= NEARLY_ALL * new_size)
    return pairs[alike & (pairs["shared"] >= ALL_OF)][PAIR]


def same_activity(stored: pd.DataFrame, new: pd.DataFrame) -> bool:
    totals = pd.concat([rows.groupby("date")["count"].sum() for rows in (stored, new)], axis=1, join="inner")
    return len(totals) >= ALL_OF and bool((totals.iloc[:, 0] == totals.iloc[:, 1]).mean() > 0.5)
