"""Connections and transactions. Rows become the domain's types here, and are checked as they do."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

import psycopg2
import pydantic_core
from psycopg2.extensions import PYDATETIMETZ, TRANSACTION_STATUS_IDLE, make_dsn, new_type, parse_dsn, register_type
from psycopg2.extensions import connection as Connection
from psycopg2.extensions import cursor as Cursor
from psycopg2.sql import SQL, Composable
from pydantic import TypeAdapter
from typing_extensions import TypeForm

from threshold_core.domain.errors import BadInput, Refused, ThresholdError, Unavailable
from threshold_core.store import schema

# Constraints whose message is written for the user.
_ERRORS = {"review_is_allowed": BadInput, "first_review_wins": BadInput, "review_needs_decision": Refused}


_SETTINGS = (
    "set local search_path = threshold; set local jit = off; "
    "set local extra_float_digits = 3; set local datestyle = iso; "
)


class _OwnCursor(Cursor):
    """Begins each transaction with our settings. Behind a pooler, a session's would reach other clients and not us."""

    def _with_settings(self, statement: str | bytes | Composable) -> str | bytes | Composable:
        if self.connection.info.transaction_status != TRANSACTION_STATUS_IDLE:
            return statement
        if isinstance(statement, Composable):
            return SQL(_SETTINGS) + statement
        return _SETTINGS.encode() + statement if isinstance(statement, bytes) else _SETTINGS + statement

    def execute(self, query: str | bytes | Composable, vars: Any = None) -> None:
        super().execute(self._with_settings(query), vars)

    def copy_expert(self, sql: str | bytes | Composable, file: Any, size: int = 8192) -> None:
        super().copy_expert(self._with_settings(sql), file, size)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def parsed[T](kind: TypeForm[T], value: object) -> T:
    found: T = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
    return found


def parsed_json[T](kind: TypeForm[T], text: str) -> T:
    found: T = _adapter(kind).validate_json(text)  # type: ignore[arg-type]
    return found


def as_json(value: object) -> str:
    """For a jsonb column. Its shape is that of the domain type that it is read back as."""
    return pydantic_core.to_json(value).decode()


@dataclass
class Database:
    """An open connection. Values reach SQL only as named parameters."""

    connection: Connection
    _time_zone: Callable[[], tzinfo] = field(default=lambda: UTC)
    _turn: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def cursor(self) -> Iterator[Cursor]:
        """Threads take turns: psycopg2 would let another's statement cut into a COPY."""
        with self._turn, self.connection.cursor() as cursor:
            try:
                yield cursor
            except psycopg2.IntegrityError as error:
                if known := _ERRORS.get(error.diag.constraint_name or ""):
                    raise known(str(error.diag.message_primary)) from None
                raise

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(self._time_zone())

    def show_times_in(self, time_zone: Callable[[], tzinfo]) -> None:
        """Every moment that is read from now on is in that time zone."""

        def read(text: str | bytes | None, cursor: Cursor) -> datetime | None:
            moment: datetime | None = PYDATETIMETZ(text, cursor)
            return moment and self.local(moment)

        self._time_zone = time_zone
        register_type(new_type(PYDATETIMETZ.values, "LOCAL_TIME", read), self.connection)

    def run(self, sql: str, /, **values: object) -> int:
        """Execute a statement, and return how many rows it touched."""
        with self.cursor() as cursor:
            cursor.execute(sql, values or None)
            return cursor.rowcount

    def run_alone(self, sql: str) -> None:
        """For VACUUM and its like, which cannot share a transaction even with our settings. Name the schema."""
        with self._turn, self.connection.cursor(cursor_factory=Cursor) as cursor:
            cursor.execute(sql)

    def rows(self, sql: str, /, **values: object) -> list[dict[str, Any]]:
        """For the store's own use: these do not leave it."""
        with self.cursor() as cursor:
            cursor.execute(sql, values or None)
            names = [column.name for column in cursor.description or ()]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def all[T](self, kind: type[T], sql: str, /, **values: object) -> list[T]:
        """Columns that the type has no field for are dropped."""
        return [parsed(kind, row) for row in self.rows(sql, **values)]

    def first[T](self, kind: type[T], sql: str, /, **values: object) -> T | None:
        return next(iter(self.all(kind, sql, **values)), None)

    def one[T](self, kind: type[T], sql: str, /, **values: object) -> T:
        [found] = self.all(kind, sql, **values)
        return found

    def value(self, sql: str, /, **values: object) -> Any:
        """Of the first row's first column, or None."""
        with self.cursor() as cursor:
            cursor.execute(sql, values or None)
            row = cursor.fetchone()
        return row[0] if row else None

    def exists(self, sql: str, /, **values: object) -> bool:
        return bool(self.value(f"select exists ({sql})", **values))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.connection:
            yield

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


