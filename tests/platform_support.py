"""What Threshold has made of a platform's database, for tests that compare twin learners."""

import numpy as np
import pandas as pd

from threshold_core.domain.dates import day_number
from threshold_core.domain.settings import Settings
from threshold_core.features.building import Builder
from threshold_core.night.running import as_of_date

AT_RISK = ("--at-risk", "Fail", "--at-risk", "Withdrawn")


def _tonight(db, today):
    return as_of_date(db, "course", today, Settings().for_a_night())


def _learner_ids(tonight, rows):
    details = tonight.college.archive.details(rows["enrolment_key"].unique()).set_index("enrolment_key")
    return pd.Index(rows["enrolment_key"].map(details["learner_id"]), name="learner_id")


def roster(threshold, today):
    """Every stored enrolment, by learner id. `label` is what training would take, and dates are dates."""
    with threshold.connected() as db:
        tonight = _tonight(db, today)
        rows, day = tonight.college.enrolments, day_number(today)
        rows = rows.assign(label=tonight.question.labels(rows, day), is_scored=tonight.question.is_scored(rows, day))
        dates = ("starts_on", "ends_on", "enrolled_on", "withdrawn_on")
        rows = rows.assign(**{name: pd.to_datetime(rows[name], unit="D").dt.date for name in dates})
        return rows.set_axis(_learner_ids(tonight, rows))


def measured(threshold, today):
    """The features of everybody who is scored on the day, by learner id: `due`, `missed`, `late`, `last_score`..."""
    with threshold.connected() as db:
        tonight = _tonight(db, today)
        day, enrolments = day_number(today), tonight.college.enrolments
        places = np.flatnonzero(tonight.question.is_scored(enrolments, day))
        found = Builder(tonight, []).on_dates(places, np.full(len(places), day), None)
        return found.features.join(found.facts).set_axis(_learner_ids(tonight, found.rows))


def activity(threshold, today):
    """Every stored `date, kind, count`, by learner id."""
    with threshold.connected() as db:
        tonight = _tonight(db, today)
        college = tonight.college
        rows = pd.concat(college.archive.events(each.partition_key).activity for each in college.partitions)
        rows = rows.assign(date=pd.to_datetime(rows["date"], unit="D").dt.date, kind=rows["kind"].astype(str))
        return rows.set_axis(_learner_ids(tonight, rows))
