"""Turns the rows of any file or query into a table of text, and joins the parts of one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from threshold_core.domain.arrays import Bools
from threshold_core.domain.errors import BadInput
from threshold_core.domain.source import Spelling
from threshold_core.progress import as_they_come
from threshold_core.sources.read.coding import GatheredColumn, coded
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.header import TableSpec, keys_of
from threshold_core.sources.read.limits import MAX_CELL_LENGTH
from threshold_core.sources.read.text_table import Part, TextTable, key_of

_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|average|mean", re.IGNORECASE)


@dataclass(frozen=True)
class RawRows:
    """A header and the rows below it, as a reader gives them."""

    header: Sequence[str]
    first_row: int  # the number of the row under the header
    batches: Iterable[pa.RecordBatch]
    separator: str = ""
    skipped: Sequence[int] = ()  # numbers of rows that the batches omit; complete once they have been read


def _trimmed(texts: pa.Array) -> pa.Array:
    """A quoted cell that follows a space has kept its quotation marks."""
    texts = pc.replace_substring_regex(texts, r'^ +"([^"]*)" *$', r"\1")
    return pc.utf8_trim_whitespace(pc.utf8_trim(texts, "\ufeff\u200b"))


def _rows_like(table: TextTable, texts: dict[str, str]) -> Bools:
    """Those that have these texts in all their cells. A column with no header may be blank instead."""
    same = np.ones(len(table), bool)
    for key, text in texts.items():
        is_text = table.distinct(key).isin([text, ""] if key.startswith("unnamed_") else [text])
        if not is_text.any():
            return np.zeros(len(table), bool)
        same &= table.spread(key, is_text)
    return same


def _without_filler(table: TextTable) -> TextTable:
    """Drops empty rows, and copies of the header where exports were joined end to end."""
    filler = _rows_like(table, dict.fromkeys(table.headers, "")) | _rows_like(table, table.headers)
    return table.where(~filler) if filler.any() else table


def _check(table: TextTable) -> None:
    for key in table.headers:
        texts = table.distinct(key)
        too_long = f"which goes on past the limit of {MAX_CELL_LENGTH:,} characters."
        table.refuse_texts(texts.str.len() > MAX_CELL_LENGTH, key, too_long)
        table.refuse_texts(texts.str.contains("\0", regex=False), key, "which holds a NUL character.")
    if len(table):
        last_row = ((key, table.distinct(key).iloc[table.codes(key)[-1]]) for key in table.headers)
        key, text = next((key, text) for key, text in last_row if text)
        if _SUMMARY.fullmatch(key_of(text).replace("_", " ")) and (table.cells[key] == text).sum() == 1:
            table.refuse(len(table) - 1, key, f"is {text!r}, so the row sums up the others. Remove it.")


def text_table_of(name: str, rows: RawRows, spec: TableSpec, spelling: Spelling, findings: Findings) -> TextTable:
    keys = keys_of(name, rows.header, spec)
    columns = {key: GatheredColumn() for key in keys}
    for batch in as_they_come(lambda batch: list(map(coded, batch.columns)), rows.batches):
        for key, of_batch in zip(keys, batch, strict=True):
            columns[key].add(of_batch)
    if any(len(column) > 1_000_000 for column in columns.values()):
        pa.default_memory_pool().release_unused()
    whole = as_they_come(lambda key: columns.pop(key).whole(_trimmed), keys)
    cells = pd.DataFrame(dict(zip(keys, whole, strict=True)), copy=False)
    cells.index = pd.RangeIndex(rows.first_row, rows.first_row + len(cells) + len(rows.skipped)).drop([*rows.skipped])
    headers = {key: cell.strip() or key for key, cell in zip(keys, rows.header, strict=True)}
    table = _without_filler(TextTable(name, cells, headers, spelling, findings, rows.separator))
    _check(table)
    padding = [key for key in keys if key.startswith("unnamed_") and (table.distinct(key) == "").all()]
    return table.without(padding)


def join_parts(name: str, tables: list[TextTable]) -> TextTable:
    """One table from several files, whose columns may stand in any order. Empties `tables`."""
    tables[:] = [table for table in tables if len(table)] or tables[:1]
    if len(tables) == 1:
        return tables.pop()
    first = replace(tables[0], cells=pd.DataFrame(), separator=max(table.separator for table in tables))
    columns = {key: GatheredColumn() for key in first.headers}
    parts, indexes, start = [], [], 0
    while tables:
        table = tables.pop(0)
        if odd := set(table.headers) ^ set(first.headers):
            header = (first.headers | table.headers)[min(odd)]
            raise BadInput(f"Only one of {first.name} and {table.name} has {header}. Give all parts the same columns.")
        for key, column in columns.items():
            column.add(coded(pa.array(table.cells[key])))
        parts.append(Part(table.name, start, start - table.cells.index[0]))
        indexes.append(table.cells.index + parts[-1].shift)
        start = indexes[-1][-1] + 1
    joined = pd.DataFrame({key: columns.pop(key).whole() for key in first.headers}, copy=False)
    joined.index = indexes[0].append(indexes[1:])
    return replace(first, name=name, cells=joined, parts=tuple(parts))
