"""One row of large values into or out of PostgreSQL, by a binary COPY. As text they take several times as long."""

import io
import struct
from collections.abc import Mapping

from threshold_core.store.database import Database

_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
_COLUMNS, _LENGTH = struct.Struct("!h"), struct.Struct("!i")
_NOTHING = -1  # as a length it is a null, and as a number of columns the end


def insert(db: Database, table: str, row: Mapping[str, bytes]) -> None:
    """The columns are of the type bytea, or text in UTF-8."""
    cells = [part for value in row.values() for part in (_LENGTH.pack(len(value)), value)]
    stream = io.BytesIO(b"".join([_HEADER, _COLUMNS.pack(len(row)), *cells, _COLUMNS.pack(_NOTHING)]))
    with db.cursor() as cursor:
        cursor.copy_expert(f"copy {table} ({', '.join(row)}) from stdin (format binary)", stream, size=1 << 20)


def first_row(db: Database, query: str, /, **values: object) -> list[bytes]:
    """Of a query for bytea columns. A null is empty, and so is the list if there is no row."""
    stream = io.BytesIO()
    with db.cursor() as cursor:
        cursor.copy_expert(b"copy (%b) to stdout (format binary)" % cursor.mogrify(query, values), stream)
    stream.seek(len(_HEADER))
    [columns] = _COLUMNS.unpack(stream.read(_COLUMNS.size))
    row = []
    for _ in range(columns):
        [length] = _LENGTH.unpack(stream.read(_LENGTH.size))
        row.append(b"" if length == _NOTHING else stream.read(length))
    return row
