"""The stored data, block by block."""

from functools import lru_cache

import pandas as pd

from threshold_core.store.database import Database
from threshold_core.store.frames import pack, unpack
from threshold_core.tables import Block, Events, fingerprint, results_posted


def all_blocks(db: Database) -> list[Block]:
    rows = db.rows(
        """select block_key, run_key, course, term, starts_on - date '1970-01-01' as starts_on,
            ends_on - date '1970-01-01' as ends_on, digest, roster
        from blocks join course_runs using (run_key) order by course collate "C", term collate "C", part"""
    )
    return [Block(roster=unpack(row.pop("roster")), **row) for row in rows]


@lru_cache(maxsize=1)
def of_load(db: Database, _load_id: int) -> list[Block]:
    """The blocks of the load that is current, read once for all the steps that one connection runs."""
    return all_blocks(db)


def attributes_of(db: Database, block_key: int) -> pd.DataFrame | None:
    value = db.value("select attributes from blocks where block_key = %(key)s", key=block_key)
    return None if value is None else unpack(value)


def events_of(db: Database, block_key: int | None) -> Events | None:
    row = db.row(
        "select activity, assessments, submissions from blocks where block_key = %(key)s and activity is not null",
        key=block_key,
    )
    return Events(**{name: unpack(value) for name, value in row.items()}) if row else None


def events_of_run(db: Database, run_key: int) -> Events | None:
    return events_of(db, db.value("select block_key from blocks where run_key = %(key)s", key=run_key))


def packed_events(db: Database, run_key: int) -> dict[str, bytes]:
    query = "select activity, assessments, submissions from blocks where run_key = %(it)s and activity is not null"
    return {name: bytes(value) for name, value in (db.row(query, it=run_key) or {}).items()}


def save(db: Database, run_key: int, part: int, roster: pd.DataFrame, packed: dict[str, bytes]) -> int:
    """Write a block unless it is there already. One that has changed gets a new key."""
    values = dict.fromkeys(("attributes", "activity", "assessments", "submissions")) | packed | {"roster": pack(roster)}
    run = db.row("select course, term, starts_on, ends_on from course_runs where run_key = %(it)s", it=run_key)
    at = {"run_key": run_key, "part": part, "digest": fingerprint(run, *values.values())}
    db.run("delete from blocks where run_key = %(run_key)s and part = %(part)s and digest <> %(digest)s", **at)
    return int(
        db.value("select block_key from blocks where run_key = %(run_key)s and part = %(part)s", **at)
        or db.value(
            """insert into blocks (run_key, part, digest, results_posted, roster, attributes, activity, assessments,
                submissions)
            values (%(run_key)s, %(part)s, %(digest)s, %(posted)s, %(roster)s, %(attributes)s, %(activity)s,
                %(assessments)s, %(submissions)s) returning block_key""",
            posted=results_posted(roster),
            **at,
            **values,
        )
    )
