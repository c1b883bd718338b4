"""The one way in for files: CSV or TSV (gzipped or not), Excel and Parquet all become a sheet of text."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
import python_calamine

from threshold_core.errors import BadInput
from threshold_core.sources.sheet import Sheet, key_of
from threshold_core.sources.source import Spelling

MAX_FILE_BYTES = 16 * 2**30
MAX_COLUMNS = 2_000
MAX_CELL_LENGTH = 100_000
HEADER_WITHIN = 50  # rows from the top
SEPARATORS = ",;\t|"
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
ENDINGS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", *WORKBOOKS)
TEXT = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class _Grid:
    header: Sequence[str]
    first_row: int  # the number of the row under the header
    batches: Iterable[pa.Table]
    skipped: Sequence[int] = ()  # numbers of empty rows that the batches omit; complete once they have been read


def read_sheet(path: Path, required: Sequence[str], spelling: Spelling) -> Sheet:
    """Read a file whose header is the first row that names every `required` column."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"{path.name} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Load it in parts.")
        if path.suffix.lower() == ".parquet":
            grid = _parquet(path, required)
        elif path.suffix.lower() in WORKBOOKS:
            grid = _workbook(path, required)
        else:
            grid = _delimited(path, required, spelling.encoding)
        return _sheet(path.name, grid, spelling)
    except (OSError, ValueError, LookupError, csv.Error, pa.ArrowException, python_calamine.CalamineError) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise BadInput(
                f"{path.name} is not {spelling.encoding.upper()} text. Save it as UTF-8, or name its encoding, "
                "as in --encoding windows-1252 or --encoding utf-16."
            ) from None
        raise BadInput(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _find_header(name: str, rows: Sequence[Sequence[str]], required: Sequence[str]) -> int:
    lacks = [[column for column in required if key_of(column) not in map(key_of, row)] for row in rows]
    if not any(any(row) for row in rows):
        raise BadInput(f"{name} is empty.")
    place = min(range(len(rows)), key=lambda place: len(lacks[place]))
    if len(lacks[place]) == len(required):
        place = max(range(len(rows)), key=lambda place: sum(any(map(str.isalpha, cell)) for cell in rows[place]))
    if lacks[place]:
        found = ", ".join(cell.strip()[:40] for cell in rows[place][:60])
        problem = f"{name} has no column named {' or '.join(lacks[place])}."
        raise BadInput(f"{problem} Its columns are: {found}.", without_data=problem)
    if len(rows[place]) > MAX_COLUMNS:
        raise BadInput(f"{name} has {len(rows[place]):,} columns. The limit is {MAX_COLUMNS:,}.")
    return place


def _delimited(path: Path, required: Sequence[str], encoding: str) -> _Grid:
    with io.TextIOWrapper(pa.input_stream(path, buffer_size=1 << 16), encoding=encoding) as text:
        top = list(islice(iter(lambda: text.readline(1 << 20), ""), HEADER_WITHIN))
    if "\0" in "".join(top):
        raise UnicodeError
    top[:1] = [line.lstrip("\ufeff") for line in top[:1]]
    readings = []
    for separator in SEPARATORS:
        reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
        readings += [(reader.line_num, separator, cells) for cells in reader]
    lines, separator, header = readings[_find_header(path.name, [cells for *_, cells in readings], required)]
    skipped: list[int] = []
    return _Grid(header, lines + 1, _batches(path, encoding, separator, lines, len(header), skipped), skipped)


def _batches(path: Path, encoding: str, separator: str, top: int, width: int, skipped: list[int]) -> Iterator[pa.Table]:
    problems: list[str] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(separator + ' \t"'):
            skipped.append(row.number)
            return "skip"
        problems.append(f"row {row.number}: it has {row.actual_columns} cells where the header has {width}")
        return "error"

    names = [str(place) for place in range(width)]
    rows = top
    try:
        for batch in pyarrow.csv.open_csv(
            path,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=top, encoding=encoding, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
        ):
            # An unclosed quotation mark in the last column swallows the rows below it without making any row ragged.
            last = batch.columns[-1]
            holds_rows = pc.and_(
                pc.match_substring_regex(last.dictionary, r"[\r\n]"),
                pc.greater_equal(pc.count_substring(last.dictionary, separator), width - 1),
            )
            if pc.any(holds_rows).as_py():
                place = pc.index(holds_rows.take(last.indices), True).as_py()
                problems.append(f"row {rows + place + 1}: its last cell runs on over the rows below")
                break
            rows += len(batch)
            yield pa.Table.from_batches([batch])
    except pa.ArrowInvalid as error:
        header_alone = "Empty CSV file" in str(error) or "Could not skip" in str(error)
        if not problems and not header_alone:
            raise
    if problems:
        raise BadInput(f"{path.name}, {problems[0]}. Look for a stray separator or quotation mark.")


def _workbook(path: Path, required: Sequence[str]) -> _Grid:
    def as_text(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    first = python_calamine.CalamineWorkbook.from_path(path).get_sheet_by_index(0)
    rows = [[as_text(cell) for cell in row] for row in first.to_python(skip_empty_area=False)]
    line = _find_header(path.name, rows[:HEADER_WITHIN], required)
    columns = {str(place): [row[place] for row in rows[line + 1 :]] for place in range(len(rows[line]))}
    return _Grid(rows[line], line + 2, [pa.table(columns)])


def _parquet(path: Path, required: Sequence[str]) -> _Grid:
    file = pyarrow.parquet.ParquetFile(path)
    header = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    _find_header(path.name, [header], required)
    return _Grid(header, 1, (pa.Table.from_batches([batch]) for batch in file.iter_batches(1 << 20, columns=header)))


def _categorical(column: pa.ChunkedArray) -> pd.Categorical:
    coded = pc.dictionary_encode(column.cast(pa.string()) if pa.types.is_null(column.type) else column).combine_chunks()
    texts = pc.utf8_trim_whitespace(coded.dictionary.cast(pa.string()))
    trimmed = pc.dictionary_encode(pa.concat_arrays([texts, pa.array([""] if coded.null_count else [], pa.string())]))
    codes = trimmed.indices.to_numpy()[coded.indices.fill_null(len(texts)).to_numpy()]
    return pd.Categorical.from_codes(codes, pd.Index(trimmed.dictionary.to_pandas(), dtype="str"), validate=False)


def _sheet(name: str, grid: _Grid, spelling: Spelling) -> Sheet:
    keys = [key_of(cell) or f"unnamed_{place + 1}" for place, cell in enumerate(grid.header)]
    if twice := [key for key, times in Counter(keys).items() if times > 1]:
        raise BadInput(f"{name} has two columns named {twice[0]}. Rename or remove one.")
    parts = [[_categorical(column) for column in batch.columns] for batch in grid.batches]
    none = pd.Categorical(pd.Series(dtype="str"))
    cells = pd.DataFrame(
        {key: pd.api.types.union_categoricals([none, *(part[at] for part in parts)]) for at, key in enumerate(keys)},
        copy=False,
    )
    cells.index = pd.RangeIndex(grid.first_row, grid.first_row + len(cells) + len(grid.skipped)).drop(grid.skipped)
    headers = {key: cell.strip() or key for key, cell in zip(keys, grid.header, strict=True)}
    sheet = Sheet(name, cells, headers, spelling)
    empty = np.ones(len(sheet), bool)
    for key in keys:
        lengths = sheet.distinct(key).str.len()
        sheet.refuse_texts(lengths > MAX_CELL_LENGTH, key, f"and goes on past {MAX_CELL_LENGTH:,} characters.")
        sheet.refuse_texts(sheet.distinct(key).str.contains("\0", regex=False), key, "which holds a NUL character.")
        if empty.any():
            empty &= sheet.spread(key, lengths == 0)
    return sheet.where(~empty) if empty.any() else sheet
