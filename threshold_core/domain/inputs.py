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
    "grade",  # a number, or a letter from A to F
    "yes or no",
]


@dataclass(frozen=True)
class InputColumn:
    name: str
    kind: Kind
    required: bool = False
    compared: bool = True  # if optional: a night stops when stored values of it go blank or change wholesale
    is_final: bool = False  # it is known only once the enrolment has ended
    stored_as: str = ""  # where another table has a column of its name

    @property
    def key(self) -> str:
        return self.stored_as or self.name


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
        InputColumn("platform_id", "text", compared=False),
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
        InputColumn("programme", "category"),
        InputColumn("credits", "amount"),
        InputColumn("grade", "grade", is_final=True),
        InputColumn("credits_earned", "amount", is_final=True),
        InputColumn("starts_on", "date", compared=False, stored_as="own_starts_on"),
        InputColumn("ends_on", "date", compared=False, stored_as="own_ends_on"),
        InputColumn("platform_id", "text", compared=False, stored_as="platform_enrolment_id"),
    ),
)
FEEDING = ("programme", "credits", "grade", "credits_earned")
# A college may mean something else by these, and set them aside with --ignore or --protected.
MAY_BE_SET_ASIDE = (*FEEDING, "starts_on", "ends_on")
LEARNERS = InputTable("learners", (LEARNER_ID,))
AWARDS = InputTable("awards", (LEARNER_ID, InputColumn("awarded_on", "date", required=True)))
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
        InputColumn("due_on", "date", compared=False),
        InputColumn("excused", "yes or no", compared=False),
    ),
)
ATTENDANCE = InputTable(
    "attendance",
    (
        LEARNER_ID,
        *COURSE_RUN,
        InputColumn("date", "date", required=True),
        InputColumn("status", "category", required=True),
    ),
)
DATED_TABLES = (COURSES, ENROLMENTS, LEARNERS, AWARDS, ACTIVITY, ATTENDANCE, ASSESSMENTS, SUBMISSIONS)

# Of learners or of enrolments, in either shape of data. These serve reviewers, and reach no feature.
PERSONAL_DETAILS = ("name", "email", "phone")
CONTACT = (*PERSONAL_DETAILS, "reviewer", "do_not_contact")
