"""Adds many rows to `learners` or `enrolments` by one COPY. Call it inside one exclusive transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
from psycopg2.errors import LockNotAvailable

from threshold_core.store.database import Database
from threshold_core.store.frames import copy_in

MANY_ROWS = 10_000

# The primary key stays, since other tables refer to it.
_CONSTRAINTS_AND_INDEXES = """
select format('alter table %%s drop constraint %%I', conrelid::regclass, conname) as remove,
    format('alter table %%s add constraint %%I %%s', conrelid::regclass, conname, pg_get_constraintdef(oid)) as restore
from pg_constraint where conrelid = %(table)s::regclass and contype in ('f', 'u')
union all
select format('drop index %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
from pg_index where indrelid = %(table)s::regclass and indexrelid not in (select conindid from pg_constraint)
"""
_IS_EMPTY_AND_OURS = """
select from pg_class where oid = %(table)s::regclass and pg_has_role(relowner, 'usage') and not exists (table {})
"""


def _shut_out_readers(db: Database) -> bool:
    """Says whether it could. It does not wait for one, which might be a backup, or be waiting for this load."""
    try:
        db.run("savepoint unlocked; lock table course_runs, learners, enrolments nowait")
    except LockNotAvailable:
        db.run("rollback to savepoint unlocked")
        return False
    return True


@contextmanager
def _checked_at_the_end(db: Database, table: str, rows: int) -> Iterator[None]:
    """PostgreSQL checks a constraint, and builds an index, many times faster for a whole table than row by row.

    Readers then wait until the transaction ends, so this is only for a table that has nothing to read yet.
    """
    is_worth_it = rows >= MANY_ROWS and db.exists(_IS_EMPTY_AND_OURS.format(table), table=table)
    statements = db.rows(_CONSTRAINTS_AND_INDEXES, table=table) if is_worth_it and _shut_out_readers(db) else []
    for each in statements:
        db.run(each["remove"])
    yield
    for each in statements:
        db.run(each["restore"])


def append(db: Database, table: str, key: str, rows: pd.DataFrame) -> pd.Series[int]:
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
