"""The `folder` format: the five dated tables."""

from threshold_core.sources.columns import CONTACT
from threshold_core.sources.dated import DatedSheets, join_dated
from threshold_core.sources.header import Table
from threshold_core.sources.origin import Origin
from threshold_core.tables import Dataset

TABLES = ("courses", "enrolments", "activity", "assessments", "submissions")
RUN = ("course", "term")


def dated_sheets(origin: Origin) -> DatedSheets:
    enrolments = Table(
        "enrolments",
        ("learner_id", *RUN, origin.source.outcome),
        ("enrolled_on", "withdrawn_on", *CONTACT),
        attributes=True,
    )
    activity = Table("activity", ("learner_id", *RUN, "date"), ("kind", "count"))
    assessments = Table("assessments", ("assessment_id", *RUN), ("due_on", "weight", "kind"))
    submissions = Table("submissions", ("learner_id", "assessment_id", "submitted_on"), ("score", "graded_on"))
    return DatedSheets(
        origin.sheet(Table("courses", (*RUN, "starts_on", "ends_on"))),
        origin.sheet(enrolments),
        *(origin.sheet(table, optional=True) for table in (activity, assessments, submissions)),
    )


def read_folder(origin: Origin) -> Dataset:
    return join_dated(dated_sheets(origin), origin.source, origin.contract)
