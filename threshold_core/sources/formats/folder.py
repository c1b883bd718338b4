"""The `folder` format: the five dated tables."""

from threshold_core.domain import inputs
from threshold_core.domain.dataset import Dataset
from threshold_core.sources.formats.dated import DatedTables, join_dated
from threshold_core.sources.read.finder import TableFinder
from threshold_core.sources.read.header import TableSpec

TABLES = tuple(table.name for table in inputs.DATED_TABLES)


def _spec(table: inputs.InputTable) -> TableSpec:
    return TableSpec(table.name, table.required, table.optional)


def dated_tables(finder: TableFinder) -> DatedTables:
    required = tuple(finder.source.outcome if name == "outcome" else name for name in inputs.ENROLMENTS.required)
    optional = inputs.ENROLMENTS.optional + inputs.CONTACT
    return DatedTables(
        courses=finder.table(_spec(inputs.COURSES)),
        enrolments=finder.table(TableSpec(inputs.ENROLMENTS.name, required, optional, attributes=True)),
        activity=finder.table(_spec(inputs.ACTIVITY), optional=True),
        assessments=finder.table(_spec(inputs.ASSESSMENTS), optional=True),
        submissions=finder.table(_spec(inputs.SUBMISSIONS), optional=True),
    )


def read_folder(finder: TableFinder) -> Dataset:
    return join_dated(dated_tables(finder), finder.source, finder.contract)
