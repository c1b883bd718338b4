"""The `folder` format: the dated tables."""

from dataclasses import replace

from threshold_core.domain import inputs
from threshold_core.domain.dataset import Dataset
from threshold_core.domain.source import Source
from threshold_core.sources.formats.dated import DatedTables, join_dated
from threshold_core.sources.formats.terms import with_terms
from threshold_core.sources.read.finder import TableFinder
from threshold_core.sources.read.header import TableSpec

TABLES = tuple(table.name for table in inputs.DATED_TABLES)


def _spec(table: inputs.InputTable) -> TableSpec:
    return TableSpec(table.name, table.required, table.optional)


def specs_of(source: Source) -> dict[str, TableSpec]:
    courses, enrolments, learners = inputs.COURSES, inputs.ENROLMENTS, inputs.LEARNERS
    of_a_calendar = tuple(name for name in courses.required if name != "course")
    required = [name for name in enrolments.required if name != "outcome"] + [source.outcome] * source.needs_outcomes
    optional = ("outcome",) * (not source.needs_outcomes) + enrolments.optional + inputs.CONTACT
    return {table.name: _spec(table) for table in inputs.DATED_TABLES} | {
        courses.name: TableSpec(courses.name, of_a_calendar, ("course", *courses.optional)),
        enrolments.name: TableSpec(enrolments.name, tuple(required), optional, attributes=True),
        learners.name: TableSpec(learners.name, learners.required, inputs.CONTACT, attributes=True),
    }


def needed_by(source: Source) -> list[str]:
    """The other tables are optional."""
    is_asked_for = bool(source.absent or source.excused)
    return [inputs.COURSES.name, inputs.ENROLMENTS.name, *[inputs.ATTENDANCE.name] * is_asked_for]


def with_term_implied(spec: TableSpec) -> TableSpec:
    """For a source whose `courses` lists each course, and is no mere calendar of terms."""
    names_a_run = set(inputs.RUN) <= set(spec.required)
    return replace(spec, implied=("term",)) if names_a_run else spec


def dated_tables(finder: TableFinder) -> DatedTables:
    specs, needed = specs_of(finder.source), needed_by(finder.source)
    courses = finder.table(specs.pop(inputs.COURSES.name))
    if "course" in courses or courses.unread:
        specs = {name: with_term_implied(spec) for name, spec in specs.items()}
    tables, termless = {}, {}
    for name, spec in specs.items():
        table = finder.table(spec, optional=name not in needed)
        if spec.implied and table.headers and "term" not in table:
            table = with_terms(name, table, courses)
            termless.update(dict.fromkeys(table.distinct("course"), table.name))
        tables[name] = table
    return DatedTables(courses=courses, termless=termless, **tables)


def read_folder(finder: TableFinder) -> Dataset:
    return join_dated(dated_tables(finder), finder.source, finder.contract)
