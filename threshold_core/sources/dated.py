"""Checks and joins the five dated tables, whichever format they came from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.display import count
from threshold_core.errors import BadInput, Mismatch
from threshold_core.sources import registrations, values
from threshold_core.sources.columns import read_attributes, read_contacts
from threshold_core.sources.contract import Contract
from threshold_core.sources.outcomes import read_outcomes
from threshold_core.sources.sheet import Sheet, blank, key_of
from threshold_core.sources.source import Source
from threshold_core.tables import EARLIEST_DAY, Dataset, Events, Floats, Ints, loosely, per_event

MAX_RUN_DAYS = 3_660
RESPELT = 10  # ids that match an enrolment only in another spelling. Fewer may be other people
MAX_YEARS_AWAY = 20  # from the course run. Further dates, such as 1900-01-01 and 1970-01-01, stand for blanks
EVENT = ["enrolment_key", "date", "kind"]
ROWS_AT_ONCE = 1 << 20  # sorting and adding up take many times the memory of the rows

# Reads a date column: for each different text, a number of days and whether they count from the start of the run.
ReadDates = Callable[[Sheet, str], tuple[Floats, bool]]


@dataclass(frozen=True)
class DatedSheets:
    """A table that the source lacks is a sheet with no rows."""

    courses: Sheet
    enrolments: Sheet
    activity: Sheet
    assessments: Sheet
    submissions: Sheet


def _calendar_dates(sheet: Sheet, key: str) -> tuple[Floats, bool]:
    return values.distinct_dates(sheet, key), False


def _dates(sheet: Sheet, key: str, runs: pd.DataFrame, run: Ints, read_dates: ReadDates) -> Floats:
    days, from_start = read_dates(sheet, key)
    start = np.r_[runs["starts_on"], np.nan][run]
    dates = np.asarray(sheet.spread(key, days) + (start if from_start else 0))
    problem = f"which is over {MAX_YEARS_AWAY} years from the course run. If there is no such date, leave it blank."
    sheet.refuse_rows(np.abs(dates - start) > 365.25 * MAX_YEARS_AWAY, key, problem)
    return dates


def _places(sheet: Sheet, key: str, among: "pd.Index[str]") -> Ints:
    """Where each of the column's different texts first stands in `among`, or -1."""
    first = np.r_[np.flatnonzero(~among.duplicated()), -1]
    return np.asarray(first[among.unique().get_indexer(pd.Index(sheet.distinct(key)))])


def _run_of(sheet: Sheet, runs: pd.DataFrame) -> Ints:
    """Each row's course run, or -1."""
    grid = np.full((len(sheet.distinct("course")), len(sheet.distinct("term"))), -1, np.min_scalar_type(-len(runs) - 2))
    course = pd.Index(sheet.distinct("course")).get_indexer(pd.Index(runs["course"]))
    term = pd.Index(sheet.distinct("term")).get_indexer(pd.Index(runs["term"]))
    named = (course >= 0) & (term >= 0)
    grid[course[named], term[named]] = np.flatnonzero(named)
    return grid[sheet.codes("course"), sheet.codes("term")]


def _known_run_of(sheet: Sheet, runs: pd.DataFrame, courses: Sheet) -> Ints:
    sheet.require("course", "term")
    run = _run_of(sheet, runs)
    sheet.refuse_rows(
        (run < 0) & sheet.spread("course", sheet.distinct("course") != "") & (not courses.unread),
        "term",
        lambda at: (
            f"{sheet.text('term')[at]!r} of course {sheet.text('course')[at]!r} is not in {courses.name}. "
            "Add that course run there, or correct the row."
        ),
    )
    return run


def read_runs(sheet: Sheet) -> pd.DataFrame:
    sheet.require("course", "term")
    sheet.require_unique("course", "term")
    days = {key: values.dates(sheet, key) for key in ("starts_on", "ends_on")}
    for key, day in days.items():
        sheet.refuse_rows(np.isnan(day), key, "which is not a date.")
    length = days["ends_on"] - days["starts_on"]
    sheet.refuse_rows(length < 0, "ends_on", "which is before the run starts.")
    sheet.refuse_rows(length > MAX_RUN_DAYS, "ends_on", f"which makes the run longer than {MAX_RUN_DAYS:,} days.")
    return pd.DataFrame({"course": sheet.text("course"), "term": sheet.text("term"), **days})


def _not_negative(sheet: Sheet, key: str) -> Floats:
    numbers = values.distinct_numbers(sheet, key)
    sheet.refuse_texts(numbers < 0, key, "which is below zero.")
    return numbers


