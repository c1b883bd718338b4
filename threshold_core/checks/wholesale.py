"""Tells a change to a whole column, course run or term from corrections to a few rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from threshold_core.domain.arrays import Mask
from threshold_core.domain.display import listing, run_name
from threshold_core.domain.inputs import RUN

TERM = ["term"]  # alone, for what a teacher may do to one class
SHARE = 0.2
MOST = 0.5
NEARLY_ALL = 0.8
AT_LEAST = 10
ALL_OF = 3  # fewer than AT_LEAST count too, if they are all that there are


def is_wholesale(changed: pd.Series[int], total: pd.Series[int], share: float = SHARE) -> Mask:
    return ((changed >= AT_LEAST) & (changed >= share * total)) | ((changed >= ALL_OF) & (changed == total))


def run_names(rows: pd.DataFrame) -> list[str]:
    return [run_name(course, term) for course, term in rows[RUN].drop_duplicates().to_numpy()]


def in_wholesale_change(
    rows: pd.DataFrame, changed: Mask, by: Sequence[list[str]] = (RUN, TERM), share: float = SHARE
) -> Mask:
    """The changed rows that are part of a wholesale change to one of their groups."""
    found = changed & False
    for keys in by if changed.any() else ():
        groups = changed.groupby([rows[key] for key in keys], observed=True)
        found |= is_wholesale(groups.transform("sum"), groups.transform("size"), share)
    return changed & found


def wholesale(
    what: str, rows: pd.DataFrame, changed: Mask, by: Sequence[list[str]] = (RUN, TERM), share: float = SHARE
) -> list[str]:
    """The difference in words, if there is one. `rows` are those that could have changed, out of those in `changed`."""
    if not changed.any():
        return []
    found = in_wholesale_change(rows, changed[rows.index], by, share)
    if not found.any():
        return []
    in_those_runs = found.groupby([rows[key] for key in RUN], observed=True).transform("any")
    return [f"{what}: {found.sum():,} of {in_those_runs.sum():,} in {listing(run_names(rows[found]))}."]


def differs(rows: pd.DataFrame, column: str) -> Mask:
    """`rows` have the stored value in `column`, and the export's in `column_new`."""
    stored, new = rows[column], rows[f"{column}_new"]
    return stored.notna() & new.notna() & (stored != new)


def wiped(rows: pd.DataFrame, column: str, by: Sequence[list[str]] = (RUN, TERM), title: str = "") -> list[str]:
    filled = rows[rows[column].notna()]
    return wholesale(f"{title or column} is blank where it was filled", filled, filled[f"{column}_new"].isna(), by)


def rewritten(rows: pd.DataFrame, column: str, by: Sequence[list[str]] = (RUN, TERM), title: str = "") -> list[str]:
    return wholesale(f"{title or column} has other values", rows[rows[column].notna()], differs(rows, column), by)


@dataclass(frozen=True)
class Omissions:
    """Stored rows, and which of them an export lacks."""

    what: str
    rows: pd.DataFrame
    omitted: Mask

    @property
    def _groups(self) -> list[list[str]]:
        return [RUN, TERM, ["kind"]] if "kind" in self.rows else [RUN, TERM]

    def runs(self) -> list[tuple[str, str]]:
        thin = self.rows.loc[in_wholesale_change(self.rows, self.omitted, self._groups), RUN].drop_duplicates()
        return list(zip(thin["course"], thin["term"], strict=True))

    def difference(self, *, accepted: list[tuple[str, str]]) -> list[str]:
        """What is stored stays, so the difference would too: it is not held against runs that a person has accepted."""
        judged = self.rows[~pd.MultiIndex.from_frame(self.rows[RUN]).isin(accepted)] if accepted else self.rows
        return wholesale(self.what, judged, self.omitted, self._groups)
