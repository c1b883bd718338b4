"""Tells whether a stored model still fits the data and the features."""

import pandas as pd

from threshold_core.domain.college import by_partition
from threshold_core.domain.identity import fingerprint
from threshold_core.features.catalogue import signature
from threshold_core.questions.course import has_ended
from threshold_core.questions.tonight import Tonight


def lineage(tonight: Tonight) -> str:
    """Equal for nights that can use each other's models."""
    load = tonight.load
    feeding = [(column.key, column.kind) for column in load.columns if column.feeds]
    known = load.meaning, load.era, load.id_scope, load.form.retired_kinds, tonight.settings.mark_delay_days
    registers = load.form.absent, load.form.excused, load.form.lists_only_absences
    asked = tonight.asks, tonight.settings.return_days if tonight.asks == "return" else None
    return fingerprint(signature(tonight.asks), tonight.college.dated, feeding, known, registers, asked)


def _finished_part(tonight: Tonight, partition_key: int, past: pd.DataFrame) -> str:
    """Of a partition that also has running courses, whose news must not retrain the model."""
    events, end = tonight.college.archive.events(partition_key), past["ends_on"].max()
    submissions = events.submissions[events.submissions["submitted_on"] < end]
    theirs = events.of(past["enrolment_key"], past["run_key"])
    return fingerprint(
        *tonight.college.attributes_of(past),
        past.drop(columns=["partition_key", "place", "copies", "was_reached"], errors="ignore"),
        events.activity[events.activity["date"] < end],
        events.attendance[events.attendance["date"] < end],
        events.assessments[events.assessments["due_on"] < end],
        submissions[["enrolment_key", "assessment_id", "submitted_on"]],
        submissions[~(submissions["graded_on"] >= end)].dropna(subset="score"),
        theirs.submissions[["enrolment_key", "assessment_id", "due_on", "excused"]],
    )


def _context(everyone: pd.DataFrame, end: float) -> pd.DataFrame:
    """What was known of any enrolment before that date."""
    others = everyone[(everyone["starts_on"] < end) & ~(everyone["enrolled_on"] >= end)]
    final = others[["ends_on", "at_risk", "outcome", "grade", "credits_earned"]].where(others["ends_on"] < end, axis=0)
    from_the_start = others[["enrolment_key", "enrolled_on", "starts_on", "subject", "programme", "credits"]]
    return from_the_start.join(final).assign(withdrawn_on=others["withdrawn_on"].where(others["withdrawn_on"] < end))


def of_training(tonight: Tonight) -> str:
    """Covers the finished runs, and what else was known of their learners while any of them was scored."""
    college, past, settings = tonight.college, tonight.past, tonight.settings
    everyone, end = college.enrolments, past["closes_on"].max()
    digests = {partition.partition_key: partition.digest for partition in college.partitions}
    running = set(everyone["partition_key"][~has_ended(everyone, tonight.today)].unique()) if college.dated else set()
    measured = everyone[everyone["term"].isin(past["term"].unique())] if tonight.asks == "return" else past
    data = [
        _finished_part(tonight, key, rows) if key in running else digests[key] for key, rows in by_partition(measured)
    ]
    labels = past.filter(["enrolment_key", "at_risk", "last_night", "copies", "was_reached"])
    awards = college.awards[college.awards["awarded_on"] <= end]
    return fingerprint(
        lineage(tonight), data, labels, _context(everyone, end), awards, settings.first_day, settings.seed
    )
