"""How an export's activity contradicts the stored. Loads add to it, so a wrong one could not be undone."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from threshold_core.checks.comparison import Comparison
from threshold_core.checks.wholesale import AT_LEAST, NEARLY_ALL, Omissions, wholesale
from threshold_core.domain.arrays import Bools, Floats, Mask
from threshold_core.domain.inputs import AMOUNTS


def changed_kinds(comparison: Comparison) -> list[str]:
    """Shows even where an export has only days that are not stored yet."""
    stored, new = comparison.recent_activity, comparison.new_events.activity
    unseen = ~new["kind"].isin(stored["kind"].unique())
    if min(len(stored), len(new)) < AT_LEAST**2 or unseen.mean() < NEARLY_ALL:
        return []
    return [f"kind of activity is blank or new: {unseen.sum():,} of {len(new):,} rows compared."]


def backdated(comparison: Comparison) -> list[str]:
    """To before both its course run's start and the first that is stored."""
    new = comparison.new_events.activity
    first_stored = comparison.stored_events.activity.groupby("run_key")["date"].min()
    began = first_stored.clip(upper=comparison.college.runs["starts_on"].reindex(first_stored.index))
    return wholesale("Activity is dated before the course run had any", new, new["date"] < new["run_key"].map(began))


def _any_amount(rows: pd.DataFrame, is_changed: Callable[[Floats, Floats], Bools]) -> Mask:
    """Of those that are stored."""
    sides = ((rows[f"{name}_new"].to_numpy(), rows[name].to_numpy()) for name in AMOUNTS)
    changed = np.any([is_changed(new, was) & ~np.isnan(was) for new, was in sides], axis=0)
    return pd.Series(changed, rows.index, dtype=bool)


def raised(comparison: Comparison) -> list[str]:
    activity = comparison.activity
    settled = activity[activity["count"].notna() & activity["settled"]]
    return wholesale("Past days of activity have higher counts", settled, _any_amount(settled, np.greater))


def omissions(comparison: Comparison) -> Omissions:
    """Stored events that the export lacks or has lower. It may begin in the middle of its first day."""
    activity = comparison.activity
    stored = activity[activity["count"].notna() & activity["whole"]]
    what = "Stored activity is missing or lower on days that the export covers"
    return Omissions(what, stored, _any_amount(stored, lambda new, was: ~(new >= was)))


def thinner(comparison: Comparison) -> list[str]:
    return omissions(comparison).difference(accepted=comparison.form.thin_runs)


def is_regrouped(activity: pd.DataFrame) -> bool:
    """Whether the export has the stored activity under other kinds: where kinds differ, each day's total does not."""
    each = activity.assign(added=activity["count"].isna(), dropped=activity["count_new"].isna())
    days = each.groupby(["enrolment_key", "date"])[["count", "count_new", "added", "dropped"]].sum()
    days = days[(days["added"] > 0) & (days["dropped"] > 0)]
    return len(days) >= AT_LEAST and bool((days["count"] == days["count_new"]).mean() >= NEARLY_ALL)


CHECKS = [changed_kinds, backdated, raised, thinner]
