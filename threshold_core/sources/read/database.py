"""A database as the source: one query per table, all in one read-only transaction."""

import os
import re
import sqlite3
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import sqlalchemy
from sqlalchemy import URL, Connection
from sqlalchemy.exc import ArgumentError, DBAPIError, SQLAlchemyError

from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput, Unavailable
from threshold_core.domain.source import Spelling
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.header import TableSpec, find_header
from threshold_core.sources.read.rows import RawRows, text_table_of
from threshold_core.sources.read.text_table import TextTable

PASSWORD = "THRESHOLD_SOURCE_PASSWORD"
BATCH_ROWS = 100_000
_DRIVERS = {"postgres": "postgresql+psycopg2", "postgresql": "postgresql+psycopg2"} | {
    name: f"{name}+pymysql" for name in ("mysql", "mariadb")
}
_ONE_SNAPSHOT = "transaction isolation level repeatable read, read only"
_NO_SUCH_NAME_OR_RIGHT = ("1054", "1142", "1143", "no such ")  # as MySQL and SQLite say it


def _url(text: str) -> URL:
    """No message repeats the text, which may hold a password."""
    try:
        url = sqlalchemy.make_url(text)
    except ArgumentError, ValueError:
        raise BadInput("The source's URL should look like postgresql://USER@HOST:5432/DATABASE.") from None
    if url.password is not None or re.search(r"(?i)passw(or)?d|pwd|secret|token", str([*url.query])) or _in_dsn(url):
        raise BadInput(f"The URL is stored with the load, so it may hold no password. Set {PASSWORD} instead.")
    url = url.set(drivername=_DRIVERS.get(url.drivername, url.drivername))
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


def _prepare(connection: Connection, time_zone: str, seconds: int) -> None:
    """Makes it read-only, with one snapshot and a time limit where the database has them."""
    run = connection.exec_driver_sql
    match connection.dialect.name:
        case "postgresql":
            run(f"set {_ONE_SNAPSHOT}; set local statement_timeout = '{seconds}s'; set local jit = off")
            run("set local datestyle = iso; set local extra_float_digits = 3; set local client_encoding = utf8")
            connection.execute(sqlalchemy.text("select set_config('timezone', :zone, true)"), {"zone": time_zone})
            run("savepoint ready")
        case "mysql" | "mariadb":
            is_mariadb = getattr(connection.dialect, "is_mariadb", False)
            run(f"set session {_ONE_SNAPSHOT}")
            run(f"set max_statement_time = {seconds}" if is_mariadb else f"set max_execution_time = {1000 * seconds}")
        case "sqlite":
            run("pragma query_only = on")


@contextmanager
def connect(address: str, time_zone: str, seconds: int) -> Iterator[Connection]:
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
            _prepare(connection, time_zone, seconds)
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
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.binary())),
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


def read_query(
    connection: Connection, query: str, seconds: int, spec: TableSpec, spelling: Spelling, findings: Findings
) -> TextTable:
    name, driver = f"the {spec.name} query", connection.dialect.loaded_dbapi
    deadline = time.monotonic() + seconds
    if isinstance(sqlite := connection.connection.driver_connection, sqlite3.Connection):
        sqlite.set_progress_handler(lambda: time.monotonic() > deadline, 100_000)
    try:
        with (_copied if connection.dialect.driver == "psycopg2" else _fetched)(connection, query) as answer:
            find_header(name, [answer.header], spec)
            return text_table_of(name, answer, spec, spelling, findings)
    except (SQLAlchemyError, driver.Error, pa.ArrowException, OSError) as error:
        if time.monotonic() >= deadline:  # not Unavailable, which a night would try again on a server that is busy
            raise BadInput(
                f"The {spec.name} query ran out of time, after {count(seconds, 'second')}. "
                "Make it quicker, or raise `query_seconds` in threshold.toml."
            ) from None
        cause = error.orig if isinstance(error, DBAPIError) else error
        if isinstance(cause, driver.Error) and connection.dialect.is_disconnect(cause, connection.connection, None):
            connection.invalidate()
            raise Unavailable(f"The source database went away during {name}.") from None
        code = str(cause.args[0]) if cause and cause.args else ""
        # A database's own words can quote a value, unless they are about the query's text or rights.
        is_about_the_query = isinstance(cause, driver.ProgrammingError) or code.startswith(_NO_SUCH_NAME_OR_RIGHT)
        failed, reason = f"The {spec.name} query failed", _reason(error)
        kind = reason if is_about_the_query else f"{type(cause).__name__}. `threshold run` shows the database's words"
        raise BadInput(f"{failed}: {reason}.", without_data=f"{failed}: {kind}.") from None
