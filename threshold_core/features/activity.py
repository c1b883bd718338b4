"""Features from activity.

Amounts are per open day: a day on which anybody in the course run was active. A stretch that no export covers has no
open days, so its features are unknown, never zero.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from threshold_core.features.cohort import FACT, Cohort, ratio
from threshold_core.tables import Floats, Ints

WINDOWS = (3, 7, 14, 28, 56)
KINDS = 10
EARLIEST = -366  # course day; anything earlier counts as that day


def common_kinds(tables: Iterable[pd.DataFrame]) -> list[str]:
    """The kinds of activity that get features of their own."""
    days = pd.concat([table["kind"].value_counts().rename(index=str) for table in tables]).groupby(level=0).sum()
    used = days[days > 0].sort_index().sort_values(ascending=False, kind="stable")
    return sorted(map(str, used.index[:KINDS])) if len(used) > 1 else []


def activity_features(cohort: Cohort, activity: pd.DataFrame, kinds: Sequence[str]) -> dict[str, Floats]:
    events, who, day = cohort.own(activity, "date")
    if not len(events):
        return {}
    days, size = cohort.days[:, 0], len(cohort.keys)
    first_of_day = np.r_[True, (who[1:] != who[:-1]) | (day[1:] != day[:-1])]  # stored by date, then enrolment
    day = np.maximum(day, EARLIEST)
    calendar = np.arange(EARLIEST, days.max())
    opened_by = np.full(len(calendar), np.inf)
    np.minimum.at(opened_by, day - EARLIEST, cohort.joined[who])
    is_open = (opened_by < cohort.days) & (calendar < cohort.days)

    # Events fall into slots between the edges of all windows, so memory does not grow with the length of the run.
    edges = np.unique(np.r_[EARLIEST, 0, days, (cohort.days - WINDOWS).ravel()])
    slot = np.searchsorted(edges, calendar, side="right")[day - EARLIEST]
    cell = slot * size + who

    def before_edges(cells: Ints, amounts: Floats | None) -> Floats:
        return np.bincount(cells, amounts, len(edges) * size).reshape(-1, size).cumsum(axis=0, dtype=float)

    def between(totals: Floats, since: Ints, until: Ints) -> Floats:
        return np.asarray(totals[np.searchsorted(edges, until)] - totals[np.searchsorted(edges, since)])

    def per_open_day(totals: Floats, since: Ints, until: Ints) -> Floats:
        open_days = (is_open & (calendar >= since[:, None]) & (calendar < until[:, None])).sum(axis=1, keepdims=True)
        return ratio(between(totals, since, until), open_days)

    amount = events["count"].to_numpy()
    counts, active_days = before_edges(cell, amount), before_edges(cell[first_of_day], None)
    always, start = np.full_like(days, EARLIEST), np.zeros_like(days)
    spans = {str(window): (days - window, days) for window in WINDOWS} | {
        "all": (always, days),
        "early": (always, start),
    }
    features = {}
    for name, span in spans.items():
        features[f"activity_{name}"] = per_open_day(counts, *span)
        features[f"days_active_{name}"] = per_open_day(active_days, *span)

    latest = np.full(len(edges) * size, -np.inf)
    np.maximum.at(latest, cell, day.astype(float))
    last_day = np.maximum.accumulate(latest.reshape(-1, size), axis=0)[np.searchsorted(edges, days)]
    first_open = np.where(is_open, calendar, np.inf).min(axis=1, keepdims=True)
    silent = cohort.days - np.where(np.isinf(last_day), np.maximum(first_open - 1, cohort.joined), last_day)
    features["days_silent"] = np.where(np.isnan(features["activity_14"]), np.nan, silent)

    features |= {f"{name}_rank": cohort.rank(values) for name, values in features.items()}
    features["activity_trend"] = features["activity_14_rank"] - features["activity_all_rank"]
    features["activity_per_visit"] = cohort.rank(ratio(features["activity_all"], features["days_active_all"]))
    kind = events["kind"].astype("category").cat
    for name, code in zip(kinds, kind.categories.get_indexer(pd.Index(kinds)), strict=True):
        of_kind = np.flatnonzero(kind.codes.to_numpy() == code)
        totals = before_edges(cell[of_kind], amount[of_kind])
        features[f"kind:{name}"] = cohort.rank(per_open_day(totals, *spans["all"]))
    recent = {"activity": counts, "days_active": active_days}
    return features | {FACT + name: between(totals, *spans["28"]) for name, totals in recent.items()}
