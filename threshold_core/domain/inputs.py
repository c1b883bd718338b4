"""The input tables and their columns.

A column's declaration here is all that there is of it: it is then looked for, mapped, parsed by its kind, stored,
compared with tonight's export, and handed to the features under its name.
"""

from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "id",  # text that may not stand for a blank
    "text",  # kept as written
    "category",  # in one letter case
    "date",
    "number",
    "amount",  # a number that is not below zero
    "yes or no",
]


@dataclass(frozen=True)
class InputColumn:
    name: str
    kind: Kind
    required: bool = False
    compared: bool = True  # if optional: a night stops when stored values of it go blank or change wholesale


@dataclass(frozen=True)
class InputTable:
    name: str
    columns: tuple[InputColumn, ...]

    @property
    def required(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.required)

    @property
    def optional(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if not column.required)

    @property
    def compared(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns if column.compared and not column.required)


LEARNER_ID = InputColumn("learner_id", "id", required=True)
ASSESSMENT_ID = InputColumn("assessment_id", "id", required=True)
COURSE_RUN = (InputColumn("course", "text", required=True), InputColumn("term", "text", required=True))
RUN = [column.name for column in COURSE_RUN]

COURSES = InputTable(
    "courses",
    (
        *COURSE_RUN,
        InputColumn("starts_on", "date", required=True),
        InputColumn("ends_on", "date", required=True),
        InputColumn("subject", "text"),
    ),
)
ENROLMENTS = InputTable(
    "enrolments",
    (
        LEARNER_ID,
        *COURSE_RUN,
        InputColumn("outcome", "category", required=True),
        InputColumn("enrolled_on", "date"),
        InputColumn("withdrawn_on", "date"),
    ),
)
# Rows of one enrolment, date and kind become one, so any further column here is an amount, and adds up.
ACTIVITY = InputTable(
    "activity",
    (
        LEARNER_ID,
        *COURSE_RUN,
        InputColumn("date", "date", required=True),
        InputColumn("kind", "category"),
        InputColumn("count", "amount"),
    ),
)
AMOUNTS = [column.name for column in ACTIVITY.columns if column.kind == "amount"]
ASSESSMENTS = InputTable(
    "assessments",
    (
        ASSESSMENT_ID,
        *COURSE_RUN,
        InputColumn("due_on", "date"),
        InputColumn("weight", "amount"),
        InputColumn("kind", "category", compared=False),
    ),
)
SUBMISSIONS = InputTable(
    "submissions",
    (
        LEARNER_ID,
        ASSESSMENT_ID,
        InputColumn("submitted_on", "date", required=True),
        InputColumn("score", "number"),
        InputColumn("graded_on", "date"),
    ),
)
DATED_TABLES = (COURSES, ENROLMENTS, ACTIVITY, ASSESSMENTS, SUBMISSIONS)

# Beside the enrolments, in either shape of data. These serve reviewers, and reach no feature.
PERSONAL_DETAILS = ("name", "email", "phone")
CONTACT = (*PERSONAL_DETAILS, "reviewer", "do_not_contact")
