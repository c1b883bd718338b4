"""Holds a night's reading to the form that a person loaded."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from threshold_core.domain.errors import Mismatch
from threshold_core.domain.form import Form
from threshold_core.domain.load import Column
from threshold_core.domain.source import Spelling
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.text_table import TextTable

ALWAYS_READ = "do_not_contact"  # leaving it out would contact somebody who said no
NEWER_THAN_SCHEMA_0001 = ("learners", "awards", "attendance")  # so no form that is not complete can have had them


@dataclass(frozen=True)
class Contract:
    form: Form
    columns: Sequence[Column]

    def needs(self, spec: TableSpec) -> bool:
        return spec.name in self.form.tables

    def is_new(self, spec: TableSpec) -> bool:
        """For an optional table."""
        return not self.needs(spec) and (self.form.complete or spec.name in NEWER_THAN_SCHEMA_0001)

    def applied(self, spec: TableSpec, table: TextTable) -> TextTable:
        """The table without its new columns."""
        if spec.layouts:  # reports differ from file to file, and only fixed columns are read
            return table
        loaded = self.form.tables.get(spec.name, [])
        require(table, [key for key in loaded if key in spec.known])
        if not self.form.complete:
            return table
        # What a row says of its own term stands above what another table implies.
        new = [key for key in table.headers if key not in (*loaded, ALWAYS_READ, *spec.implied)]
        report_new(table, new)
        # Early in a month, a feed of recent days has no date that shows whether the day comes first.
        spelling = self.form.spellings.get(spec.name, {}) | table.spelling.model_dump(exclude_none=True)
        return replace(table.without(new), spelling=Spelling.model_validate(spelling))


def require(table: TextTable, keys: Collection[str]) -> None:
    if gone := [key for key in keys if key not in table]:
        raise Mismatch("\n  ".join(f"{key} is missing from {table.name}." for key in gone))


def report_new(table: TextTable, keys: Collection[str]) -> None:
    if keys:
        names = ", ".join(table.headers[key] for key in keys)
        table.findings.news.append(
            f"New in {table.name}, and left out until it is loaded by `threshold load`: {names}."
        )
