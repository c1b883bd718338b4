"""Which past units show what happens without extra contact, and how many each of them stands for.

A learner who was helped and passed would teach that learners like them pass. Leaving out the contacted is no cure,
since reviewers ring those who worry them most. Only the draw is free of that choice: in a term that had one, all who
were sent to the queue are left out, and the comparison group is counted several times over in their place.
"""

import numpy as np
import pandas as pd

from threshold_core.domain.outreach import Outreach
from threshold_core.domain.question import QuestionName

FEWEST_STAND_INS = 10  # learners in a term's comparison group
WORTH_REPLACING = 0.05  # the share of those sent to the queue who were reached. Fewer cannot bend a model much


def beside(units: pd.DataFrame, rows: pd.DataFrame, asks: QuestionName) -> pd.DataFrame:
    """`rows` are by learner and term. Each is repeated under the index of those units that were open at its `since`."""
    last_chance = units["closes_on"] if asks == "return" else units[["closes_on", "withdrawn_on"]].min(axis=1)
    keys = units[["learner_key", "term"]].assign(last_chance=last_chance)
    pairs = keys.reset_index(names="unit").merge(rows).set_index("unit")
    return pairs[~(pairs["last_chance"] < pairs["since"])].drop(columns="last_chance")


def _copies_of_the_drawn(drawn: pd.DataFrame) -> "pd.Series[int]":
    """For the units of one term that were drawn at one share. The copies add up to the number of learners drawn."""
    learners = drawn.groupby("person_key").agg(
        in_comparison=("in_comparison", "first"), was_reached=("was_reached", "any"), order=("learner_hash", "first")
    )
    stand_ins = learners[learners["in_comparison"] == 1].sort_values("order")
    share_reached = learners["was_reached"][learners["in_comparison"] == 0].mean()
    if len(stand_ins) < FEWEST_STAND_INS or not share_reached >= WORTH_REPLACING:
        return pd.Series(1, drawn.index)
    copies = np.diff(np.arange(len(stand_ins) + 1) * len(learners) // len(stand_ins))
    return drawn["person_key"].map(pd.Series(copies, stand_ins.index)).fillna(0).astype(int)


def with_copies(past: pd.DataFrame, outreach: Outreach, asks: QuestionName) -> pd.DataFrame:
    """With how many `copies` of each unit count, which may be none, and whether its learner `was_reached`."""
    if past.empty or outreach.contacts.empty:
        return past.assign(copies=1, was_reached=False)
    past = past.assign(copies=1, was_reached=past.index.isin(beside(past, outreach.contacts, asks).index))
    drawn = beside(past, outreach.draws, asks).join(past[["was_reached", "learner_hash"]])
    for _, alike in drawn.groupby(["term", "share"]):
        past.loc[alike.index, "copies"] = _copies_of_the_drawn(alike)
    return past
