"""The one way in for files: CSV or TSV (gzipped or not), Excel and Parquet all become a table of text."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.parsers.expat import ExpatError

import pyarrow as pa
import pyarrow.parquet
import python_calamine

from threshold_core.domain.errors import BadInput
from threshold_core.domain.settings import TableSettings
from threshold_core.domain.source import Spelling
from threshold_core.sources.read.delimited import delimited_rows
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.header import TableSpec, find_header
from threshold_core.sources.read.limits import ALWAYS_READ_CELLS, MAX_CELLS, MAX_CELLS_PER_BYTE, MAX_FILE_BYTES
from threshold_core.sources.read.rows import RawRows, join_parts, text_table_of
from threshold_core.sources.read.text_table import TextTable
from threshold_core.sources.read.workbook import sheet_titles, workbook_rows

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
ENDINGS = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz", ".parquet", *WORKBOOKS)
_BROKEN = (OSError, ValueError, LookupError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error, ExpatError)


def files_in(path: Path) -> list[Path]:
    """The file itself, or those under a folder, without hidden files, markers and spreadsheets' locks."""
    try:
        inside = [entry for entry in sorted(path.iterdir()) if not entry.name.startswith((".", "_", "~$"))]
    except OSError:  # a file, or a closed folder, which matters only if a table is in it
        return [path]
    return [file for entry in inside for file in files_in(entry)]


def _parquet_rows(name: str, path: Path, spec: TableSpec) -> RawRows:
    facts = pyarrow.parquet.read_metadata(path)
    unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
    most_cells = min(MAX_CELLS, max(ALWAYS_READ_CELLS, MAX_CELLS_PER_BYTE * path.stat().st_size))
    if facts.num_rows * facts.num_columns > most_cells:
        raise BadInput(
            f"{name} has {facts.num_rows:,} rows, over the limit of {most_cells:,} cells for a file of its size. "
            "Load it in parts."
        )
    if unpacked > MAX_FILE_BYTES:
        raise BadInput(f"{name} unpacks to over the limit of {MAX_FILE_BYTES >> 30} GiB. Load it in parts.")
    fields = [field for field in facts.schema.to_arrow_schema() if not field.name.startswith("__index_level_")]
    header = [field.name for field in fields]
    find_header(name, [header], spec)
    if nested := [field.name for field in fields if pa.types.is_nested(field.type)]:
        raise BadInput(f"{name}: {nested[0]} holds lists or records. Export it as plain columns, or leave it out.")
    file = pyarrow.parquet.ParquetFile(path, read_dictionary=header)
    return RawRows(header, 1, file.iter_batches(1 << 20, columns=header))


def read_file(name: str, path: Path, spec: TableSpec, spelling: Spelling, findings: Findings) -> TextTable:
    with _opened(name, path, spec, spelling, findings) as rows:
        return text_table_of(name, rows, spec, spelling, findings)


def headers_in(path: Path, spelling: Spelling) -> dict[str | None, list[str]]:
    """The likeliest header of a file, or of each sheet by its title. What cannot be read has none."""
    found: dict[str | None, list[str]] = {}
    with suppress(BadInput, *_BROKEN, python_calamine.CalamineError):
        for sheet in sheet_titles(path) if path.suffix.lower() in WORKBOOKS else [None]:
            any_table = TableSpec("", (), settings=TableSettings(sheet=sheet))
            with suppress(BadInput), _opened(path.name, path, any_table, spelling, Findings()) as rows:
                found[sheet] = [cell.strip() for cell in rows.header]
    return found


@contextmanager
def _opened(name: str, path: Path, spec: TableSpec, spelling: Spelling, findings: Findings) -> Iterator[RawRows]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BadInput(f"{name} is over the limit of {MAX_FILE_BYTES >> 30} GiB. Load it in parts.")
        if not path.is_file():
            raise BadInput(f"{path} is neither a regular file nor a folder that can be opened.")
        if path.suffix.lower() == ".parquet":
            rows = _parquet_rows(name, path, spec)
        elif path.suffix.lower() in WORKBOOKS:
            rows = workbook_rows(name, path, spec)
        else:
            rows = delimited_rows(name, path, spec, spelling.encoding, findings)
        yield rows
    except (*_BROKEN, pa.ArrowException, python_calamine.CalamineError) as error:
        if isinstance(error, UnicodeError) or "invalid utf8" in str(error).lower():
            raise BadInput(
                f"{name} is not {spelling.encoding.upper()} text. Save it as UTF-8, or name its encoding, "
                "as in --encoding windows-1252 or --encoding utf-16."
            ) from None
        plain = getattr(error, "strerror", None)  # a library's own words may quote a row
        raise BadInput(
            f"{path} cannot be read: {plain or str(error)[:200].rstrip('.')}.",
            without_data=f"{path} cannot be read: {plain or 'it is damaged, cut short or of another format'}.",
        ) from None


def read_parts(
    name: str, paths: Sequence[Path], within: Path, spec: TableSpec, spelling: Spelling, findings: Findings
) -> TextTable:
    """One table from one file or several. Messages name each file by its path `within` a folder."""
    if not paths:
        raise BadInput(f"{name} holds no files.")
    tables, refusals = [], []
    for path in paths:
        try:
            tables.append(read_file(str(path.relative_to(within)), path, spec, spelling, findings))
        except BadInput as refusal:
            refusals.append(refusal)
            findings.refuse(refusal)
    if refusals:
        raise refusals[-1]
    return join_parts(name, tables)
