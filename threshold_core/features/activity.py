"""Features from activity.

Amounts are per open day: a day on which anybody in the course run was active. A stretch that no export covers has no
open days, so its features are unknown, never zero. In a run too small to tell a quiet day from a gap in the export, the
days on which any course had activity are open too. A learner's windows begin no earlier than the learner did.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from threshold_core.features.cohort import FACT, Cohort, ratio
from threshold_core.tables import EARLIEST_DAY, Bools, Floats, Ints

WINDOWS = (3, 7, 14, 28, 56)
KINDS = 10
LONG_GAP = 7  # closed days in a row. They are a holiday or a gap in the export, and nobody's silence
TINY_RUN = 5  # enrolments


def common_kinds(tables: Iterable[pd.DataFrame]) -> list[str]:
    """The kinds of activity that get features of their own."""
    days = pd.concat([table["kind"].value_counts().rename(index=str) for table in tables]).groupby(level=0).sum()
    used = days[days > 0].sort_index().sort_values(ascending=False, kind="stable")
    return sorted(map(str, used.index[:KINDS])) if len(used) > 1 else []


def _in_long_gaps(closed: Bools) -> Bools:
    begins_gap = sliding_window_view(closed, LONG_GAP, axis=1).all(axis=2)
    padded = np.pad(begins_gap, ((0, 0), (LONG_GAP - 1, LONG_GAP - 1)))
    return np.asarray(sliding_window_view(padded, LONG_GAP, axis=1).any(axis=2))


def _days_before(days: Bools, edge: Floats | Ints) -> Ints:
    """How many of the `days` come before each edge. Both have a row for each of the cohort's days."""
    totals = np.pad(days.cumsum(axis=1), ((0, 0), (1, 0)))
    return np.take_along_axis(totals, np.clip(edge - EARLIEST_DAY, 0, days.shape[1]).astype(int), axis=1)


def activity_features(
    cohort: Cohort, activity: pd.DataFrame, kinds: Sequence[str], active_anywhere: Ints
) -> dict[str, Floats]:
    events, who, day = cohort.own(activity, "date")
    days, size = cohort.days[:, 0], len(cohort.keys)
    calendar = np.arange(EARLIEST_DAY, days.max())
    opened_by = np.full(len(calendar), np.inf)
    np.minimum.at(opened_by, day - EARLIEST_DAY, cohort.joined[who])
    is_tiny = (cohort.joined < cohort.days).sum(axis=1, keepdims=True) <= TINY_RUN
    open_elsewhere = is_tiny & (calendar >= 0) & np.isin(cohort.start + calendar, active_anywhere)
    is_open = ((opened_by < cohort.days) | open_elsewhere) & (calendar < cohort.days)
    if not is_open.any():
        return {}
    first_of_day = (np.diff(who, prepend=-1) != 0) | (np.diff(day, prepend=0) != 0)  # stored by date, then enrolment
    began = cohort.joined.copy()
    np.minimum.at(began, who, day.astype(float))

    # Events fall into slots between the edges of all windows, so memory does not grow with the length of the run.
    edges = np.unique(np.r_[EARLIEST_DAY, 0, days, (cohort.days - WINDOWS).ravel()])
    slot = np.searchsorted(edges, calendar, side="right")[day - EARLIEST_DAY]
    cell = slot * size + who

    def before_edges(cells: Ints, amounts: Floats | None) -> Floats:
        return np.bincount(cells, amounts, len(edges) * size).reshape(-1, size).cumsum(axis=0, dtype=float)

    def between(totals: Floats, since: Ints, until: Ints) -> Floats:
        return np.asarray(totals[np.searchsorted(edges, until)] - totals[np.searchsorted(edges, since)])

    def per_open_day(totals: Floats, since: Ints, until: Ints) -> Floats:
        open_days = _days_before(is_open, until[:, None]) - _days_before(is_open, np.maximum(since[:, None], began))
        return ratio(between(totals, since, until), open_days)

    amount = events["count"].to_numpy()
    counts, active_days = before_edges(cell, amount), before_edges(cell[first_of_day], None)
    always, start = np.full_like(days, EARLIEST_DAY), np.zeros_like(days)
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
    never_since = np.maximum(np.maximum(first_open - 1, cohort.joined), 0)
    silent_since = np.where(np.isinf(last_day), never_since, last_day)
    gaps = _in_long_gaps(~is_open & (calendar >= 0) & (calendar < cohort.days))
    silent = cohort.days - silent_since - (_days_before(gaps, cohort.days) - _days_before(gaps, silent_since))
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
    features |= {FACT + name: between(totals, *spans["28"]) for name, totals in recent.items()}
    features[FACT + "days_enrolled"] = np.where(began > 0, cohort.days - began, np.inf)  # of those who joined late
    return features
