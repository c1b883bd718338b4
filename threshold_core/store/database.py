"""Connections and transactions."""

import os
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, TypeAlias
from urllib.parse import quote, urlencode

import psycopg2
from psycopg2.extensions import connection as Connection
from psycopg2.extensions import cursor as Cursor
from psycopg2.extensions import parse_dsn
from psycopg2.extras import RealDictCursor

from threshold_core.errors import BadInput, Refused, ThresholdError, Unavailable
from threshold_core.settings import home
from threshold_core.store import schema, server

Row: TypeAlias = dict[str, Any]

# Constraints whose message is written for the user.
_ERRORS = {"review_is_allowed": BadInput, "first_review_wins": BadInput, "review_needs_decision": Refused}


@dataclass(frozen=True)
class Database:
    """An open connection. Values reach SQL only as named parameters."""

    connection: Connection
    _turn: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def cursor(self, kind: type[Cursor] = Cursor) -> Iterator[Cursor]:
        """Threads take turns: psycopg2 would let another's statement cut into a COPY."""
        with self._turn, self.connection.cursor(cursor_factory=kind) as cursor:
            yield cursor

    def run(self, sql: str, /, **values: object) -> int:
        """Execute a statement, and return how many rows it touched."""
        with self.cursor() as cursor:
            cursor.execute(sql, values or None)
            return cursor.rowcount

    def rows(self, sql: str, /, **values: object) -> list[Row]:
        with self.cursor(RealDictCursor) as cursor:
            cursor.execute(sql, values or None)
            return [dict(row) for row in cursor]

    def row(self, sql: str, /, **values: object) -> Row | None:
        return next(iter(self.rows(sql, **values)), None)

    def value(self, sql: str, /, **values: object) -> Any:
        return next(iter((self.row(sql, **values) or {}).values()), None)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with self.connection:
                yield
        except psycopg2.IntegrityError as error:
            if known := _ERRORS.get(error.diag.constraint_name or ""):
                raise known(str(error.diag.message_primary)) from None
            raise

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """A transaction under the lock that loading, publishing, approving and revoking share."""
        with self.transaction():
            self.run("select pg_advisory_xact_lock(lock_key())")
            yield

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Reads that all see one moment."""
        with self.transaction():
            self.run("set transaction isolation level repeatable read, read only")
            yield


def _parts(url: str) -> dict[str, str]:
    try:
        return parse_dsn(re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", url))
    except psycopg2.ProgrammingError:  # its message would repeat the password
        raise BadInput("The database URL should look like postgresql://USER:PASSWORD@HOST:5432/DATABASE.") from None


def configured_url() -> str | None:
    return os.environ.get("THRESHOLD_DATABASE_URL") or None


def exists() -> bool:
    """Whether there is a database to open, without one being made."""
    return bool(configured_url()) or (home() / "postgres").exists()


def printable_url() -> str:
    """The URL in use, rebuilt without its password."""
    parts = _parts(configured_url() or server.url(home()))
    rest = {key: value for key, value in parts.items() if "password" not in key}
    user, database = quote(rest.pop("user", ""), safe=""), quote(rest.pop("dbname", ""), safe="")
    place = ""
    if re.fullmatch(r"[\w.-]+", rest.get("host", "")):
        place = rest.pop("host") + (f":{rest.pop('port')}" if "port" in rest else "")
    query = f"?{urlencode(rest, safe='/', quote_via=quote)}" if rest else ""
    return f"postgresql://{user}{'@' if user else ''}{place}/{database}{query}"


def _open(parts: Mapping[str, Any]) -> Connection:
    connection: Connection = psycopg2.connect(
        **{"connect_timeout": 10, "application_name": "threshold", **parts, "client_encoding": "utf8"}
    )
    return connection


def _reach(url: str | None) -> Connection:
    if url:
        parts = _parts(url)
        if (
            "@" in parts.get("host", "") + parts.get("dbname", "")
            or not parts.get("port", "0").replace(",", "").isdigit()
        ):
            raise BadInput("The database URL is malformed. In a password, write @ as %40 and / as %2F.")
        return _open(parts)
    parts = {**_parts(server.url(home())), "port": "5432"}
    with suppress(psycopg2.OperationalError):
        return _open(parts)
    server.start(home())
    return _open(parts)


def open_database(url: str | None = None) -> Database:
    """Connect to `url`, else THRESHOLD_DATABASE_URL, else the home's private server, with the schema up to date."""
    url = url or configured_url()
    connection = _reach(url)
    if not schema.is_current(connection):
        schema.migrate(_reach(url))
    connection.autocommit = True
    database = Database(connection)
    database.run("set search_path = threshold; set extra_float_digits = 3; set datestyle = iso; set jit = off")
    return database


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (psycopg2.OperationalError, psycopg2.InterfaceError) as error:
        raise Unavailable(f"PostgreSQL is not available: {' '.join(str(error).split())}") from None
    except psycopg2.Error as error:  # without the detail, which can hold learners' data
        raise ThresholdError(f"PostgreSQL refused a statement: {error.diag.message_primary}") from None


@contextmanager
def connect(url: str | None = None) -> Iterator[Database]:
    with _explained():
        database = open_database(url)
        with closing(database.connection):
            yield database


class Pool:
    """Keeps connections open between the pages' requests."""

    def __init__(self, url: Callable[[], str | None]) -> None:
        self._url = url
        self._idle: list[Database] = []

    def _take(self) -> Database:
        with suppress(IndexError):
            while True:
                database = self._idle.pop()
                with suppress(psycopg2.Error):  # the server may have restarted since
                    database.run("select")
                    return database
        return open_database(self._url())

    @contextmanager
    def connect(self) -> Iterator[Database]:
        with _explained():
            database = self._take()
            try:
                yield database
            finally:
                self._idle.append(database)
