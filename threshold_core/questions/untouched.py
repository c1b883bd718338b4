"""Which past units show what happens without extra contact, and how many each of them stands for.

A learner who was helped and passed would teach that learners like them pass. Leaving out the contacted is no cure,
since reviewers ring those who worry them most. Only the draw is free of that choice: in a term that had one, all who
were sent to the queue are left out, and the comparison group is counted several times over in their place.
"""

import numpy as np
import pandas as pd

from threshold_core.domain.outreach import Outreach

FEWEST_STAND_INS = 10  # learners in a term's comparison group
STAND_INS_PER_COPY = 5  # the more often each is counted, the more of them it takes to drown their luck
WORTH_REPLACING = 0.05  # the share of those sent to the queue who were reached. Fewer cannot bend a model much


def beside(units: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` are by learner and term. Each is repeated under the index of its units that had not closed by `since`.

    One from which the learner had withdrawn is among them, since a withdrawal may be dated back afterwards.
    """
    pairs = units[["learner_key", "term", "closes_on"]].reset_index(names="unit").merge(rows).set_index("unit")
    return pairs[~(pairs["closes_on"] < pairs["since"])]


def _copies_of_the_drawn(drawn: pd.DataFrame) -> pd.Series[int]:
    """For the units of one term that were drawn at one share. The copies add up to the number of learners drawn."""
    learners = drawn.groupby("person_key").agg(
        in_comparison=("in_comparison", "first"), was_reached=("was_reached", "any"), order=("learner_hash", "first")
    )
    in_comparison = learners["in_comparison"] == 1
    stand_ins, offered = learners[in_comparison].sort_values("order"), learners[~in_comparison]
    was_left_alone = offered["was_reached"].mean() >= max(WORTH_REPLACING, 2 * stand_ins["was_reached"].mean())
    are_enough = len(stand_ins) >= FEWEST_STAND_INS and len(stand_ins) ** 2 >= STAND_INS_PER_COPY * len(learners)
    if not (was_left_alone and are_enough):
        return pd.Series(1, drawn.index)
    copies = np.diff(np.arange(len(stand_ins) + 1) * len(learners) // len(stand_ins))
    return drawn["person_key"].map(pd.Series(copies, stand_ins.index)).fillna(0).astype(int)


def with_copies(past: pd.DataFrame, outreach: Outreach) -> pd.DataFrame:
    """With how many `copies` of each unit count, which may be none, and whether its learner `was_reached`."""
    if past.empty or outreach.contacts.empty:
        return past.assign(copies=1, was_reached=False)
    past = past.assign(copies=1, was_reached=past.index.isin(beside(past, outreach.contacts).index))
    drawn = beside(past, outreach.draws).join(past[["was_reached", "learner_hash"]])
    for _, alike in drawn.groupby(["term", "share"]):
        past.loc[alike.index, "copies"] = _copies_of_the_drawn(alike)
    return past