def _by_run(run: Ints, runs: int) -> Iterator[Ints]:
    """The rows of each course run. Rows of no run (-1) are in none."""
    pieces: list[list[Ints]] = [[] for _ in range(runs)]
    for start in range(0, max(len(run), 1), ROWS_AT_ONCE):
        some = run[start : start + ROWS_AT_ONCE]
        order = np.argsort(some, kind="stable")
        bounds = np.searchsorted(some[order], np.arange(runs))
        for kept, rows in zip(pieces, np.split(order + start, bounds)[1:], strict=True):
            kept.append(rows.astype(np.uint32))
    while pieces:
        yield np.concatenate(pieces.pop(0))


class _Roster:
    """Finds the enrolment that a row of events belongs to, and counts the rows that belong to none."""

    def __init__(self, enrolments: pd.DataFrame, runs: int) -> None:
        self.complete = len(enrolments) > 0 and enrolments["run"].min() >= 0  # only a dry run gets here without
        self.learner, self.ids = pd.factorize(enrolments["learner_id"])
        self.rows = list(_by_run(enrolments["run"].to_numpy(), runs))

    def match(self, sheet: Sheet, run: Ints) -> Iterator[tuple[Ints, Ints]]:
        """For each course run, its rows of the sheet and their enrolments."""
        sheet.require_id("learner_id")
        learner = _places(sheet, "learner_id", self.ids)
        codes, strays = sheet.codes("learner_id"), len(sheet)
        for rows, enrolled in zip(_by_run(run, len(self.rows)), self.rows, strict=True):
            enrolled = enrolled[~pd.Index(self.learner[enrolled]).duplicated()]
            found = pd.Index(self.learner[enrolled]).get_indexer(pd.Index(learner[codes[rows]]))
            strays -= int((found >= 0).sum())
            yield rows[found >= 0], enrolled[found[found >= 0]].astype(np.int32)
        if not strays or not self.complete:
            return
        unknown = sheet.distinct("learner_id")[learner < 0]
        respelt = int(loosely(unknown).isin(loosely(pd.Series(self.ids))).sum()) if len(unknown) >= RESPELT else 0
        if respelt >= RESPELT:
            problem = (
                f"{sheet.name} spells {respelt:,} ids in another letter case than enrolments, or with other zeros."
            )
            sheet.findings.refuse(Mismatch(f"{problem} Ids are text: 007 is not 7."))
        elif strays < len(sheet):
            sheet.findings.notes.append(f"{sheet.name}: left out {count(strays, 'row')} with no matching enrolment.")
        elif (run >= 0).any() or "course" in sheet:
            problem = "matches no enrolment in its course run, and nor does any other row. Ids are text: 007 is not 7."
            sheet.refuse(0, "learner_id", problem)


