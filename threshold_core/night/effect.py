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


def _outcomes(now: Tonight, turns: pd.DataFrame) -> pd.DataFrame:
    """A learner is at risk if any unit is that was still open at their turn."""
    units = now.units.assign(at_risk=now.labels)
    theirs = beside(units, turns[["learner_key", *PERSON, "since"]], now.asks).join(units[["at_risk", "closes_on"]])
    return theirs.groupby(PERSON).agg(at_risk=("at_risk", "max"), closes_on=("closes_on", "max"))


def of_contact(db: Database, now: Tonight) -> Effect:
    done, queued = outreach.so_far(db), outreach.queued(db)
    if queued.empty and done.draws.empty:
        return nobody_yet(now.asks)
    turns = pd.concat([done.draws, queued[~_among(queued, done.draws)]], ignore_index=True)
    learners = turns.drop_duplicates(PERSON).join(_outcomes(now, turns), on=PERSON).sort_values("since")
    learners = learners.assign(
        in_comparison=learners["in_comparison"] == 1,
        was_reviewed=_among(learners, queued[queued["was_reviewed"] == 1]),
        was_reached=_among(learners, done.contacts),
        has_ended=~(learners["closes_on"] >= now.today),
    )
    return effect(learners, now.asks)
