"""Where a learner's rows of enrolments disagree, the latest stands."""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools
from threshold_core.domain.college import with_runs
from threshold_core.domain.dataset import says_left
from threshold_core.domain.inputs import PERSONAL_DETAILS
from threshold_core.sources.read.text_table import TextTable


def superseded(table: TextTable, enrolments: pd.DataFrame) -> Bools:
    """The rows of registrations that ended before another began. Any other repeated row is refused."""
    rows = enrolments[enrolments.duplicated(["learner_id", "run"], keep=False)]
    rows = rows.assign(left=says_left(rows["outcome"]) | rows["withdrawn_on"].notna().to_numpy())
    rows = rows.sort_values(["enrolled_on", "left", "withdrawn_on"], ascending=[True, False, True])
    following = rows.groupby(["learner_id", "run"])[["enrolled_on", "withdrawn_on", "left"]].shift(-1)
    in_time = ~(rows["withdrawn_on"] > following["enrolled_on"]) | (rows["enrolled_on"] == following["enrolled_on"])
    is_later = (rows["enrolled_on"] < following["enrolled_on"]) | following["left"].eq(False)
    earlier = np.zeros(len(enrolments), bool)
    earlier[rows.index[rows["left"] & in_time & is_later]] = True
    table.require_unique("learner_id", "course", "term", but=earlier)
    return earlier


def with_latest_details(enrolments: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """Gives all of a learner's rows the latest contact details that any has. One yes to do_not_contact stands."""
    details = [key for key in PERSONAL_DETAILS if key in enrolments]
    if not details and "do_not_contact" not in enrolments:
        return enrolments
    rows = with_runs(enrolments, runs, on="run")
    learners = rows.sort_values(["starts_on", "enrolled_on", "course", "term"], na_position="first").groupby(
        "learner_id"
    )
    latest = {key: learners[key].transform("last") for key in details}
    if "do_not_contact" in enrolments:
        latest["do_not_contact"] = learners["do_not_contact"].transform("max")
    return enrolments.assign(**latest)


def standing(enrolments: pd.DataFrame, stands: Bools) -> pd.DataFrame:
    """The rows that stand. One of them may keep both dates, and its withdrawal is then that of an earlier one."""
    rows = enrolments[stands].reset_index(drop=True)
    void = (rows["withdrawn_on"] < rows["enrolled_on"]).to_numpy()
    return rows.assign(
        withdrawn_on=rows["withdrawn_on"].mask(void), outcome=rows["outcome"].mask(void & says_left(rows["outcome"]))
    )
