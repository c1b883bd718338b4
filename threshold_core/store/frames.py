"""Frames into and out of PostgreSQL: as rows through COPY, or as one Parquet value."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from psycopg2 import sql

from threshold_core.store.database import Database


def copy_in(db: Database, table: str, frame: pd.DataFrame) -> None:
    buffer = io.BytesIO()
    rows = pa.Table.from_pandas(frame, preserve_index=False)
    pyarrow.csv.write_csv(rows, buffer, pyarrow.csv.WriteOptions(include_header=False))
    buffer.seek(0)
    columns = sql.SQL(", ").join(map(sql.Identifier, frame.columns))
    with db.cursor() as cursor:
        statement = sql.SQL("copy {} ({}) from stdin (format csv)").format(sql.Identifier(table), columns)
        cursor.copy_expert(statement, buffer, size=1 << 20)


def stage(db: Database, table: str, columns: str, frame: pd.DataFrame) -> None:
    """As a temporary table, which ends with the transaction."""
    db.run(f"create temp table {table} ({columns}) on commit drop")
    copy_in(db, table, frame)
    db.run(f"analyze {table}")


def copy_out(db: Database, query: str, /, *texts: str, **values: object) -> pd.DataFrame:
    """For queries that return numbers, and text in the columns named by `texts`."""
    buffer = io.BytesIO()
    with db.cursor() as cursor:
        cursor.copy_expert(b"copy (%b) to stdout (format csv, header)" % cursor.mogrify(query, values), buffer)
    rows = pyarrow.csv.read_csv(
        pa.py_buffer(buffer.getbuffer()),
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=bool(texts)),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(texts, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )
    frame: pd.DataFrame = rows.to_pandas()
    return frame


def pack(frame: pd.DataFrame, schema: pa.Schema | None = None) -> bytes:
    """With a schema, exactly its columns and types."""
    buffer = io.BytesIO()
    rows = pa.Table.from_pandas(frame, schema, preserve_index=False, nthreads=1)
    rows = rows.replace_schema_metadata().combine_chunks()
    pyarrow.parquet.write_table(rows, buffer, compression="zstd", compression_level=1, write_statistics=False)
    return buffer.getvalue()


def rows_in(value: bytes) -> int:
    return int(pyarrow.parquet.read_metadata(pa.py_buffer(value)).num_rows)


def _as_frame(rows: pa.Table, schema: pa.Schema | None) -> pd.DataFrame:
    if schema:
        stored = rows.column_names
        columns = [rows[each.name] if each.name in stored else pa.nulls(len(rows), each.type) for each in schema]
        rows = pa.table(columns, schema=schema)
    frame: pd.DataFrame = rows.to_pandas(use_threads=False)
    return frame


def unpack(value: memoryview | bytes, schema: pa.Schema | None = None) -> pd.DataFrame:
    """A column of the schema that was declared after the value was stored is blank."""
    return _as_frame(pyarrow.parquet.ParquetFile(pa.py_buffer(value)).read(use_threads=False), schema)


def unpack_until(value: bytes, schema: pa.Schema, date: float) -> pd.DataFrame:
    """Of rows in the order of their `date`: all that are earlier than that one, and some more."""
    file, batches = pyarrow.parquet.ParquetFile(pa.py_buffer(value)), []
    for batch in file.iter_batches(use_threads=False):
        batches.append(batch)
        if batch["date"][-1].as_py() >= date:
            break
    return _as_frame(pa.Table.from_batches(batches, file.schema_arrow), schema)
