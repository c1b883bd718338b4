"""The `moodle` format: log reports as activity, beside the user's own courses and enrolments.

A report has no column of ids. Each row's Description, which stays in English, names the acting user first.
"""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.domain.dataset import Dataset
from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput, Mismatch
from threshold_core.sources.formats.dated import DatedTables, join_dated
from threshold_core.sources.formats.folder import dated_tables
from threshold_core.sources.parse import values
from threshold_core.sources.read.files import ENDINGS
from threshold_core.sources.read.finder import TableFinder
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.text_table import TextTable, blank, key_of

LAYOUT = (
    *("time", "user_full_name", "affected_user", "event_context", "component"),
    *("event_name", "description", "origin", "ip_address"),
)
LOGS = TableSpec(
    "logs",
    ("time", "description"),
    ("course", "user_full_name", "event_context", "component", "origin"),
    layouts=(LAYOUT, ("course", *LAYOUT)),
)
_ID = r"\bid\s+(?:\W{1,2}|&#0?39;)?(-?\d+)"
_FIRST_ID = rf"(?i)(user\s+with\s+(?:the\s+)?)?{_ID}"
_COURSE_ID = rf"(?i)\bcourse\s+with\s+(?:the\s+)?{_ID}"
_DOWNLOADED_AT = r"_\d{8}_\d{4}(?=_|$)"
EVENT = ["learner_id", "course", "term", "date", "kind"]


def _actors(report: TextTable) -> pd.Series[str]:
    """Blank where the first id is not a user's, or there is none."""
    first = report.distinct("description").str.extract(_FIRST_ID)
    actors = first[1].where(first[0].notna()).fillna("").astype("str")
    return actors.take(report.codes("description")).reset_index(drop=True)


def _course_of(report: TextTable, actors: pd.Series[str], roster: pd.DataFrame) -> str | None:
    """For a report of one course: by the file's name, else by what its rows call the course, else by who is in it."""
    courses = roster["course"].unique().tolist()
    path = re.sub(_DOWNLOADED_AT, "", key_of(report.name))
    in_name = [course for course in courses if f"_{key_of(course)}_" in f"_{path}_"]
    contexts = report.distinct("event_context")
    called = {
        *report.distinct("description").str.extract(_COURSE_ID)[0].dropna(),
        *map(key_of, contexts[contexts.str.match("(?i)course: ")].str[len("course: ") :]),
    }
    for found in (
        [course for course in in_name if sum(key_of(course) in key_of(other) for other in in_name) == 1],
        [course for course in courses if key_of(course) in called],
        roster["course"][roster["learner_id"].isin(actors)].unique().tolist(),
    ):
        if len(found) == 1:
            return str(found[0])
    problem = "its users are enrolled in several" if found else "none of its users is in enrolments under a Moodle id"
    advice = "Put the course, as courses spells it, in the file's name."
    report.findings.refuse(BadInput(f"{report.name} does not say which course it is for, and {problem}. {advice}"))
    return None


def _nearest_run(events: pd.DataFrame, roster: pd.DataFrame) -> pd.DataFrame:
    """Adds the term. Of a learner's runs of the course, an event belongs to the nearest in time."""
    pairs = events.reset_index(names="event").merge(roster, on=["learner_id", "course"])
    pairs["away"] = np.maximum(pairs["starts_on"] - pairs["date"], pairs["date"] - pairs["ends_on"]).clip(0)
    return pairs.sort_values(["away", "starts_on", "term"], ascending=[True, False, True]).drop_duplicates("event")


def _learner_events(report: TextTable, roster: pd.DataFrame) -> pd.DataFrame:
    """Counts a report's events, and notes what became of every row."""
    order = values.date_order(report, "time") or report.spelling.dates or "day-first"
    report = replace(report, spelling=report.spelling.model_copy(update={"dates": order}))
    report.refuse_texts(blank(report.distinct("time")), "time", "which is not a date.")
    days, actors = values.dates(report, "time"), _actors(report)
    named = (actors != "").to_numpy()
    if not named.any() and len(report) >= 20:
        report.refuse(0, "description", "names no user by id, and nor does any other row. Is this a Moodle log report?")
    course = None if "course" in report or not named.any() or roster.empty else _course_of(report, actors, roster)
    spelt = {key_of(name): name for name in roster["course"].unique()}
    courses = course or report.spread("course", report.distinct("course").map(lambda name: spelt.get(key_of(name), "")))
    events = pd.DataFrame(
        {
            "learner_id": actors,
            "course": pd.Series(courses, index=actors.index, dtype="str"),
            "date": days,
            "kind": values.categories(report, "component").fillna(""),
        }
    )
    by_others = report.spread("origin", report.distinct("origin").str.lower().isin(["cli", "cron", "restore"]))
    by_others |= report.spread("user_full_name", report.distinct("user_full_name").str.contains(r"\S as \S"))
    own = _nearest_run(events[named & ~by_others], roster)
    report.findings.notes.append(
        f"{report.name}{f' (course {course})' if course else ''}: {count(len(report), 'row')}, of which "
        f"{count(int(named.sum()), 'event')} of {count(actors[named].nunique(), 'user')} and {(~named).sum():,} "
        f"with no user id. Kept {len(own):,} by {count(own['learner_id'].nunique(), 'learner')}. Left out "
        f"{(named & ~by_others).sum() - len(own):,} by staff and others not enrolled in the course, and "
        f"{(named & by_others).sum():,} by the system or by staff logged in as somebody else."
    )
    return own.groupby(EVENT).size().rename("count").reset_index()


def _roster(tables: DatedTables) -> pd.DataFrame:
    people = pd.DataFrame({key: tables.enrolments.text(key) for key in ("learner_id", "course", "term")})
    return people.merge(tables.runs()[["course", "term", "starts_on", "ends_on"]], on=["course", "term"])


def read_moodle(finder: TableFinder) -> Dataset:
    """Every file that is no other table is a report. Reports are separate exports, so overlaps count once."""
    if finder.ask or finder.frames is not None:
        raise BadInput("--format moodle reads downloaded reports. For Moodle's database, see `threshold queries`.")
    tables = dated_tables(finder)
    if len(tables.activity):
        raise BadInput(f"--format moodle takes activity from log reports. Remove {tables.activity.name}.")
    others = [file for file in finder.untaken if file.name.lower().endswith(ENDINGS)]
    paths = finder.files(LOGS) if finder.settings(LOGS).file else others
    if not paths:
        raise Mismatch(f"{finder.source.path} has no log reports beside courses and enrolments.")
    roster = _roster(tables)
    reports = (finder.table(LOGS, paths=[path]) for path in paths)
    counted = [_learner_events(report, roster) for report in reports if len(report)]
    events = pd.concat(counted or [pd.DataFrame(columns=[*EVENT, "count"])]).groupby(EVENT, as_index=False).max()
    if events.empty and counted and len(roster):
        problem = "No event in the log reports is by an enrolled learner. In enrolments, learner_id must be Moodle's "
        finder.findings.refuse(BadInput(f"{problem}user id, and course its short name for the course."))
    events["date"] = pd.to_datetime(events["date"], unit="D").dt.strftime("%F")
    cells = events.astype("str").astype("category")
    activity = replace(
        tables.activity, name="the log reports", cells=cells, headers={key: key for key in cells.columns}
    )
    return join_dated(replace(tables, activity=activity), finder.source, finder.contract)
