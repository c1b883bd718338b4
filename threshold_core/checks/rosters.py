"""How an export's enrolments contradict the stored ones."""

import pandas as pd

from threshold_core.checks.comparison import Comparison
from threshold_core.checks.wholesale import (
    AT_LEAST,
    MOST,
    SHARE,
    TERM,
    differs,
    in_wholesale_change,
    rewritten,
    wholesale,
    wiped,
)
from threshold_core.domain import inputs
from threshold_core.domain.dataset import says_left
from threshold_core.domain.inputs import RUN

SETTLED_BY = 7  # course day. Until then a roster may turn over
UNLIKELY = 1e-6


def lost_history(comparison: Comparison) -> list[str]:
    """Those whom earlier nights took off a finished roster count too: small losses add up."""
    stored, today, dropped = comparison.stored, comparison.today, comparison.form.dropped
    if not comparison.dataset.dated:  # one table may let its oldest learners go
        past = stored[stored["at_risk"].notna()]
        return wholesale("Past learners are gone", past, past["gone"], share=MOST)
    finished = stored.loc[stored["ends_on"] < today, [*RUN, "run_key", "gone"]]
    losing = finished[finished["gone"]].drop_duplicates("run_key")
    earlier = losing.loc[losing.index.repeat(losing["run_key"].map(dropped).fillna(0).astype(int).tolist())]
    rows = pd.concat([finished, earlier], ignore_index=True)
    return wholesale("Learners are gone from finished course runs", rows, rows["gone"])


def replaced_rosters(comparison: Comparison) -> list[str]:
    """Most have gone, and strangers stand in their place. Learners who moved between classes are neither."""
    stored, new, today = comparison.stored, comparison.new, comparison.today
    running = stored[(stored["starts_on"] + SETTLED_BY <= today) & (stored["ends_on"] >= today)]
    if not running["gone"].any():
        return []
    in_their_terms = new.loc[new["term"].isin(running["term"]), "learner_hash"]
    vanished = running["gone"] & ~running["learner_hash"].isin(in_their_terms)
    strangers = new.loc[~new["learner_hash"].isin(running["learner_hash"]), "run"].value_counts()
    replaced = running["run"].map(strangers) >= MOST * vanished.groupby(running["run"]).transform("sum")
    if (vanished & replaced).sum() < AT_LEAST:
        return []
    return wholesale(
        "Other ids have replaced the learners of running courses", running, vanished & replaced, share=MOST
    )


def changed_results(comparison: Comparison) -> list[str]:
    """A class's fails may all pass a resit. If they alone go blank, the run gives no labels until they are back."""
    both, form = comparison.settled, comparison.form
    both = both.assign(label=form.label(both["outcome"]), label_new=form.label(both["outcome_new"]))
    known = both[both["label"].notna()]
    # In one table, a past learner without a result would be scored.
    dated = comparison.dataset.dated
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


def withdrawn_after_passing(comparison: Comparison) -> list[str]:
    both = comparison.settled
    passed = both[both["withdrawn_on"].isna() & both["at_risk"].eq(0)]
    return wholesale("withdrawn_on is filled for learners who passed", passed, passed["withdrawn_on_new"].notna())


def changed_columns(comparison: Comparison) -> list[str]:
    """A grade may move until the enrolment has ended."""
    both, found = comparison.settled, []
    final = {column.name for column in inputs.ENROLMENTS.columns if column.is_final}
    for key in inputs.ENROLMENTS.compared:
        rows = both[[*RUN, key, f"{key}_new"]]
        rows = rows[both["ends_on"] < comparison.today] if key in final else rows
        found += wiped(rows, key) + (rewritten(rows, key, [TERM]) if key in final else rewritten(rows, key))
    return found


def changed_standings(comparison: Comparison) -> list[str]:
    """Outcomes that have no class still feed later terms as they are spelt."""
    if comparison.form.is_classed:
        return []
    finished = comparison.both[comparison.both["ends_on"] < comparison.today]
    return wiped(finished, "outcome", [TERM]) + rewritten(finished, "outcome", [TERM])


def lost_scores(comparison: Comparison) -> list[str]:
    """A learner with no score is not flagged, so blanks would close their flags."""
    return wiped(comparison.both[comparison.both["outcome_new"].isna()], "given_score", title="The score")


def changed_contacts(comparison: Comparison) -> list[str]:
    """A class may lose its reviewer, and a reviewer may hand over to another. Not all of them at once."""
    if set(comparison.dataset.enrolments).isdisjoint(inputs.CONTACT):
        return []
    both = comparison.sampled_details()
    given = [key for key in inputs.PERSONAL_DETAILS if f"{key}_new" in both]
    found = [difference for key in given for difference in wiped(both, key) + rewritten(both, key, [TERM])]
    if "reviewer_new" not in both:
        return found
    handed_over = differs(both, "reviewer")
    several = both["reviewer"].where(handed_over).groupby(both["term"]).transform("nunique") > 1
    reviewed = both[both["reviewer"].notna()]
    found += wholesale("reviewer has other values", reviewed, handed_over & several, [TERM], MOST)
    return found + wiped(both, "reviewer", [TERM])


def changed_attributes(comparison: Comparison) -> list[str]:
    """One table's values move with the term. Those that feed from dated tables were known at enrolment."""
    found = []
    for column in filter(lambda column: column.kind, comparison.dataset.columns):
        both = comparison.sampled_attribute(column)
        found += wiped(both, "value", title=column.name)
        if comparison.dataset.dated and column.feeds:
            found += rewritten(both, "value", title=column.name)
    return found


CHECKS = [
    lost_history,
    replaced_rosters,
    changed_results,
    withdrawn_after_passing,
    changed_columns,
    changed_standings,
    lost_scores,
    changed_contacts,
    changed_attributes,
]
