"""CSV and TSV, gzipped or not.

The separator is the one under which a row names the table's columns. A sniffer, which goes by the rows' shape, picks
the wrong one where a title stands above the header or a row is ragged.
"""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from threshold_core.domain.errors import BadInput
from threshold_core.sources.read.findings import ROWS_LISTED, Findings
from threshold_core.sources.read.header import HEADER_WITHIN, TableSpec, find_header
from threshold_core.sources.read.limits import MAX_EXPANSION, MAX_FILE_BYTES, MAX_LINE_LENGTH
from threshold_core.sources.read.rows import RawRows

SEPARATORS = ",;\t|"
LOOK = "Look for a stray separator or quotation mark."


def _open(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, compression="gzip" if path.suffix.lower() == ".gz" else None, buffer_size=1 << 16)


def _check_unpacked_size(name: str, path: Path) -> None:
    limit = left = min(MAX_FILE_BYTES, max(64 << 20, MAX_EXPANSION * path.stat().st_size))
    with _open(path) as stream:
        while size := stream.read_buffer(1 << 22).size:
            if (left := left - size) < 0:
                raise BadInput(f"{name} unpacks to over {limit >> 20:,} MiB, the limit for a file of its size.")


def _too_long(name: str) -> BadInput:
    return BadInput(f"{name} has a row that is over the limit of {MAX_LINE_LENGTH >> 20} MiB. {LOOK}")


def delimited_rows(name: str, path: Path, spec: TableSpec, encoding: str, findings: Findings) -> RawRows:
    if path.suffix.lower() == ".gz":
        _check_unpacked_size(name, path)
    top: list[str] = []
    with io.TextIOWrapper(_open(path), encoding=encoding) as text:
        for line in islice(iter(lambda: text.readline(MAX_LINE_LENGTH), ""), HEADER_WITHIN):
            if len(line) == MAX_LINE_LENGTH:
                raise _too_long(name)
            top.append(line.lstrip("\ufeff"))
    readings = []
    for separator in SEPARATORS:
        reader = csv.reader(top, delimiter=separator, skipinitialspace=True)
        with suppress(csv.Error):  # a long line is one long cell under the wrong separator
            for row, cells in enumerate(reader, 1):
                readings.append((row, reader.line_num, separator, cells))
    if top and not readings:
        raise BadInput(f"{name}, row 1: a cell goes on past the limit for its length. {LOOK}")
    row, lines, separator, header = readings[find_header(name, [cells for *_, cells in readings], spec)]
    skipped: list[int] = []
    options = pyarrow.csv.ReadOptions(
        column_names=[str(place) for place in range(len(header))],
        skip_rows=lines,
        encoding=encoding,
        block_size=MAX_LINE_LENGTH,
        use_threads=False,  # with threads, a ragged row comes without its number
    )
    batches = _batches(name, path, spec, options, separator, row, skipped, findings)
    return RawRows(header, row + 1, batches, separator, skipped)


def _batches(
    name: str,
    path: Path,
    spec: TableSpec,
    options: pyarrow.csv.ReadOptions,
    separator: str,
    header_row: int,
    skipped: list[int],
    findings: Findings,
) -> Iterator[pa.RecordBatch]:
    width = len(options.column_names)
    ragged: dict[int, int] = {}

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        skipped.append(row.number - options.skip_rows + header_row)
        if row.text.strip(separator + ' \t"\x1a'):
            ragged[skipped[-1]] = row.actual_columns
        return "error" if ragged and not findings.dry_run else "skip"

    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_ragged
    )
    as_bytes = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(options.column_names, pa.binary()))
    rows = header_row
    try:
        with _open(path) as stream:
            for batch in pyarrow.csv.open_csv(stream, options, parsing, as_bytes):
                if (place := _runs_on(batch, separator, spec)) is not None:
                    row = rows + place + 1
                    for gap in skipped:
                        row += gap <= row
                    raise BadInput(f"{name}, row {row}: a cell runs on over the rows below. {LOOK}")
                rows += len(batch)
                yield batch
    except pa.ArrowInvalid as error:
        if "straddl" in str(error):
            raise _too_long(name) from None
        header_alone = "Empty CSV file" in str(error) or "Could not skip" in str(error)
        if not header_alone and (findings.dry_run or not ragged):
            raise
    for row, cells in islice(ragged.items(), ROWS_LISTED):
        findings.refuse(BadInput(f"{name}, row {row}: it has {cells:,} cells where the header has {width}. {LOOK}"))
    findings.more_like_it(name, len(ragged) - ROWS_LISTED)


def _may_have_line_breaks(column: pa.BinaryArray) -> bool:
    all_text = np.frombuffer(column.buffers()[2] or b"", np.uint8)
    return bool(all_text.min(initial=255) <= ord("\r"))


def _runs_on(batch: pa.RecordBatch, separator: str, spec: TableSpec) -> int | None:
    """A stray quotation mark can swallow whole rows without making any row ragged."""
    for column in filter(_may_have_line_breaks, batch.columns):
        separators = pc.count_substring(column, separator)
        if spec.has_prose:
            separators = pc.subtract(separators, pc.count_substring_regex(column, rf"\{separator}[ \r\n]"))
        has_a_break = pc.match_substring_regex(column, r"[\r\n]")
        holds_rows = pc.and_(has_a_break, pc.greater_equal(separators, batch.num_columns - 1))
        if pc.any(holds_rows).as_py():
            return int(pc.index(holds_rows, True).as_py())
    return None
