"""Adds many rows to `learners` or `enrolments` by one COPY. Call it inside one exclusive transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from psycopg2.errors import LockNotAvailable

from threshold_core.store.database import Database
from threshold_core.store.frames import copy_in

MANY_ROWS = 10_000

_CONSTRAINTS = """
select quote_ident(conname) as name, pg_get_constraintdef(k.oid) as definition
from pg_constraint k join pg_class t on t.oid = conrelid
where conrelid = %(table)s::regclass and contype in ('f', 'u') and pg_has_role(relowner, 'usage') order by k.oid
"""


def _shut_out_readers(db: Database) -> bool:
    """Says whether it could. It does not wait for one, which might be a backup, or be waiting for this load."""
    try:
        db.run("savepoint open; lock table course_runs, learners, enrolments nowait")
    except LockNotAvailable:
        db.run("rollback to savepoint open")
        return False
    return True


@contextmanager
def _checked_at_the_end(db: Database, table: str, rows: int) -> Iterator[None]:
    """PostgreSQL checks a constraint many times faster for a whole table than row by row.

    Readers then wait until the transaction ends, so this is only for a table that has nothing to read yet.
    """
    is_worth_it = rows >= MANY_ROWS and not db.exists(f"select from {table}") and _shut_out_readers(db)
    constraints = db.rows(_CONSTRAINTS, table=table) if is_worth_it else []
    for each in constraints:
        db.run(f"alter table {table} drop constraint {each['name']}")
    yield
    for each in constraints:
        db.run(f"alter table {table} add constraint {each['name']} {each['definition']}")


def append(db: Database, table: str, key: str, rows: pd.DataFrame) -> "pd.Series[int]":
    """Returns the rows' keys, which rise in their order."""
    if rows.empty:
        return pd.Series(index=rows.index, dtype=int)
    last = db.value(
        "select setval(keys, nextval(keys) + %(rows)s - 1) from pg_get_serial_sequence(%(table)s, %(key)s) keys",
        rows=len(rows),
        table=table,
        key=key,
    )
    keys = pd.Series(np.arange(last + 1 - len(rows), last + 1), rows.index, dtype=int)
    with _checked_at_the_end(db, table, len(rows)):
        copy_in(db, table, rows.assign(**{key: keys}))
    return keys
