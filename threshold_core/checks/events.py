"""How an export's activity and work contradict the stored ones. Loads add to these, so a wrong one could not be undone.

Both sides hold the same sample of enrolments, by their stored keys, with `course` and `term` on every row.
"""

import pandas as pd

from threshold_core.checks.wholesale import (
    AT_LEAST,
    MOST,
    RUN,
    SHARE,
    TERM,
    Mask,
    differs,
    in_wholesale_change,
    listing,
    run_names,
    wholesale,
    wiped,
)
from threshold_core.tables import Events

SETTLING_DAYS = 3  # for which a day's activity may still grow
NEARLY_ALL = 0.8
WORK = ["enrolment_key", "assessment_id"]


def side_by_side(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Each event of either side, on the days that both cover. A few late rows do not cover a day."""
    event = [*RUN, "enrolment_key", "date", "kind"]
    rows = stored.merge(new, how="outer", on=event, suffixes=("", "_new"))
    runs, days = (rows.groupby(keys, observed=True).ngroup() for keys in (RUN, [*RUN, "date"]))
    sides = rows[["count", "count_new"]].groupby(days)
    events, totals = sides.transform("count"), sides.transform("sum")
    covered = (events["count_new"] >= SHARE * events["count"]) | (totals["count_new"] >= SHARE * totals["count"])
    last_stored = rows["date"].where(rows["count"].notna()).groupby(runs).transform("max")
    first_new = rows["date"].where(rows["count_new"].notna()).groupby(runs).transform("min")
    rows = rows.assign(settled=rows["date"] <= last_stored - SETTLING_DAYS, whole=rows["date"] > first_new)
    return rows[(events["count"] > 0) & covered]


def omitted_activity(activity: pd.DataFrame) -> tuple[pd.DataFrame, Mask]:
    """Stored events, and which of them the export lacks or has lower. It may begin in the middle of its first day."""
    stored = activity[activity["count"].notna() & activity["whole"]]
    return stored, ~(stored["count_new"] >= stored["count"])


def thinner(
    what: str, rows: pd.DataFrame, omitted: Mask, accepted: list[tuple[str, str]]
) -> tuple[list[str], list[tuple[str, str]]]:
    """The difference in words, and the course runs that show it.

    What is stored stays, so the difference would too: it is not held against runs that a person has `accepted`.
    """
    by = [RUN, TERM, ["kind"]] if "kind" in rows else [RUN, TERM]
    thin = rows.loc[in_wholesale_change(rows, omitted, by), RUN].drop_duplicates()
    judged = rows[~pd.MultiIndex.from_frame(rows[RUN]).isin(accepted)] if accepted else rows
    return wholesale(what, judged, omitted, by), list(zip(thin["course"], thin["term"], strict=True))


def raised_activity(activity: pd.DataFrame) -> list[str]:
    settled = activity[activity["count"].notna() & activity["settled"]]
    return wholesale("Past days of activity have higher counts", settled, settled["count_new"] > settled["count"])


def backdated_activity(new: pd.DataFrame, began: "pd.Series[float]") -> list[str]:
    """`began` is, for each row, the earlier of its course run's start and first stored activity."""
    return wholesale("Activity is dated before the course run had any", new, new["date"] < began)


def changed_kinds(stored: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    """Shows even where an export has only days that are not stored yet."""
    unseen = ~new["kind"].isin(stored["kind"].unique())
    if min(len(stored), len(new)) < AT_LEAST**2 or unseen.mean() < NEARLY_ALL:
        return []
    return [f"kind of activity is blank or new: {unseen.sum():,} of {len(new):,} rows compared."]


def is_regrouped(activity: pd.DataFrame) -> bool:
    """Whether the export has the stored activity under other kinds: where kinds differ, each day's total does not."""
    each = activity.assign(added=activity["count"].isna(), dropped=activity["count_new"].isna())
    days = each.groupby(["enrolment_key", "date"])[["count", "count_new", "added", "dropped"]].sum()
    days = days[(days["added"] > 0) & (days["dropped"] > 0)]
    return len(days) >= AT_LEAST and bool((days["count"] == days["count_new"]).mean() >= NEARLY_ALL)


def renamed_assessments(stored: Events, new: Events) -> list[str]:
    """The stored ids of assessments that have gone, and whose submissions the export has under a new id."""
    stored_ids, new_ids = stored.assessments["assessment_id"], new.assessments["assessment_id"]
    gone = stored.submissions[~stored.submissions["assessment_id"].isin(new_ids)]
    arrived = new.submissions[~new.submissions["assessment_id"].isin(stored_ids)]
    if gone.empty or arrived.empty:
        return []
    handed_in = ["enrolment_key", "submitted_on"]
    repeated = pd.MultiIndex.from_frame(gone[handed_in]).isin(pd.MultiIndex.from_frame(arrived[handed_in]))
    share = pd.Series(repeated, gone.index).groupby(gone["assessment_id"]).mean()
    renamed = [str(name) for name in share.index[share >= NEARLY_ALL]]
    if not renamed:
        return []
    # Work that nobody has handed in yet is known by its deadline.
    untouched = stored.assessments[~stored_ids.isin(new_ids) & ~stored_ids.isin(stored.submissions["assessment_id"])]
    deadlines = new.assessments.loc[~new_ids.isin(stored_ids), [*RUN, "due_on"]].drop_duplicates()
    return renamed + untouched.merge(deadlines)["assessment_id"].tolist()


def _across_assessments(what: str, rows: pd.DataFrame, changed: Mask) -> list[str]:
    """A teacher may mark one assessment again, or move it, for a whole class. It takes two to contradict."""
    changed = changed[rows.index]
    if not changed.any():
        return []
    redone = rows["assessment_id"].where(changed.groupby(rows["assessment_id"]).transform("mean") >= MOST)
    for keys in (RUN, TERM):
        several = redone.groupby([rows[key] for key in keys], observed=True).transform("nunique") > 1
        if found := wholesale(what, rows, changed & several, [keys]):
            return found
    return []


def _further_attempts(stored: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    """Work may be handed in again tonight, or recorded late. It cannot have been handed in again weeks ago."""

    def is_stored(keys: list[str]) -> Mask:
        return pd.Series(pd.MultiIndex.from_frame(new[keys]).isin(pd.MultiIndex.from_frame(stored[keys])), new.index)

    last_stored = new.join(stored.groupby(RUN, observed=True)["submitted_on"].max().rename("last"), on=RUN)["last"]
    settled = new["submitted_on"] <= last_stored - SETTLING_DAYS
    repeated = new.duplicated(WORK, keep=False)
    further = settled & repeated & is_stored(WORK) & ~is_stored([*WORK, "submitted_on"])
    return wholesale("Stored submissions have further attempts on past days", new[settled], further)


def omitted_work(stored: pd.DataFrame, new: pd.DataFrame) -> tuple[pd.DataFrame, Mask]:
    """Learners with none of their stored submissions in the export, in runs where the others have all of theirs."""
    repeated = pd.MultiIndex.from_frame(stored[WORK]).isin(pd.MultiIndex.from_frame(new[WORK]))
    each = (
        stored.assign(repeated=repeated)
        .groupby([*RUN, "enrolment_key"], observed=True)["repeated"]
        .agg(["mean", "size"])
    )
    learners = each[each["size"] > 1].reset_index()
    runs = [learners[key] for key in RUN]
    whole, absent = learners["mean"] == 1, learners["mean"] == 0
    share_whole, share_either = (
        rows.groupby(runs, observed=True).transform("mean") for rows in (whole, whole | absent)
    )
    return learners, absent & (share_whole >= SHARE) & (share_either >= 0.9)


def changed_submissions(stored: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    found = _further_attempts(stored, new)
    stored, new = (rows.sort_values("submitted_on").drop_duplicates(WORK, keep="last") for rows in (stored, new))
    both = stored.merge(new, on=[*RUN, *WORK], suffixes=("", "_new"))
    moved = differs(both, "submitted_on")
    found += _across_assessments("submitted_on has other values", both, moved)
    same_attempt = both[~moved & both["score"].notna()]
    for key in ("score", "graded_on"):
        filled = same_attempt[same_attempt[key].notna()]
        changed = filled[f"{key}_new"] != filled[key]
        found += wiped(filled, key, [TERM]) or _across_assessments(f"{key} is blank or different", filled, changed)
    return found


def _moved_assessments(stored: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    known = new[new["assessment_id"].isin(stored["assessment_id"])]
    place = [*RUN, "assessment_id"]
    moved = known[~pd.MultiIndex.from_frame(known[place]).isin(pd.MultiIndex.from_frame(stored[place]))]
    return [f"Stored assessments are now in other course runs: {listing(run_names(moved))}."] if len(moved) > 1 else []


def changed_assessments(stored: pd.DataFrame, new: pd.DataFrame, today: int) -> list[str]:
    """Work that is yet to fall due may all be moved or weighted anew. Work that has fallen due may not."""
    both = stored.merge(new, on=[*RUN, "assessment_id"], suffixes=("", "_new"))
    was_due = both[["due_on", "due_on_new"]].min(axis=1) < today
    found = _moved_assessments(stored, new)
    for key in ("due_on", "weight"):
        changed = differs(both, key)
        several = (changed & was_due).groupby([both[name] for name in RUN], observed=True).transform("sum") > 1
        found += wiped(both, key) + wholesale(
            f"{key} has changed for work that was already due", both, changed & several
        )
    return found
