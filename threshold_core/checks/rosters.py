"""How an export's enrolments contradict the stored ones.

`both` has a row for each enrolment that is in the store and the export, with the export's values under `..._new`.
"""

from collections.abc import Sequence

import pandas as pd

from threshold_core.checks.wholesale import (
    AT_LEAST,
    MOST,
    RUN,
    SHARE,
    TERM,
    differs,
    in_wholesale_change,
    rewritten,
    wholesale,
    wiped,
)
from threshold_core.form import Form
from threshold_core.tables import Column, says_left

SETTLED_BY = 7  # course day. Until then a roster may turn over
UNLIKELY = 1e-6


def lost_history(stored: pd.DataFrame, today: int, dropped: dict[int, int]) -> list[str]:
    """`dropped` counts, by run key, those whom earlier nights took off a finished roster: small losses add up."""
    if stored["ends_on"].isna().all():  # one table may let its oldest learners go
        past = stored[stored["at_risk"].notna()]
        return wholesale("Past learners are gone", past, past["gone"], share=MOST)
    finished = stored.loc[stored["ends_on"] < today, [*RUN, "run_key", "gone"]]
    losing = finished[finished["gone"]].drop_duplicates("run_key")
    earlier = losing.loc[losing.index.repeat(losing["run_key"].map(dropped).fillna(0).astype(int).tolist())]
    rows = pd.concat([finished, earlier], ignore_index=True)
    return wholesale("Learners are gone from finished course runs", rows, rows["gone"])


def replaced_rosters(stored: pd.DataFrame, new: pd.DataFrame, today: int) -> list[str]:
    """Most have gone, and strangers stand in their place. Learners who moved between classes are neither."""
    running = stored[(stored["starts_on"] + SETTLED_BY <= today) & (stored["ends_on"] >= today)]
    if not running["gone"].any():
        return []
    vanished = running["gone"] & ~running["lot"].isin(new.loc[new["term"].isin(running["term"]), "lot"])
    strangers = new.loc[~new["lot"].isin(running["lot"]), "run"].value_counts()
    replaced = running["run"].map(strangers) >= MOST * vanished.groupby(running["run"]).transform("sum")
    if (vanished & replaced).sum() < AT_LEAST:
        return []
    return wholesale(
        "Other ids have replaced the learners of running courses", running, vanished & replaced, share=MOST
    )


def changed_results(both: pd.DataFrame, form: Form) -> list[str]:
    """A class's fails may all pass a resit. If they alone go blank, the run gives no labels until they are back."""
    both = both.assign(label=form.label(both["outcome"]), label_new=form.label(both["outcome_new"]))
    known = both[both["label"].notna()]
    # In one table, a past learner without a result would be scored.
    dated = both["ends_on"].notna().any()
    lost = in_wholesale_change(known, known["label_new"].isna(), share=MOST if dated else SHARE)
    flipped = differs(known, "label")
    at_risk = known[known["label"] == 1]
    left = at_risk[says_left(at_risk["outcome"])]
    what = "outcome has changed between at risk and not"
    return [
        *wholesale("outcome is blank or unknown where it was known", known, lost, share=0),
        *(
            wholesale(what, known[known["label"] == 0], flipped)
            or wholesale(what, left, flipped, share=MOST)
            or wholesale(what, at_risk, flipped, [TERM], MOST)
        ),
        *([] if dated else _filled_alike(both)),
    ]


def _filled_alike(both: pd.DataFrame) -> list[str]:
    """In one table, where no date says that a term has ended, real results are of both kinds."""
    results = both["label_new"][both["label"].isna()]
    if results.isna().any() or results.nunique() != 1:
        return []
    chance = both["label"].dropna().eq(results.iloc[0]).mean() ** len(results)
    return [f"All {len(results):,} current learners now have the same result."] if chance < UNLIKELY else []


def changed_dates(both: pd.DataFrame, today: int) -> list[str]:
    """A run that has not begun may be moved, and one under way may be given another end."""
    moved = (both["starts_on"] < today) & differs(both, "starts_on")
    moved |= (both[["ends_on", "ends_on_new"]].min(axis=1) < today) & differs(both, "ends_on")
    stayed = both[both["withdrawn_on"].isna() & both["at_risk"].eq(0)]
    return [
        *wholesale("Course runs that have begun have other dates", both, moved, [TERM]),
        *wholesale("withdrawn_on is filled for learners who passed", stayed, stayed["withdrawn_on_new"].notna()),
        *(found for key in ("enrolled_on", "withdrawn_on") for found in wiped(both, key) + rewritten(both, key)),
    ]


def changed_contacts(both: pd.DataFrame) -> list[str]:
    """A class may lose its reviewer, and a reviewer may hand over to another. Not all of them at once."""
    given = [key for key in ("name", "email", "phone") if f"{key}_new" in both]
    found = [difference for key in given for difference in wiped(both, key) + rewritten(both, key, [TERM])]
    if "reviewer_new" not in both:
        return found
    handed_over = differs(both, "reviewer")
    several = both["reviewer"].where(handed_over).groupby(both["term"]).transform("nunique") > 1
    reviewed = both[both["reviewer"].notna()]
    found += wholesale("reviewer has other values", reviewed, handed_over & several, [TERM], MOST)
    return found + wiped(both, "reviewer", [TERM])


def changed_attributes(both: pd.DataFrame, columns: Sequence[Column], *, dated: bool) -> list[str]:
    """One table's values move with the term. Those that feed from dated tables were known at enrolment."""
    found = []
    for place, column in enumerate(columns):
        found += wiped(both, str(place), title=column.name)
        if dated and column.feeds:
            found += rewritten(both, str(place), title=column.name)
    return found
