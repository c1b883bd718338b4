"""A database as the source: one query per table, all in one read-only transaction."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import sqlalchemy
from sqlalchemy import URL, Connection
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from threshold_core.domain.errors import BadInput, Unavailable
from threshold_core.domain.source import Spelling
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.header import TableSpec, find_header
from threshold_core.sources.read.rows import TEXT, RawRows, text_table_of
from threshold_core.sources.read.text_table import TextTable

PASSWORD = "THRESHOLD_SOURCE_PASSWORD"
BATCH_ROWS = 100_000
_READ_ONLY = {
    "postgresql": "set transaction isolation level repeatable read, read only",
    "mysql": "set session transaction read only",
    "mariadb": "set session transaction read only",
    "sqlite": "pragma query_only = on",
}


def _url(text: str) -> URL:
    """No message repeats the text, which may hold a password."""
    try:
        url = sqlalchemy.make_url(text)
    except (ArgumentError, ValueError):
        raise BadInput("The source's URL should look like postgresql://USER@HOST:5432/DATABASE.") from None
    if url.password is not None or re.search(r"(?i)passw(or)?d|pwd|secret|token", str([*url.query])) or _in_dsn(url):
        raise BadInput(f"The URL is stored with the load, so it may hold no password. Set {PASSWORD} instead.")
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg2")
    if url.get_backend_name() == "sqlite":
        if not Path(url.database or "").is_absolute() or not Path(url.database or "").is_file():
            raise BadInput("Name an existing SQLite file by its full path, as in sqlite:////srv/records.db.")
        return url
    return url.set(password=os.environ.get(PASSWORD) or None)


def _in_dsn(url: URL) -> bool:
    return bool(re.search(r"(?i)(passw(or)?d|pwd)\s*=", f"{url.database} {url.host} {list(url.query.values())}"))


def _reason(error: BaseException) -> str:
    said = str(error.orig if isinstance(error, DBAPIError) else error)
    if password := os.environ.get(PASSWORD):
        said = said.replace(password, "***")
    return said.strip().partition("\n")[0].rstrip(".")


@contextmanager
def connect(address: str, time_zone: str) -> Iterator[Connection]:
    url = _url(address)
    backend = url.get_backend_name()
    patience = {"connect_timeout": 10} if backend == "postgresql" and "connect_timeout" not in url.query else {}
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=patience)
        connection = engine.connect()
    except ImportError as error:
        raise BadInput(f"The driver for {url.drivername} is not installed ({error}). Install it with pip.") from None
    except (ArgumentError, TypeError, ValueError) as error:
        raise BadInput(f"The source's URL cannot be used: {_reason(error)}.") from None
    except SQLAlchemyError as error:
        raise Unavailable(
            f"The source database is not available: {_reason(error)}. Its password is read from {PASSWORD}."
        ) from None
    with connection:  # closing rolls back
        try:
            if backend in _READ_ONLY:
                connection.exec_driver_sql(_READ_ONLY[backend])
            if backend == "postgresql":
                connection.exec_driver_sql(
                    "set datestyle = iso; set extra_float_digits = 3; set client_encoding = utf8"
                )
                connection.execute(sqlalchemy.text("select set_config('timezone', :zone, false)"), {"zone": time_zone})
                connection.exec_driver_sql("savepoint ready")
        except SQLAlchemyError as error:
            raise Unavailable(f"The source database refused a read-only session: {_reason(error)}.") from None
        yield connection


@contextmanager
def _copied(connection: Connection, query: str) -> Iterator[RawRows]:
    """PostgreSQL's COPY is many times faster than fetching rows. The file has no name, so nothing is left behind."""
    connection.exec_driver_sql("rollback to savepoint ready")  # a dry run goes on after a query has failed
    with tempfile.TemporaryFile(buffering=1 << 20) as spool:
        cursor = connection.connection.cursor()
        cursor.execute(f"select * from ({query}\n) as wanted limit 0")
        header = [str(column[0]) for column in cursor.description]
        cursor.copy_expert(f"copy ({query}\n) to stdout (format csv)", spool)
        size = spool.tell()
        spool.seek(0)
        names = [str(place) for place in range(len(header))]

        def batches() -> Iterator[pa.RecordBatch]:
            yield from pyarrow.csv.open_csv(
                spool,
                pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24),
                pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
            )

        yield RawRows(header, 1, batches() if size else ())


@contextmanager
def _fetched(connection: Connection, query: str) -> Iterator[RawRows]:
    with connection.exec_driver_sql(query, execution_options={"stream_results": True, "no_parameters": True}) as result:
        header = list(result.keys())
        if not header:
            raise BadInput("A query must be one SELECT statement.")

        def batch(rows: Sequence[Sequence[object]]) -> pa.RecordBatch:
            texts = [[None if cell is None else str(cell) for cell in column] for column in zip(*rows, strict=True)]
            return pa.record_batch([pa.array(column, pa.string()) for column in texts], names=header)

        yield RawRows(header, 1, map(batch, result.partitions(BATCH_ROWS)))


def read_query(connection: Connection, spec: TableSpec, spelling: Spelling, findings: Findings) -> TextTable:
    name = f"the {spec.name} query"
    query = (spec.settings.query or "").strip().rstrip(";")
    driver = connection.dialect.loaded_dbapi
    try:
        with (_copied if connection.dialect.driver == "psycopg2" else _fetched)(connection, query) as answer:
            find_header(name, [answer.header], spec)
            return text_table_of(name, answer, spec, spelling, findings)
    except (SQLAlchemyError, driver.Error, pa.ArrowException, OSError) as error:
        cause = error.orig if isinstance(error, DBAPIError) else error
        if isinstance(cause, driver.Error) and connection.dialect.is_disconnect(cause, connection.connection, None):
            connection.invalidate()
            raise Unavailable(f"The source database went away during {name}.") from None
        raise BadInput(  # a database's own words can quote a value
            f"The {spec.name} query failed: {_reason(error)}.",
            without_data=f"The {spec.name} query failed. `threshold run` shows why.",
        ) from None
