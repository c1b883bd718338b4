"""Puts learners into groups, none of which is small enough to give anybody away."""

import pandas as pd

from threshold_core.domain.arrays import Cells

SMALLEST_GROUP = 10  # learners, who are told apart by their `learner_hash`
MOST_VALUES = 12  # a number with more is put in bands


def _named(cells: Cells) -> Cells:
    """Group names, as an ordered category."""
    if cells.dtype.kind == "f":
        band = pd.qcut(cells, 4, labels=False, duplicates="drop") if cells.nunique() > MOST_VALUES else cells
        low, high = (cells.groupby(band).transform(end) for end in ("min", "max"))
        names = low.map("{:g}".format).where(low == high, low.map("{:g}".format) + " to " + high.map("{:g}".format))
        names = names.where(cells.notna())
        order = list(names[cells.sort_values().index].dropna().unique())
    else:
        names = cells.where(cells != cells.str.lower(), cells.str.title())  # categories are stored in lower case
        order = sorted(names.dropna().unique())
    return names.fillna("(not given)").astype(pd.CategoricalDtype(pd.Index([*order, "(not given)"]).unique()))


def may_be_shown(learners: Cells, names: Cells) -> list[object]:
    """The groups that may be shown. The totals give away the rest together, so the rest must not be a small group."""
    sizes = learners.groupby(names, observed=True).nunique().sort_values(kind="stable")
    shown = list(sizes.index[sizes >= SMALLEST_GROUP])
    while shown and 0 < learners[~names.isin(shown)].nunique() < SMALLEST_GROUP:
        shown.pop(0)
    return shown


def grouped(rows: pd.DataFrame, cells: Cells) -> tuple[dict[str, pd.DataFrame], int]:
    """The rows of each group that may be shown, and how many groups may not."""
    names = _named(cells)
    is_shown = names.isin(may_be_shown(rows["learner_hash"], names))
    shown = {str(name): theirs for name, theirs in rows[is_shown].groupby(names[is_shown], observed=True)}
    return shown, names[~is_shown].nunique()