def array(keys: Iterable[int]) -> str:
    """Many keys as one literal, which PostgreSQL reads many times faster than a list of values."""
    return "{" + ",".join(map(str, keys)) + "}"


def connection_string(options: Mapping[str, object]) -> str:
    """Of those that libpq knows."""
    parts = []
    for name, value in options.items():
        with suppress(psycopg2.ProgrammingError):
            if value is not None and name != "dsn":
                parts.append(make_dsn("", **{name: value}))
    return " ".join(parts)


@dataclass(frozen=True)
class Address:
    url: str
    start: Callable[[], None] | None = None  # for a server that can be started when it does not answer

    def _parts(self) -> dict[str, str]:
        try:
            return parse_dsn(re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", self.url))
        except psycopg2.ProgrammingError:  # its message would repeat the password
            raise BadInput("The database URL should look like postgresql://USER:PASSWORD@HOST:5432/DATABASE.") from None

    def printable(self) -> str:
        """The URL, rebuilt without its password."""
        rest = {key: value for key, value in self._parts().items() if "password" not in key}
        user, database = quote(rest.pop("user", ""), safe=""), quote(rest.pop("dbname", ""), safe="")
        place = ""
        if re.fullmatch(r"[\w.-]+", rest.get("host", "")):
            place = rest.pop("host") + (f":{rest.pop('port')}" if "port" in rest else "")
        query = f"?{urlencode(rest, safe='/', quote_via=quote)}" if rest else ""
        return f"postgresql://{user}{'@' if user else ''}{place}/{database}{query}"

    def reach(self) -> Connection:
        parts = self._parts()
        stray_at = "@" in parts.get("host", "") + parts.get("dbname", "")
        if stray_at or not parts.get("port", "0").replace(",", "").isdigit():
            raise BadInput("The database URL is malformed. In a password, write @ as %40 and / as %2F.")
        own_port = {"port": "5432"} if self.start else {}  # whatever PGPORT says
        defaults = {"connect_timeout": "10", "application_name": "threshold"}
        dsn = make_dsn(**defaults | parts | own_port | {"client_encoding": "utf8"})
        try:
            return psycopg2.connect(dsn)
        except psycopg2.OperationalError:
            if not self.start:
                raise
        self.start()
        return psycopg2.connect(dsn)


def _prepared(address: Address) -> Connection:
    """With the schema up to date."""
    connection = address.reach()
    if not schema.is_current(connection):
        schema.migrate(address.reach())
    connection.autocommit = True
    connection.cursor_factory = _OwnCursor
    return connection


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (psycopg2.OperationalError, psycopg2.InterfaceError) as error:
        raise Unavailable(f"PostgreSQL is not available: {' '.join(str(error).split())}") from None
    except psycopg2.Error as error:  # without the detail, which can hold learners' data
        raise ThresholdError(f"PostgreSQL refused a statement: {error.diag.message_primary}") from None


@contextmanager
def opened(address: Address) -> Iterator[Database]:
    with _explained(), closing(_prepared(address)) as connection:
        yield Database(connection)


class Pool:
    """Keeps connections open between the pages' requests."""

    def __init__(self, address: Callable[[], Address]) -> None:
        import sqlalchemy

        self._engine = sqlalchemy.create_engine(
            "postgresql+psycopg2://",
            creator=lambda: _prepared(address()),
            pool_pre_ping=True,  # the server may have restarted since
            pool_size=20,
            max_overflow=-1,
            use_native_hstore=False,
        )

    @contextmanager
    def opened(self) -> Iterator[Database]:
        with _explained(), closing(self._engine.raw_connection()) as lent:
            assert isinstance(lent.driver_connection, Connection)
            yield Database(lent.driver_connection)
