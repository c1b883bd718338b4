"""Checks and joins the dated tables, whichever format they came from."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from threshold_core.domain import inputs
from threshold_core.domain.arrays import Floats, Ints
from threshold_core.domain.college import with_runs
from threshold_core.domain.dataset import Dataset
from threshold_core.domain.display import count
from threshold_core.domain.events import Events
from threshold_core.domain.source import Source
from threshold_core.sources.formats.activity import MAX_YEARS_AWAY, ReadDates, activity_by_term
from threshold_core.sources.formats.learners import Learners, read_awards
from threshold_core.sources.formats.matching import Matcher, first_places, known_run_of, run_of
from threshold_core.sources.formats.runs import MAX_RUN_DAYS, read_runs
from threshold_core.sources.parse import registrations, values
from threshold_core.sources.parse.columns import Owner, read_attributes, read_contacts, set_aside
from threshold_core.sources.parse.declared import DatesOf, declared_columns
from threshold_core.sources.parse.outcomes import read_outcomes
from threshold_core.sources.parse.statuses import read_statuses
from threshold_core.sources.read.contract import Contract
from threshold_core.sources.read.text_table import TextTable, blank, key_of


@dataclass(frozen=True)
class DatedTables:
    """A table that the source lacks has no rows."""

    courses: TextTable
    enrolments: TextTable
    activity: TextTable
    assessments: TextTable
    submissions: TextTable
    learners: TextTable
    awards: TextTable
    attendance: TextTable
    termless: dict[str, str] = field(default_factory=dict)  # see Dataset

    def runs(self) -> pd.DataFrame:
        return read_runs(self.courses, [self.enrolments, self.assessments])


def _calendar_dates(table: TextTable, key: str) -> tuple[Floats, bool]:
    return values.distinct_dates(table, key), False


def _dates_near(runs: pd.DataFrame, run: Ints, read_dates: ReadDates) -> DatesOf:
    """For a table whose rows belong to these course runs."""
    start = np.r_[runs["starts_on"], np.nan][run]

    def dates_of(table: TextTable, key: str) -> Floats:
        days, from_start = read_dates(table, key)
        dates = np.asarray(table.spread(key, days) + (start if from_start else 0))
        problem = f"which is over {MAX_YEARS_AWAY} years from the course run. If there is no such date, leave it blank."
        table.refuse_rows(np.abs(dates - start) > 365.25 * MAX_YEARS_AWAY, key, problem)
        return dates

    return dates_of


def _assessments(tables: DatedTables, runs: pd.DataFrame, read_dates: ReadDates) -> pd.DataFrame:
    table = tables.assessments
    table.require_id("assessment_id")
    table.require_unique("assessment_id")
    run = known_run_of(table, runs, tables.courses)
    dates_of = _dates_near(runs, run, read_dates)
    return declared_columns(table, inputs.ASSESSMENTS, dates_of, but=inputs.RUN).assign(run_key=run.astype(np.int64))


def _by_term(table: TextTable, parsed: pd.DataFrame, run: Ints, matcher: Matcher) -> dict[str, pd.DataFrame]:
    """The rows that have an enrolment, with its `enrolment_key`."""
    enrolment = matcher.match(table, run)
    matched = parsed.assign(enrolment_key=enrolment)
    return {term: matched.take(rows) for term, rows in matcher.by_term(enrolment)}


def _submissions_by_term(
    tables: DatedTables, runs: pd.DataFrame, assessments: pd.DataFrame, matcher: Matcher, read_dates: ReadDates
) -> dict[str, pd.DataFrame]:
    table = tables.submissions
    listed = first_places(table, "assessment_id", pd.Index(assessments["assessment_id"]))
    assessment = table.spread("assessment_id", listed)
    unlisted = (assessment < 0) & (not tables.assessments.unread)
    table.refuse_rows(unlisted, "assessment_id", f"which is not in {tables.assessments.name}.")
    run = np.r_[assessments["run_key"], -1][assessment]
    submissions = declared_columns(table, inputs.SUBMISSIONS, _dates_near(runs, run, read_dates), but=["learner_id"])
    submissions["graded_is_given"] = "graded_on" in table
    is_undated = submissions["submitted_on"].isna()
    says_nothing = is_undated & submissions["due_on"].isna() & submissions["excused"].isna()
    if says_nothing.any():
        table.findings.notes.append(
            f"{table.name}: took {count(says_nothing.sum(), 'row')} with no date as not submitted."
        )
    submissions["score"] = submissions["score"].mask(is_undated)
    by_term = _by_term(table, submissions.assign(says_nothing=says_nothing), run, matcher)
    return {term: rows[~rows.pop("says_nothing")] for term, rows in by_term.items()}


def _attendance_by_term(
    table: TextTable, runs: pd.DataFrame, matcher: Matcher, read_dates: ReadDates
) -> dict[str, pd.DataFrame]:
    """A row with no status is a register that has not been taken."""
    table.require(*inputs.RUN)
    run = run_of(table, runs)
    dates_of = _dates_near(runs, run, read_dates)
    classes = declared_columns(table, inputs.ATTENDANCE, dates_of, but=["learner_id", *inputs.RUN])
    table.refuse_texts(blank(table.distinct("date")), "date", "which is not a date.")
    return {term: rows.dropna(subset="status") for term, rows in _by_term(table, classes, run, matcher).items()}


def _check_own_dates(table: TextTable, enrolments: pd.DataFrame) -> None:
    """`enrolments` have their runs' columns."""
    length = enrolments["ends_on"] - enrolments["starts_on"]
    has_an_end, has_a_start = enrolments["own_ends_on"].notna(), enrolments["own_starts_on"].notna()
    table.refuse_rows((length < 0) & has_an_end, "ends_on", "which is before the learner starts.")
    table.refuse_rows((length < 0) & ~has_an_end & has_a_start, "starts_on", "which is after the course run ends.")
    for key, is_given in (("ends_on", has_an_end), ("starts_on", has_a_start & ~has_an_end)):
        table.refuse_rows((length > MAX_RUN_DAYS) & is_given, key, f"which makes it longer than {MAX_RUN_DAYS:,} days.")


