"""Hands a format its tables by name, from a file, a folder, a database or DataFrames alike."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from threshold_core.domain.errors import BadInput, Mismatch, Unfound
from threshold_core.domain.load import ColumnReading
from threshold_core.domain.settings import TableSettings
from threshold_core.domain.source import Asking, Source, is_url
from threshold_core.sources.read.contract import Contract
from threshold_core.sources.read.files import ENDINGS, files_in, read_parts
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.frames import read_frame
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.names import with_joined_name
from threshold_core.sources.read.placeholders import Placeholders
from threshold_core.sources.read.text_table import TextTable, key_of

ONE_TABLE = "learners"
Frames = Mapping[str, pd.DataFrame]  # by table


def table_key(name: str) -> str:
    return name.lower().replace("enrollments", "enrolments")


def _check_mapping(spec: TableSpec) -> None:
    where = f"threshold.toml, [tables.{spec.name}.columns]"
    if len(set(spec.mapping.values())) < len(spec.settings.single_columns):
        raise BadInput(f"{where}: a column is named twice. Map each once.")
    if not spec.attributes and (unknown := {*map(key_of, spec.settings.columns), *spec.constants} - spec.known):
        known = ", ".join(spec.required + spec.optional)
        raise BadInput(f"{where}: {spec.name} has no use for {min(unknown)}. Its columns are {known}.")
    if empty := [key for key, value in spec.constants.items() if not value]:
        raise BadInput(f"threshold.toml, [tables.{spec.name}]: the constant {empty[0]} is empty. Fill it in.")


def _with_constants(table: TextTable, spec: TableSpec) -> TextTable:
    """A column that the table has stands."""
    every_row = np.zeros(len(table), np.int8)
    lacking = {key: value for key, value in spec.constants.items() if key not in table}
    return table.with_columns(
        **{key: pd.Categorical.from_codes(every_row, pd.Index([value], dtype="str")) for key, value in lacking.items()}
    )


@dataclass
class TableFinder:
    source: Source
    findings: Findings
    contract: Contract | None = None  # on a night; a person's load has none
    ask: Callable[[TableSpec], TextTable] | None = None  # runs a table's query, if the source is a database
    frames: Frames | None = None
    untaken: list[Path] = field(default_factory=list)  # files that no table has claimed yet
    tables: dict[str, list[str]] = field(default_factory=dict)  # the keys of the columns of each that was read
    file_names: dict[str, str] = field(default_factory=dict)  # by table

    def settings(self, spec: TableSpec) -> TableSettings:
        named = {table_key(name): settings for name, settings in self.source.tables.items()}
        return named.get(table_key(spec.name), TableSettings())

    def files(self, spec: TableSpec) -> list[Path]:
        """The table's file, or its parts: those that its `file` pattern matches, else those named for it."""
        root, pattern = Path(self.source.path), self.settings(spec).file
        every = files_in(root)
        if every == [root]:
            return every
        if pattern:
            names = {file: file.relative_to(root).as_posix().lower() for file in every}
            wanted = (pattern.lower(), f"{pattern.lower().rstrip('/')}/*")
            found = [file for file, name in names.items() if any(name == p or fnmatchcase(name, p) for p in wanted)]
            if not found:
                raise Mismatch(f"{root} has no file like {pattern}, which threshold.toml names for {spec.name}.")
            return found
        own = {table_key(spec.name) + ending for ending in ("", *ENDINGS)}
        found = [file for file in every if table_key(file.relative_to(root).parts[0]) in own]
        if self.source.format == "table" and not found:
            return every
        if len(entries := sorted({file.relative_to(root).parts[0] for file in found})) > 1:
            raise BadInput(f"{root} has both {entries[0]} and {entries[1]}. Keep one.")
        return found

    def _from_files(self, spec: TableSpec, paths: list[Path]) -> TextTable | None:
        root = Path(self.source.path)
        self.untaken = [file for file in self.untaken if file not in paths]
        within = root.parent if paths == [root] else root
        return read_parts(spec.name, paths, within, spec, self.source.spelling, self.findings) if paths else None

    def _read(self, spec: TableSpec, paths: list[Path] | None) -> TextTable | None:
        _check_mapping(spec)
        if self.frames is not None:
            frame = self.frames.get(table_key(spec.name))
            table = None if frame is None else read_frame(frame, spec, self.source.spelling, self.findings)
        elif self.ask:
            table = self.ask(spec) if spec.settings.query else None
        else:
            table = self._from_files(spec, paths or self.files(spec))
        if table is None and spec.constants and not spec.lacks([]):  # the constants are its one row
            name, one_row = f"[tables.{spec.name}] in threshold.toml", pd.DataFrame(index=pd.RangeIndex(1, 2))
            table = TextTable(name, one_row, {}, self.source.spelling, self.findings)
        return None if table is None else _with_constants(with_joined_name(table, spec), spec)

    def _missing(self, spec: TableSpec) -> Mismatch:
        if self.contract:
            return Mismatch(f"The table {spec.name} is missing from {self.source.path}.")
        columns, section = ", ".join(spec.required), f"[tables.{spec.name}] in threshold.toml"
        if self.frames is not None:
            return Mismatch(f"There is no DataFrame named {spec.name}. It needs the columns {columns}.")
        if self.ask:
            return Mismatch(f"There is no `query` under {section}. It must return {columns}.")
        return Unfound(
            f"{self.source.path} has no {spec.name}.csv, with the columns {columns}. "
            f"If yours has another name, give it as `file` under {section}."
        )

    def _leave_out(self, spec: TableSpec) -> None:
        """A table that no person has loaded is not opened."""
        paths = [] if self.ask else self.files(spec)
        self.untaken = [file for file in self.untaken if file not in paths]
        if paths:
            name = paths[0].name if len(paths) == 1 else spec.name
            self.findings.news.append(f"{name} is new, and is left out until it is loaded by `threshold load`.")

    def table(self, spec: TableSpec, *, optional: bool = False, paths: list[Path] | None = None) -> TextTable:
        """An optional table that the source lacks has no rows."""
        spec = replace(spec, settings=self.settings(spec))
        name = f"the {spec.name} query" if self.ask else f"{spec.name}.csv"
        absent = TextTable(name, pd.DataFrame(), {}, self.source.spelling, self.findings)
        try:
            if optional and self.contract and self.contract.is_new(spec):
                self._leave_out(spec)
                return absent
            table = self._read(spec, paths)
            if table is None and (not optional or (self.contract and self.contract.needs(spec))):
                raise self._missing(spec)
        except BadInput as error:
            self.findings.refuse(error)
            return replace(absent, unread=True)
        if table is None:
            return absent
        if self.contract:
            table = self.contract.applied(spec, table)
        self.tables[spec.name] = sorted(table.headers)
        self.file_names[spec.name] = table.name
        self.findings.rows[table.name] = len(table)
        self.findings.columns[table.name] = {
            header: ColumnReading(header, key if key in spec.known else "not used")
            for key, header in table.headers.items()
        }
        return table