def _range_of(enrolment: Ints, ranges: int) -> Ints:
    """Cuts the enrolments, in their order, into ranges with about as many rows each."""
    rows_each = np.bincount(enrolment)
    before = np.cumsum(rows_each) - rows_each
    return np.asarray((before * ranges // max(len(enrolment), 1)).astype(np.int16)[enrolment])


def _across_parts(sheet: Sheet, events: pd.DataFrame, rule: str | None) -> pd.DataFrame:
    """Pieces of one export add up. Exports that cover the same days must not, and only the user knows which it is."""
    each = events.groupby([*EVENT, "part"], observed=True)["count"].sum()
    totals = each.groupby(EVENT, observed=True).agg(["sum", "max", "size"])
    if rule is None and (totals["size"] > 1).any():
        copies = (totals["size"] > 1) & (totals["sum"] == totals["max"] * totals["size"])
        days = copies.groupby("date").agg(["all", "size"])
        if (days["all"] & (days["size"] >= 3)).any():
            sheet.findings.refuse(
                BadInput(
                    f"Two files of {sheet.name} hold the same activity for a whole day. Add --parts overlap "
                    "if they are overlapping exports, or --parts add if they are pieces of one."
                )
            )
        sheet.findings.notes.append(
            f"{sheet.name}: added up files that have the same learner, date and kind. "
            "If they are overlapping exports, load them again with --parts overlap."
        )
    return totals["max" if rule == "overlap" else "sum"].rename("count").reset_index()


def _activity(
    sheet: Sheet, runs: pd.DataFrame, roster: _Roster, read_dates: ReadDates, parts: str | None
) -> list[pd.DataFrame]:
    sheet.require("course", "term")
    run = _run_of(sheet, runs)
    days, from_start = read_dates(sheet, "date")
    sheet.refuse_texts(blank(sheet.distinct("date")), "date", "which is not a date.")
    sheet.read_as("kind", "category")
    amounts = np.nan_to_num(_not_negative(sheet, "count"), nan=1)
    kind_codes, kinds = pd.factorize(values.fold(sheet.distinct("kind")).fillna(""), sort=True)
    day, kind, amount = sheet.codes("date"), sheet.codes("kind"), sheet.codes("count")
    tables, misdated = [], 0
    for start, end, (rows, enrolment) in zip(runs["starts_on"], runs["ends_on"], roster.match(sheet, run), strict=True):
        summed = []
        ranges = 1 + len(rows) // ROWS_AT_ONCE
        for some in _by_run(_range_of(enrolment, ranges), ranges):
            at = rows[some]
            events = pd.DataFrame(
                {
                    "enrolment_key": enrolment[some],
                    "date": np.nan_to_num(days[day[at]] + (start if from_start else 0)).astype(np.int32),
                    "kind": pd.Categorical.from_codes(kind_codes[kind[at]], kinds),
                    "count": amounts[amount[at]],
                }
            )
            credible = events["date"].between(start + EARLIEST_DAY, end + 365.25 * MAX_YEARS_AWAY).to_numpy()
            if not credible.all():
                misdated += int((~credible).sum())
                events, at = events[credible], at[credible]
            if sheet.parts:
                totals = _across_parts(sheet, events.assign(part=sheet.part_of(at)), parts)
            else:
                totals = per_event(events, np.add)
            summed.append(totals[totals["count"] > 0])
        tables.append(pd.concat(summed, ignore_index=True))
    if misdated:
        sheet.findings.notes.append(
            f"{sheet.name}: left out {count(misdated, 'row')} dated over a year before the course run, "
            f"or {MAX_YEARS_AWAY} years after it."
        )
    return tables


def _assessed_work(
    sheets: DatedSheets, runs: pd.DataFrame, roster: _Roster, read_dates: ReadDates
) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    sheet = sheets.assessments
    sheet.require_id("assessment_id")
    sheet.require_unique("assessment_id")
    run = _known_run_of(sheet, runs, sheets.courses)
    assessments = pd.DataFrame(
        {
            "assessment_id": sheet.text("assessment_id"),
            "due_on": _dates(sheet, "due_on", runs, run, read_dates),
            "weight": sheet.spread("weight", _not_negative(sheet, "weight")),
            "kind": values.categories(sheet, "kind"),
        }
    )
    sheet = sheets.submissions
    assessment = sheet.spread("assessment_id", _places(sheet, "assessment_id", pd.Index(assessments["assessment_id"])))
    unlisted = (assessment < 0) & (not sheets.assessments.unread)
    sheet.refuse_rows(unlisted, "assessment_id", f"which is not in {sheets.assessments.name}.")
    submitted_in = np.r_[run, -1][assessment]
    submissions = pd.DataFrame(
        {
            "assessment_id": sheet.text("assessment_id"),
            "submitted_on": _dates(sheet, "submitted_on", runs, submitted_in, read_dates),
            "score": values.numbers(sheet, "score"),
            "graded_on": _dates(sheet, "graded_on", runs, submitted_in, read_dates),
            "graded_is_given": "graded_on" in sheet,
        }
    )
    if undated := int(sheet.spread("submitted_on", blank(sheet.distinct("submitted_on"))).sum()):
        sheet.findings.notes.append(f"{sheet.name}: took {count(undated, 'row')} with no date as not submitted.")
    return [
        (assessments.iloc[set_in], submissions.iloc[rows].assign(enrolment_key=enrolment).dropna(subset="submitted_on"))
        for set_in, (rows, enrolment) in zip(_by_run(run, len(runs)), roster.match(sheet, submitted_in), strict=True)
    ]


def join_dated(
    sheets: DatedSheets, source: Source, contract: Contract | None, read_dates: ReadDates = _calendar_dates
) -> Dataset:
    runs = read_runs(sheets.courses)
    sheet = sheets.enrolments
    sheet.require_rows()
    sheet.require_id("learner_id")
    run = _known_run_of(sheet, runs, sheets.courses)
    outcome = key_of(source.outcome)
    given, outcomes = read_outcomes(sheet, outcome, source, unattended=contract is not None)
    days = {key: _dates(sheet, key, runs, run, read_dates) for key in ("enrolled_on", "withdrawn_on")}
    enrolments = read_contacts(sheet).assign(learner_id=sheet.text("learner_id"), run=run, outcome=given, **days)
    reserved = ("learner_id", "course", "term", outcome, *days)
    columns, attributes = read_attributes(sheet, reserved, source, contract, dated=True)
    stands = ~registrations.superseded(sheet, enrolments)
    enrolments = registrations.standing(registrations.with_latest_details(enrolments, runs), stands)
    attributes = attributes[stands].reset_index(drop=True)

    roster = _Roster(enrolments, len(runs))
    activity = _activity(sheets.activity, runs, roster, read_dates, source.parts)
    work = _assessed_work(sheets, runs, roster, read_dates)
    events = {place: Events(activity[place], *work[place]) for place in np.unique(run[run >= 0]).tolist()}
    return Dataset(runs, enrolments, attributes, columns, events, outcomes)
