"""Features from the learner's other enrolments."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from threshold_core.features.cohort import Cohort, ratio
from threshold_core.tables import Block, Bools, Floats


def all_enrolments(blocks: Sequence[Block]) -> pd.DataFrame:
    """Every dated enrolment, ordered by learner. A course that was dropped before it began is none."""
    runs = [(block.course, block.starts_on, block.ends_on) for block in blocks]
    each = pd.DataFrame(runs, columns=["course", "starts_on", "ends_on"]).astype({"course": "category"})
    repeated = each.take(np.repeat(np.arange(len(blocks)), [len(block.roster) for block in blocks]))
    rosters = pd.concat([block.roster for block in blocks], ignore_index=True)
    everyone = rosters.drop(columns="outcome").join(repeated.reset_index(drop=True))
    return everyone[~(everyone["withdrawn_on"] < everyone["starts_on"])].sort_values(["learner_key", "enrolment_key"])


def other_enrolments(block: Block, everyone: pd.DataFrame) -> pd.DataFrame:
    """The other enrolments of the block's learners, with `who`, the learner's place on its roster."""
    learners = everyone["learner_key"].to_numpy()
    first, last = (np.searchsorted(learners, block.roster["learner_key"], side=side) for side in ("left", "right"))
    who = np.repeat(np.arange(len(block.roster)), last - first)
    places = np.arange(len(who)) + (last - np.cumsum(last - first))[who]
    others: pd.DataFrame = everyone.take(places).assign(who=who)
    another: Bools = others["enrolment_key"].to_numpy() != block.roster["enrolment_key"].to_numpy()[who]
    return others[another]


def history_features(cohort: Cohort, course: str, others: pd.DataFrame) -> dict[str, Floats]:
    date = cohort.start + cohort.days

    def before(column: str) -> Bools:
        return np.asarray(others[column].to_numpy(float) < date)

    def how_many(of: Bools) -> Floats:
        return np.stack([np.bincount(others["who"], row, len(cohort.keys)) for row in of]).astype(float)

    joined = before("enrolled_on") | (others["enrolled_on"].isna().to_numpy() & before("starts_on"))
    finished = joined & before("ends_on")
    went_badly, went_well = (finished & (others["at_risk"].to_numpy() == label) for label in (1, 0))
    under_way = joined & before("starts_on") & ~finished
    bad, good = how_many(went_badly), how_many(went_well)
    return {
        "earlier_at_risk": bad,
        "earlier_not_at_risk": good,
        "earlier_share_at_risk": ratio(bad, bad + good),
        "repeating": how_many(finished & (others["course"] == course).to_numpy()),
        "other_courses": how_many(under_way & ~before("withdrawn_on")),
        "other_courses_left": how_many(under_way & before("withdrawn_on")),
    }