def _note_final_columns(table: TextTable, source: Source) -> None:
    final = [column.name for column in inputs.ENROLMENTS.columns if column.is_final and column.name in table]
    for key in set(final) & set(map(key_of, source.feature)):
        table.findings.notes.append(
            f"{key} is taken as known once the course run has ended, so it feeds later terms only. "
            "If yours is known at enrolment, map it to another name in threshold.toml."
        )


def join_dated(
    tables: DatedTables, source: Source, contract: Contract | None, read_dates: ReadDates = _calendar_dates
) -> Dataset:
    runs = tables.runs()
    table = tables.enrolments
    table.require_rows()
    table.require_id("learner_id")
    run = known_run_of(table, runs, tables.courses)
    outcome_key = key_of(source.outcome)
    given, outcomes = read_outcomes(table, outcome_key, source, unattended=contract is not None)
    dates_of = _dates_near(runs, run, read_dates)
    aside = set_aside(table, source, contract)
    in_use = table.without(aside)
    declared = declared_columns(in_use, inputs.ENROLMENTS, dates_of, but=[*inputs.RUN, "outcome"])
    _note_final_columns(in_use, source)
    learners = Learners.of(tables.learners, table)
    enrolments = learners.contacts(read_contacts(table)).join(declared)
    enrolments = enrolments.assign(run=run.astype(np.int64), outcome=given, given_score=np.nan)
    _check_own_dates(table, with_runs(enrolments, runs, on="run"))
    reserved = {outcome_key, "learner_id", *inputs.RUN, *inputs.ENROLMENTS.optional} - set(aside)
    columns, attributes = read_attributes([Owner(table, reserved), learners.owner], source, contract, dated=True)
    stands = ~registrations.superseded(table, enrolments)
    if "platform_id" in table:
        table.require_unique(
            "platform_id", *inputs.RUN, but=~stands | enrolments["platform_enrolment_id"].isna().to_numpy()
        )
    enrolments = registrations.standing(registrations.with_latest_details(enrolments, runs), stands)
    attributes = attributes[stands].reset_index(drop=True)

    matcher = Matcher(enrolments, runs)
    activity = activity_by_term(tables.activity, runs, matcher, read_dates, source.parts)
    assessments = _assessments(tables, runs, read_dates)
    submissions = _submissions_by_term(tables, runs, assessments, matcher, read_dates)
    attendance = _attendance_by_term(tables.attendance, runs, matcher, read_dates)
    events = {}
    for term, of_term in runs.iloc[np.unique(run[run >= 0])].groupby("term"):
        set_in_term = assessments[assessments["run_key"].isin(of_term.index)]
        events[str(term)] = Events(activity[str(term)], set_in_term, submissions[str(term)], attendance[str(term)])
    if "return" in source.question and not tables.awards.headers:
        table.findings.notes.append(
            "The source has no table of awards. A graduate with none counts as not coming back."
        )
    return Dataset(
        runs,
        enrolments,
        attributes,
        columns,
        events,
        outcomes,
        statuses=read_statuses(tables.attendance, source, unattended=contract is not None),
        awards=read_awards(tables.awards, table),
        other_learners=learners.not_enrolled(),
        termless=tables.termless,
    )
