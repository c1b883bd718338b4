"""The stored data, block by block."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import pandas as pd

from threshold_core.form import Form
from threshold_core.store.database import Database, Row
from threshold_core.store.frames import pack, unpack
from threshold_core.tables import Block, Events, fingerprint, results_posted

ROSTER = ["enrolment_key", "learner_key", "lot", "outcome", "posted_on", "enrolled_on", "withdrawn_on"]


def _labelled(roster: pd.DataFrame, form: Form, starts_on: int | None) -> pd.DataFrame:
    """Labels are not stored here, so they follow the latest load. A course dropped before it began gives none."""
    labels = form.label(roster["outcome"])
    return roster.assign(at_risk=labels if starts_on is None else labels.mask(roster["withdrawn_on"] < starts_on))


def all_blocks(db: Database, runs: Sequence[int] | None = None) -> list[Block]:
    rows = db.rows(
        """select block_key, run_key, course, term, starts_on - date '1970-01-01' as starts_on,
            ends_on - date '1970-01-01' as ends_on, digest, roster, results_posted, active_on, last_export
        from blocks join course_runs using (run_key) where %(runs)s::bigint[] is null or run_key = any(%(runs)s)
        order by course collate "C", term collate "C", part""",
        runs=runs,
    )
    if not rows:
        return []
    form = Form(**db.value("select form from loads order by load_id desc limit 1"))
    return [Block(roster=_labelled(unpack(row.pop("roster")), form, row["starts_on"]), **row) for row in rows]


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


def dated_history(db: Database) -> list[Row]:
    return db.rows(
        """select course, term, date '1970-01-01' + active_on[1] as first_active_on,
            date '1970-01-01' + active_on[cardinality(active_on)] as last_active_on
        from blocks join course_runs using (run_key) where activity is not null"""
    )


@dataclass(frozen=True)
class PackedEvents:
    """A course run's events as they are stored."""

    tables: dict[str, bytes] = field(default_factory=dict)
    active_on: list[int] = field(default_factory=list)
    last_export: str | None = None


def packed_events(db: Database, run_key: int) -> PackedEvents:
    row = db.row(
        """select activity, assessments, submissions, active_on, last_export from blocks
        where run_key = %(it)s and activity is not null""",
        it=run_key,
    )
    if not row:
        return PackedEvents()
    active_on, last_export = row.pop("active_on"), row.pop("last_export")
    return PackedEvents({name: bytes(value) for name, value in row.items()}, active_on, last_export)


def note_results(db: Database) -> None:
    """Work out again which blocks have their results, after the labels have changed."""
    posted = [block.block_key for block in all_blocks(db) if results_posted(block.roster)]
    db.run(
        "update blocks set results_posted = not results_posted where results_posted <> (block_key = any(%(it)s))",
        it=posted,
    )


def save(
    db: Database, run_key: int, part: int, roster: pd.DataFrame, attributes: pd.DataFrame, events: PackedEvents
) -> int:
    """Write a block unless it is there already. One that has changed gets a new key."""
    values = {"attributes": pack(attributes), "activity": None, "assessments": None, "submissions": None}
    values |= events.tables | {"roster": pack(roster[ROSTER])}
    run = db.row("select course, term, starts_on, ends_on from course_runs where run_key = %(it)s", it=run_key)
    at = {"run_key": run_key, "part": part, "digest": fingerprint(run, *values.values())}
    db.run("delete from blocks where run_key = %(run_key)s and part = %(part)s and digest <> %(digest)s", **at)
    block_key = db.value("select block_key from blocks where run_key = %(run_key)s and part = %(part)s", **at)
    block_key = block_key or db.value(
        """insert into blocks (run_key, part, digest, results_posted, roster, attributes, activity, assessments,
            submissions, active_on)
        values (%(run_key)s, %(part)s, %(digest)s, %(posted)s, %(roster)s, %(attributes)s, %(activity)s,
            %(assessments)s, %(submissions)s, %(active_on)s) returning block_key""",
        posted=results_posted(roster),
        active_on=events.active_on,
        **at,
        **values,
    )
    db.run(
        """update blocks set last_export = %(export)s
        where block_key = %(key)s and last_export is distinct from %(export)s""",
        key=block_key,
        export=events.last_export,
    )
    return int(block_key)
