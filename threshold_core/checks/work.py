"""How an export's assessments and submissions contradict the stored ones."""

import pandas as pd

from threshold_core.checks.comparison import Comparison
from threshold_core.checks.overlap import SETTLING_DAYS
from threshold_core.checks.wholesale import (
    ALL_OF,
    MOST,
    NEARLY_ALL,
    SHARE,
    TERM,
    Omissions,
    differs,
    run_names,
    wholesale,
    wiped,
)
from threshold_core.domain import inputs
from threshold_core.domain.arrays import Mask
from threshold_core.domain.display import listing
from threshold_core.domain.events import WORK
from threshold_core.domain.identity import is_among
from threshold_core.domain.inputs import RUN


def _has_a_match(rows: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> Mask:
    found = rows[keys].merge(others[keys].drop_duplicates(), how="left", indicator=True)["_merge"] == "both"
    return found.set_axis(rows.index)


def superseded_assessments(comparison: Comparison) -> list[str]:
    """The stored ids of assessments that have gone, and whose submissions the export has under a new id."""
    stored, new = comparison.settled_work
    stored_ids, new_ids = stored.assessments["assessment_id"], new.assessments["assessment_id"]
    gone = stored.submissions[~is_among(stored.submissions["assessment_id"], new_ids)]
    arrived = new.submissions[~is_among(new.submissions["assessment_id"], stored_ids)]
    if gone.empty or arrived.empty:
        return []
    share = _has_a_match(gone, arrived, ["enrolment_key", "submitted_on"]).groupby(gone["assessment_id"]).mean()
    renamed = [str(name) for name in share.index[share >= NEARLY_ALL]]
    if not renamed:
        return []
    # Work that nobody has handed in yet is known by its deadline.
    untouched = stored.assessments[~stored_ids.isin(new_ids) & ~stored_ids.isin(stored.submissions["assessment_id"])]
    deadlines = new.assessments.loc[~new_ids.isin(stored_ids), [*RUN, "due_on"]].drop_duplicates()
    return renamed + untouched.merge(deadlines)["assessment_id"].tolist()


def renamed_assessments(comparison: Comparison) -> list[str]:
    superseded = superseded_assessments(comparison)
    return [f"Stored assessments have arrived under other ids: {listing(superseded)}."] if superseded else []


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


def further_attempts(comparison: Comparison) -> list[str]:
    """Work may be handed in again tonight, or recorded late. It cannot have been handed in again weeks ago."""
    stored, new = (side.submissions for side in comparison.settled_work)
    last_stored = new["run_key"].map(stored.groupby("run_key")["submitted_on"].max())
    settled = new["submitted_on"] <= last_stored - SETTLING_DAYS
    further = settled & new.duplicated(WORK, keep=False)
    further &= _has_a_match(new, stored, WORK) & ~_has_a_match(new, stored, [*WORK, "submitted_on"])
    return wholesale("Stored submissions have further attempts on past days", new[settled], further)


def omissions(comparison: Comparison) -> Omissions:
    """Learners with none of their stored submissions in the export, in runs where the others have all of theirs."""
    stored, new = (side.submissions for side in comparison.settled_work)
    repeated = stored.assign(repeated=_has_a_match(stored, new, WORK))
    each = repeated.groupby([*RUN, "enrolment_key"], observed=True)["repeated"].agg(["mean", "size"])
    learners = each[each["size"] > 1].reset_index()
    runs = [learners[key] for key in RUN]
    whole, absent = learners["mean"] == 1, learners["mean"] == 0
    share_whole = whole.groupby(runs, observed=True).transform("mean")
    share_either = (whole | absent).groupby(runs, observed=True).transform("mean")
    omitted = absent & (share_whole >= SHARE) & (share_either >= 0.9)
    return Omissions("Learners have lost all their submissions", learners, omitted)


def thinner(comparison: Comparison) -> list[str]:
    return omissions(comparison).difference(accepted=comparison.form.thin_runs)


def changed_submissions(comparison: Comparison) -> list[str]:
    sides = (side.submissions for side in comparison.settled_work)
    stored, new = (rows.sort_values("submitted_on").drop_duplicates(WORK, keep="last") for rows in sides)
    both = stored.merge(new, on=[*RUN, *WORK], suffixes=("", "_new"))
    moved = differs(both, "submitted_on")
    found = _across_assessments("submitted_on has other values", both, moved)
    same_attempt = both[~moved & both["score"].notna()]
    for key in inputs.SUBMISSIONS.compared:
        filled = same_attempt[same_attempt[key].notna()]
        changed = filled[f"{key}_new"] != filled[key]
        found += wiped(filled, key, [TERM]) or _across_assessments(f"{key} is blank or different", filled, changed)
    return found


def moved_assessments(comparison: Comparison) -> list[str]:
    stored, new = (side.assessments for side in comparison.settled_work)
    moved = new[_has_a_match(new, stored, ["assessment_id"]) & ~_has_a_match(new, stored, ["run_key", "assessment_id"])]
    return [f"Stored assessments are now in other course runs: {listing(run_names(moved))}."] if len(moved) > 1 else []


def changed_assessments(comparison: Comparison) -> list[str]:
    """Work that is yet to fall due may all be moved or weighted anew. Work that has fallen due may not."""
    stored, new = (side.assessments for side in comparison.settled_work)
    both = stored.merge(new, on=[*RUN, "assessment_id"], suffixes=("", "_new"))
    was_due = both[["due_on", "due_on_new"]].min(axis=1) < comparison.today
    found = []
    for key in inputs.ASSESSMENTS.compared:
        changed = differs(both, key)
        several = (changed & was_due).groupby(both["run_key"]).transform("sum") > 1
        found += wiped(both, key)
        found += wholesale(f"{key} has changed for work that was already due", both, changed & several)
    return found


def emptied(comparison: Comparison) -> list[str]:
    """On a platform a teacher may delete all of a course's work. Not nearly all teachers on one day."""
    stored = comparison.stored_events.submissions
    live = stored[stored["run_key"].isin(comparison.live_runs)]
    gone = ~_has_a_match(live, comparison.new_events.submissions, WORK)
    several = live["run_key"].where(gone).groupby(live["term"], observed=True).transform("nunique") >= ALL_OF
    return wholesale("Submissions are gone from running courses", live, gone & several, [TERM], NEARLY_ALL)


CHECKS = [
    renamed_assessments,
    moved_assessments,
    changed_assessments,
    further_attempts,
    changed_submissions,
    thinner,
    emptied,
]
