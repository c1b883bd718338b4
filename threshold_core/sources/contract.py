"""Holds a night's reading to the form that a person loaded."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from threshold_core.errors import Mismatch
from threshold_core.form import Form
from threshold_core.sources.header import Table
from threshold_core.sources.sheet import Sheet
from threshold_core.sources.source import Spelling
from threshold_core.tables import Column

ALWAYS_READ = "do_not_contact"  # leaving it out would contact somebody who said no


@dataclass(frozen=True)
class Contract:
    form: Form
    columns: Sequence[Column]

    def needs(self, table: Table) -> bool:
        return table.name in self.form.tables

    def applied(self, table: Table, sheet: Sheet) -> Sheet | None:
        """The sheet without its new columns, or nothing if the whole table is new."""
        if table.layouts:  # reports differ from file to file, and only fixed columns are read
            return sheet
        loaded = self.form.tables.get(table.name, [])
        require(sheet, [key for key in loaded if key in table.known])
        if not self.form.complete:
            return sheet
        if not self.needs(table):
            sheet.findings.news.append(f"{sheet.name} is new, and is left out until it is loaded by `threshold load`.")
            return None
        new = [key for key in sheet.headers if key not in loaded and key != ALWAYS_READ]
        report_new(sheet, new)
        headers = {key: header for key, header in sheet.headers.items() if key not in new}
        # Early in a month, a feed of recent days has no date that shows whether the day comes first.
        spelling = self.form.spellings.get(table.name, {}) | sheet.spelling.model_dump(exclude_none=True)
        return replace(
            sheet, cells=sheet.cells.drop(columns=new), headers=headers, spelling=Spelling.model_validate(spelling)
        )


def require(sheet: Sheet, keys: Collection[str]) -> None:
    if gone := [key for key in keys if key not in sheet]:
        raise Mismatch("\n  ".join(f"{key} is missing from {sheet.name}." for key in gone))


def report_new(sheet: Sheet, keys: Collection[str]) -> None:
    if keys:
        names = ", ".join(sheet.headers[key] for key in keys)
        sheet.findings.news.append(
            f"New in {sheet.name}, and left out until it is loaded by `threshold load`: {names}."
        )
