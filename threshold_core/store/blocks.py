"""Reads the stored data."""

import pandas as pd

from threshold_core.store.database import Database
from threshold_core.store.frames import unpack
from threshold_core.tables import Block, Events


def all_blocks(db: Database) -> list[Block]:
    rows = db.rows(
        """select block_key, course, term, starts_on - date '1970-01-01' as starts_on,
            ends_on - date '1970-01-01' as ends_on, digest, roster
        from blocks join course_runs using (run_key) order by course collate "C", term collate "C", part"""
    )
    return [Block(roster=unpack(row.pop("roster")), **row) for row in rows]


def attributes_of(db: Database, block_key: int) -> pd.DataFrame:
    return unpack(db.value("select attributes from blocks where block_key = %(key)s", key=block_key))


def events_of(db: Database, block_key: int | None) -> Events | None:
    row = db.row(
        "select activity, assessments, submissions from blocks where block_key = %(key)s and activity is not null",
        key=block_key,
    )
    return Events(**{name: unpack(value) for name, value in row.items()}) if row else None


def events_of_run(db: Database, run_key: int) -> Events | None:
    return events_of(db, db.value("select block_key from blocks where run_key = %(key)s", key=run_key))
