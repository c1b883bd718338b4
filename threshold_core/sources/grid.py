"""Turns the rows of any file or query into a sheet, and joins the sheets of a table that comes in parts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from threshold_core.errors import BadInput
from threshold_core.sources.findings import Findings
from threshold_core.sources.header import Table, keys_of
from threshold_core.sources.limits import MAX_CELL_LENGTH
from threshold_core.sources.sheet import Part, Sheet, key_of
from threshold_core.sources.source import Spelling

TEXT = pa.dictionary(pa.int32(), pa.string())
_SUMMARY = re.compile(r"(grand |sub)?totals?|sum|average|mean", re.IGNORECASE)


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    first_row: int  # the number of the row under the header
    batches: Iterable[pa.RecordBatch]
    separator: str = ""
    skipped: Sequence[int] = ()  # numbers of rows that the batches omit; complete once they have been read


def _as_text(column: pa.Array) -> pa.DictionaryArray:
    """Trimmed, with "" for a null, and in as few bytes a row as its different texts allow."""
    if pa.types.is_null(column.type) or isinstance(column.type, pa.BaseExtensionType):
        column = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    coded = pc.dictionary_encode(column)
    # A quoted cell that follows a space keeps its quotation marks.
    texts = pc.replace_substring_regex(coded.dictionary.cast(pa.string()), r'^ +"([^"]*)" *$', r"\1")
    texts = pc.utf8_trim_whitespace(pc.utf8_trim(texts, "\ufeff\u200b"))
    places = coded.indices.cast(pa.from_numpy_dtype(np.min_scalar_type(-len(texts) - 2)))
    if coded.null_count:
        places, texts = places.fill_null(len(texts)), pa.concat_arrays([texts, pa.array([""])])
    return pa.DictionaryArray.from_arrays(places, texts, safe=False)


def _joined(pieces: list[pa.DictionaryArray]) -> pd.Categorical:
    texts = pa.chunked_array([piece.dictionary.cast(pa.large_string()) for piece in pieces], pa.large_string())
    distinct = pc.dictionary_encode(texts.combine_chunks())
    codes = np.empty(sum(map(len, pieces)), np.min_scalar_type(-len(distinct.dictionary) - 2))
    code_of = distinct.indices.to_numpy().astype(codes.dtype)
    row = 0
    for piece in pieces:
        codes[row : row + len(piece)] = code_of[piece.indices.to_numpy()]
        row, code_of = row + len(piece), code_of[len(piece.dictionary) :]
    return pd.Categorical.from_codes(codes, pd.Index(distinct.dictionary.to_pandas(), dtype="str"), validate=False)


def _stacked(pieces: dict[str, list[pa.DictionaryArray]]) -> pd.DataFrame:
    """Empties `pieces` as it goes, so that only one column is ever held twice."""
    columns = {}
    for key in list(pieces):
        columns[key] = _joined(pieces.pop(key))
        if len(columns[key]) > 1_000_000:
            pa.default_memory_pool().release_unused()
    return pd.DataFrame(columns, copy=False)


def _without_filler(sheet: Sheet) -> Sheet:
    """Drops empty rows, and copies of the header where exports were joined end to end."""
    filler = np.zeros(len(sheet), bool)
    for texts in (dict.fromkeys(sheet.headers, ""), sheet.headers):
        same = np.ones(len(sheet), bool)
        for key, text in texts.items():
            if same.any():
                same &= sheet.spread(
                    key, sheet.distinct(key).isin([text, ""] if key.startswith("unnamed_") else [text])
                )
        filler |= same
    return sheet.where(~filler) if filler.any() else sheet


def _check(sheet: Sheet) -> None:
    for key in sheet.headers:
        texts = sheet.distinct(key)
        too_long = f"and goes on past the limit of {MAX_CELL_LENGTH:,} characters."
        sheet.refuse_texts(texts.str.len() > MAX_CELL_LENGTH, key, too_long)
        sheet.refuse_texts(texts.str.contains("\0", regex=False), key, "which holds a NUL character.")
    if len(sheet):
        key, text = next((str(key), text) for key, text in sheet.cells.iloc[-1].items() if text)
        if _SUMMARY.fullmatch(key_of(text).replace("_", " ")) and (sheet.cells[key] == text).sum() == 1:
            sheet.refuse(len(sheet) - 1, key, f"is {text!r}, so the row sums up the others. Remove it.")


def sheet_of(name: str, grid: Grid, table: Table, spelling: Spelling, findings: Findings) -> Sheet:
    keys = keys_of(name, grid.header, table)
    pieces: dict[str, list[pa.DictionaryArray]] = {key: [] for key in keys}
    for batch in grid.batches:
        for key, column in zip(keys, batch.columns, strict=True):
            pieces[key].append(_as_text(column))
    cells = _stacked(pieces)
    cells.index = pd.RangeIndex(grid.first_row, grid.first_row + len(cells) + len(grid.skipped)).drop([*grid.skipped])
    headers = {key: cell.strip() or key for key, cell in zip(keys, grid.header, strict=True)}
    sheet = _without_filler(Sheet(name, cells, headers, spelling, findings, grid.separator))
    _check(sheet)
    padding = [key for key in keys if key.startswith("unnamed_") and (sheet.distinct(key) == "").all()]
    headers = {key: header for key, header in headers.items() if key not in padding}
    return replace(sheet, cells=sheet.cells.drop(columns=padding), headers=headers)


def join_parts(name: str, sheets: list[Sheet]) -> Sheet:
    """One table from several files, whose columns may stand in any order. Empties `sheets`."""
    sheets[:] = [sheet for sheet in sheets if len(sheet)] or sheets[:1]
    if len(sheets) == 1:
        return sheets.pop()
    first = replace(sheets[0], cells=pd.DataFrame(), separator=max(sheet.separator for sheet in sheets))
    pieces: dict[str, list[pa.DictionaryArray]] = {key: [] for key in first.headers}
    parts, indexes, start = [], [], 0
    while sheets:
        sheet = sheets.pop(0)
        if odd := set(sheet.headers) ^ set(first.headers):
            header = (first.headers | sheet.headers)[min(odd)]
            raise BadInput(f"Only one of {first.name} and {sheet.name} has {header}. Give all parts the same columns.")
        for key, cells in pieces.items():
            cells.append(pa.array(sheet.cells[key]))
        parts.append(Part(sheet.name, start, start - sheet.cells.index[0]))
        indexes.append(sheet.cells.index + parts[-1].shift)
        start = indexes[-1][-1] + 1
    joined = _stacked(pieces).set_axis(indexes[0].append(indexes[1:]))
    return replace(first, name=name, cells=joined, parts=tuple(parts))