@contextmanager
def open_source(
    source: Source, findings: Findings, contract: Contract | None, frames: Frames | None, asking: Asking
) -> Iterator[TableFinder]:
    if frames is not None:
        yield TableFinder(source, findings, frames={table_key(name): frame for name, frame in frames.items()})
        return
    if is_url(source.path):
        from threshold_core.sources.read import database  # SQLAlchemy is slow to import

        with database.connect(source.path, source.time_zone, asking.seconds) as connection:
            queries = {table_key(name): table.query for name, table in source.tables.items() if table.query}
            placeholders = Placeholders(queries, connection.dialect.name, ZoneInfo(source.time_zone), asking.since)

            def ask(spec: TableSpec) -> TextTable:
                query = placeholders.query(table_key(spec.name))
                return database.read_query(connection, query, asking.seconds, spec, source.spelling, findings)

            yield TableFinder(source, findings, contract, ask)
        return
    root = Path(source.path)
    finder = TableFinder(source, findings, contract, untaken=files_in(root))
    if source.format != "table" and finder.untaken == [root]:
        raise BadInput(f"{root} cannot be read as a folder. The {source.format} format needs one with all its tables.")
    yield finder
    if names := [str(file.relative_to(root)) for file in finder.untaken if file.name.lower().endswith(ENDINGS)]:
        more = f" and {len(names) - 10:,} more" if len(names) > 10 else ""
        findings.notes.append(f"Not read, since no table has the name: {', '.join(names[:10])}{more}.")
