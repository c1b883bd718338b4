"""Tells whether a stored model still fits the data and the features."""

from threshold_core.domain.college import by_partition
from threshold_core.domain.identity import fingerprint
from threshold_core.features import catalogue
from threshold_core.questions.course import has_ended
from threshold_core.questions.tonight import Tonight


def lineage(tonight: Tonight) -> str:
    """Equal for nights that can use each other's models."""
    load = tonight.load
    feeding = [(column.key, column.kind) for column in load.columns if column.feeds]
    known = load.meaning, load.era, load.id_scope, tonight.settings.mark_delay_days
    return fingerprint(catalogue.signature(), tonight.college.dated, feeding, known)


def _finished_part(tonight: Tonight, partition_key: int, end: int) -> str:
    """Of a partition that also has running courses, whose news must not retrain the model."""
    college = tonight.college
    events = college.archive.events(partition_key)
    past = tonight.past[tonight.past["partition_key"] == partition_key]
    submissions = events.submissions[events.submissions["submitted_on"] < end]
    return fingerprint(
        *college.attributes_of(past),
        past.drop(columns=["partition_key", "place"]),
        events.activity[events.activity["date"] < end],
        events.assessments[events.assessments["due_on"] < end],
        submissions[["enrolment_key", "assessment_id", "submitted_on"]],
        submissions[~(submissions["graded_on"] >= end)].dropna(subset="score"),
    )


def of_training(tonight: Tonight) -> str:
    """Covers the finished runs, and what else was known of their learners before the last of them ended."""
    college, past, settings = tonight.college, tonight.past, tonight.settings
    everyone = college.enrolments
    digests = {partition.partition_key: partition.digest for partition in college.partitions}
    running = set(everyone["partition_key"][~has_ended(everyone, tonight.today)].unique()) if college.dated else set()
    data = [
        _finished_part(tonight, key, int(rows["ends_on"].max())) if key in running else digests[key]
        for key, rows in by_partition(past)
    ]
    end = past["ends_on"].max()
    others = everyone[(everyone["starts_on"] < end) & ~(everyone["enrolled_on"] >= end)]
    context = others[["enrolment_key", "enrolled_on", "starts_on", "subject"]].assign(
        withdrawn_on=others["withdrawn_on"].where(others["withdrawn_on"] < end),
        at_risk=others["at_risk"].where(others["ends_on"] < end),
    )
    labels = past[["enrolment_key", "at_risk"]]
    return fingerprint(lineage(tonight), data, labels, context, settings.first_day, settings.seed)
