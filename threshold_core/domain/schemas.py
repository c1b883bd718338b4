"""The columns of the frames that are stored: the declared input columns, with keys in place of ids and names."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa

from threshold_core.domain import inputs

DAY = pa.float64()  # see dates.py
KEY = pa.int64()
TEXT = pa.large_string()
_TYPES = {"date": DAY, **dict.fromkeys(["number", "amount", "grade", "yes or no"], pa.float64())}


def _declared(table: inputs.InputTable, *, but: Collection[str] = ()) -> dict[str, pa.DataType]:
    return {column.key: _TYPES.get(column.kind, TEXT) for column in table.columns if column.name not in but}


def blank(schema: pa.Schema, rows: int = 0) -> pd.DataFrame:
    frame: pd.DataFrame = pa.table({field.name: pa.nulls(rows, field.type) for field in schema}).to_pandas()
    return frame


_NAMES_AN_ENROLMENT = ("learner_id", *inputs.RUN)

RUNS = pa.schema({"run_key": KEY, **_declared(inputs.COURSES)})
ROSTER = pa.schema(
    {
        "enrolment_key": KEY,
        "learner_key": KEY,
        "run_key": KEY,
        "learner_hash": pa.float64(),
        "posted_on": DAY,  # when a load first brought the outcome, if the course run had not ended by then
        **_declared(inputs.ENROLMENTS, but=_NAMES_AN_ENROLMENT),
        "given_score": pa.float64(),  # by the college's own model
    }
)
# One row for each date, enrolment and kind, in that order. The rows are many, so the types are narrow.
ACTIVITY = pa.schema(
    {
        "enrolment_key": KEY,
        **_declared(inputs.ACTIVITY, but=_NAMES_AN_ENROLMENT),
        "date": pa.int32(),
        "kind": pa.dictionary(pa.int32(), pa.string()),
    }
)
# One row for each class, in the order of enrolment, date and status.
ATTENDANCE = pa.schema({"enrolment_key": KEY, **_declared(inputs.ATTENDANCE, but=_NAMES_AN_ENROLMENT)})
AWARDS = pa.schema({"learner_key": KEY, **_declared(inputs.AWARDS, but=["learner_id"])})
ASSESSMENTS = pa.schema({"run_key": KEY, **_declared(inputs.ASSESSMENTS, but=inputs.RUN)})
# In the order of assessment, enrolment and date. A row with no date gives only a deadline or an excusal.
SUBMISSIONS = pa.schema(
    {
        "enrolment_key": KEY,
        **_declared(inputs.SUBMISSIONS, but=["learner_id"]),
        "graded_is_given": pa.bool_(),  # whether the source had the column graded_on
    }
)
# The holdout's enrolments, with the first and last dates on which a night would have scored each, and some scores.
PATH_ENROLMENTS = pa.schema(
    {
        "enrolment_key": KEY,
        "learner_hash": pa.float64(),
        "course": TEXT,
        "term": TEXT,
        "label": pa.float64(),
        "copies": pa.float64(),
        **dict.fromkeys(["starts_on", "ends_on", "closes_on", "withdrawn_on", "first_on", "last_on"], DAY),
    }
)
PATH_SCORES = pa.schema({"enrolment_key": KEY, "date": DAY, "score": pa.float64()})
# In holdouts `course` is the subject, so that figures do not depend on how a college cuts its classes. An enrolment
# has as many rows as `copies`: see questions/untouched.py.
HOLDOUT = pa.schema(
    {
        "enrolment_key": KEY,
        "course": TEXT,
        "term": TEXT,
        "day": DAY,
        **dict.fromkeys(["label", "score", "copies", "was_reached"], pa.float64()),
    }
)

# `since` is the date of the draw, or that on which the flag or referral of the first contact came before a reviewer.
CONTACTS = pa.schema({"learner_key": KEY, "term": TEXT, "person_key": pa.float64(), "since": DAY})
DRAWS = CONTACTS.append(pa.field("share", pa.float64())).append(pa.field("in_comparison", pa.float64()))
