"""Sets each learner whose turn for the queue came beside how their term ended."""

import pandas as pd

from threshold_core.domain.arrays import Mask
from threshold_core.domain.effect import Effect
from threshold_core.evaluation.effect import effect, nobody_yet
from threshold_core.questions.tonight import Tonight
from threshold_core.questions.untouched import beside
from threshold_core.store import outreach
from threshold_core.store.database import Database

PERSON = ["person_key", "term"]


def _among(rows: pd.DataFrame, others: pd.DataFrame) -> Mask:
    return pd.Series(pd.MultiIndex.from_frame(rows[PERSON]).isin(pd.MultiIndex.from_frame(others[PERSON])), rows.index)


def _with_outcomes(now: Tonight, turns: pd.DataFrame) -> pd.DataFrame:
    """A row for each learner and term, but for those whose units had all closed by their turn, as in a break."""
    units = now.units[["learner_key", "term", "closes_on"]].assign(at_risk=now.labels)
    still_open = beside(units, turns).join(units["at_risk"])
    came_too_late = _among(turns, turns.merge(units)) & ~_among(turns, still_open)
    outcomes = still_open.groupby(PERSON, as_index=False)[["at_risk", "closes_on"]].max()
    return turns[~came_too_late].drop_duplicates(PERSON).merge(outcomes, how="left")


def _is_finished(learners: pd.DataFrame, now: Tonight) -> Mask:
    """All who were drawn together have ended, and most have an outcome. One table has no terms, so it goes by night."""
    drawn = learners.dropna(subset="share")
    together = drawn["term" if now.college.dated else "since"]
    all_have_ended = ~(drawn["closes_on"] >= now.today).groupby(together).transform("any")
    most_are_known = drawn["at_risk"].notna().groupby(together).transform("mean") > 0.5
    return (all_have_ended & most_are_known).reindex(learners.index, fill_value=False)


def of_contact(db: Database, now: Tonight) -> Effect:
    done, queued = outreach.so_far(db), outreach.queued(db)
    if queued.empty and done.draws.empty:
        return nobody_yet(now.asks)
    turns = pd.concat([done.draws, queued[~_among(queued, done.draws)]], ignore_index=True)
    learners = _with_outcomes(now, turns).sort_values(["since", *PERSON])  # so that sums round alike every time
    learners = learners.assign(
        in_comparison=learners["in_comparison"] == 1,
        was_reviewed=_among(learners, queued[queued["was_reviewed"] == 1]),
        was_reached=_among(learners, done.contacts),
        is_finished=_is_finished(learners, now),
    )
    return effect(learners, now.asks)
