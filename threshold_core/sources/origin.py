"""Hands a format its tables by name, from a file, a folder or a database alike."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import pandas as pd

from threshold_core.errors import BadInput, Mismatch
from threshold_core.settings import TableSettings
from threshold_core.sources.contract import Contract
from threshold_core.sources.files import ENDINGS, files_in, read_parts
from threshold_core.sources.findings import ColumnReading, Findings
from threshold_core.sources.header import Table
from threshold_core.sources.sheet import Sheet
from threshold_core.sources.source import Source, is_url

ONE_TABLE = "learners"


def table_key(name: str) -> str:
    return name.lower().replace("enrollments", "enrolments")


def _check_mapping(table: Table) -> None:
    where = f"threshold.toml, [tables.{table.name}.columns]"
    if len(set(table.mapping.values())) < len(table.settings.columns):
        raise BadInput(f"{where}: a column is named twice. Map each once.")
    if not table.attributes and (unknown := set(table.mapping.values()) - table.known):
        known = ", ".join(table.required + table.optional)
        raise BadInput(f"{where}: {table.name} has no use for {min(unknown)}. Its columns are {known}.")


@dataclass
class Origin:
    source: Source
    findings: Findings
    contract: Contract | None = None  # on a night; a person's load has none
    ask: Callable[[Table], Sheet] | None = None  # runs a table's query, if the source is a database
    untaken: list[Path] = field(default_factory=list)  # files that no table has claimed yet
    tables: dict[str, list[str]] = field(default_factory=dict)  # the keys of the columns of each that was read
    sheet_names: dict[str, str] = field(default_factory=dict)  # by table

    def settings(self, table: Table) -> TableSettings:
        named = {table_key(name): settings for name, settings in self.source.tables.items()}
        return named.get(table_key(table.name), TableSettings())

    def files(self, table: Table) -> list[Path]:
        """The table's file, or its parts: those that its `file` pattern matches, else those named for it."""
        root, pattern = Path(self.source.path), self.settings(table).file
        every = files_in(root)
        if every == [root] or (self.source.format == "table" and not pattern):
            return every
        if pattern:
            names = {file: file.relative_to(root).as_posix().lower() for file in every}
            wanted = (pattern.lower(), f"{pattern.lower().rstrip('/')}/*")
            found = [file for file, name in names.items() if any(name == p or fnmatchcase(name, p) for p in wanted)]
            if not found:
                raise Mismatch(f"{root} has no file like {pattern}, which threshold.toml names for {table.name}.")
            return found
        own = {table_key(table.name) + ending for ending in ("", *ENDINGS)}
        found = [file for file in every if table_key(file.relative_to(root).parts[0]) in own]
        if len(entries := sorted({file.relative_to(root).parts[0] for file in found})) > 1:
            raise BadInput(f"{root} has both {entries[0]} and {entries[1]}. Keep one.")
        return found

    def _read(self, table: Table, paths: list[Path] | None) -> Sheet | None:
        _check_mapping(table)
        if self.ask:
            return self.ask(table) if table.settings.query else None
        root = Path(self.source.path)
        paths = paths or self.files(table)
        self.untaken = [file for file in self.untaken if file not in paths]
        within = root.parent if paths == [root] else root
        return read_parts(table.name, paths, within, table, self.source.spelling, self.findings) if paths else None

    def _missing(self, table: Table) -> Mismatch:
        if self.contract:
            return Mismatch(f"The table {table.name} is missing from {self.source.path}.")
        columns, section = ", ".join(table.required), f"[tables.{table.name}] in threshold.toml"
        if self.ask:
            return Mismatch(f"There is no `query` under {section}. It must return {columns}.")
        return Mismatch(
            f"{self.source.path} has no {table.name}.csv, with the columns {columns}. "
            f"If yours has another name, give it as `file` under {section}."
        )

    def sheet(self, table: Table, *, optional: bool = False, paths: list[Path] | None = None) -> Sheet:
        """An optional table that the source lacks is a sheet with no rows."""
        table = replace(table, settings=self.settings(table))
        name = f"the {table.name} query" if self.ask else f"{table.name}.csv"
        absent = Sheet(name, pd.DataFrame(), {}, self.source.spelling, self.findings)
        try:
            sheet = self._read(table, paths)
            if sheet is None and (not optional or (self.contract and self.contract.needs(table))):
                raise self._missing(table)
        except BadInput as error:
            self.findings.refuse(error)
            return replace(absent, unread=True)
        if sheet is not None and self.contract:
            sheet = self.contract.applied(table, sheet)
        if sheet is None:
            return absent
        self.tables[table.name] = sorted(sheet.headers)
        self.sheet_names[table.name] = sheet.name
        self.findings.rows[sheet.name] = len(sheet)
        self.findings.columns[sheet.name] = {
            header: ColumnReading(header, key if key in table.known else "not used")
            for key, header in sheet.headers.items()
        }
        return sheet


@contextmanager
def open_origin(source: Source, findings: Findings, contract: Contract | None) -> Iterator[Origin]:
    if is_url(source.path):
        from threshold_core.sources import database  # SQLAlchemy is slow to import

        with database.connect(source.path, source.time_zone) as connection:
            ask = partial(database.read_query, connection, spelling=source.spelling, findings=findings)
            yield Origin(source, findings, contract, ask)
        return
    root = Path(source.path)
    origin = Origin(source, findings, contract, untaken=files_in(root))
    if source.format != "table" and origin.untaken == [root]:
        raise BadInput(f"{root} cannot be read as a folder. The {source.format} format needs one with all its tables.")
    yield origin
    if names := [str(file.relative_to(root)) for file in origin.untaken if file.name.lower().endswith(ENDINGS)]:
        more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
        findings.notes.append(f"Not read, since no table has the name: {', '.join(names[:10])}{more}.")
