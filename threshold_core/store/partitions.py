"""The stored data, partition by partition. Each of a partition's tables is one Parquet value."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date
from hashlib import sha256
from math import inf
from threading import Lock

import pandas as pd
from cachetools import LRUCache

from threshold_core.domain import schemas
from threshold_core.domain.college import College, Partition, with_runs, with_subjects
from threshold_core.domain.dataset import says_left
from threshold_core.domain.errors import Superseded
from threshold_core.domain.events import Events
from threshold_core.domain.form import Form
from threshold_core.domain.identity import fingerprint
from threshold_core.questions.course import runs_with_results
from threshold_core.store import awards, blobs, people
from threshold_core.store.database import Database, array, parsed
from threshold_core.store.frames import pack, rows_in, unpack, unpack_until

EVENT_SCHEMAS = {
    "activity": schemas.ACTIVITY,
    "assessments": schemas.ASSESSMENTS,
    "submissions": schemas.SUBMISSIONS,
    "attendance": schemas.ATTENDANCE,
}
KEPT_OPEN = 10_000_000  # rows of events, which several steps of a night read. They take about 300 MB


def _tables(db: Database, partition_key: int, names: Collection[str]) -> dict[str, bytes]:
    query = f"select {', '.join(names)} from partitions where partition_key = %(it)s"
    row = blobs.first_row(db, query, it=partition_key)
    if not row:  # a stored partition never changes, but a load may remove it
        raise Superseded
    return dict(zip(names, row, strict=True))


def packed_events(db: Database, partition_key: int) -> dict[str, bytes]:
    return _tables(db, partition_key, EVENT_SCHEMAS)


def events_in(packed: dict[str, bytes]) -> Events:
    """A table that is not among them has no rows."""
    blank = {name: schemas.blank(schema) for name, schema in EVENT_SCHEMAS.items() if name not in packed}
    return Events(**blank, **{name: unpack(value, EVENT_SCHEMAS[name]) for name, value in packed.items()})


def attributes_of(db: Database, partition_key: int) -> pd.DataFrame:
    return unpack(_tables(db, partition_key, ["attributes"])["attributes"])


def last_active_on(db: Database) -> date | None:
    found: date | None = db.value("select date '1970-01-01' + max(day) from partitions, unnest(active_on) day")
    return found


def _size(opened: tuple[float, Events]) -> int:
    """The last partition that was read stays open, however large it is."""
    return min(KEPT_OPEN, sum(map(len, vars(opened[1]).values())))


class _Archive:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._open: LRUCache[int, tuple[float, Events]] = LRUCache(KEPT_OPEN, _size)  # each with its `until`
        self._lock = Lock()

    def _read(self, partition_key: int, until: float) -> Events:
        if until == inf:
            return events_in(packed_events(self._db, partition_key))
        events = events_in(_tables(self._db, partition_key, [name for name in EVENT_SCHEMAS if name != "activity"]))
        if until == -inf:
            return events
        activity = _tables(self._db, partition_key, ["activity"])["activity"]
        return replace(events, activity=unpack_until(activity, schemas.ACTIVITY, until))

    def events(self, partition_key: int, until: float = inf) -> Events:
        with self._lock:
            found = self._open.get(partition_key)
        if found and found[0] >= until:
            return found[1]
        events = self._read(partition_key, until)
        with self._lock:
            self._open[partition_key] = until, events
        return events

    def all_but_activity(self, partition_key: int) -> Events:
        return replace(self.events(partition_key, -inf), activity=schemas.blank(schemas.ACTIVITY))

    def attributes(self, partition_key: int) -> pd.DataFrame:
        return attributes_of(self._db, partition_key)

    def details(self, enrolment_keys: Iterable[int]) -> pd.DataFrame:
        return people.details(self._db, enrolment_keys)

    def recently_scored(self, enrolment_keys: Iterable[int]) -> pd.Series[int]:
        return people.recently_scored(self._db, enrolment_keys)


def college(db: Database, form: Form) -> College:
    """Labels are not stored here, so they follow the form of the latest load."""
    rows = db.rows(
        """select partition_key, term, digest, active_on, last_export, tables, runs, roster from partitions
        order by term collate "C", part"""
    )
    each_runs = [unpack(row["runs"], schemas.RUNS) for row in rows] or [schemas.blank(schemas.RUNS)]
    runs = with_subjects(pd.concat(each_runs).drop_duplicates("run_key").set_index("run_key"))
    rosters = [unpack(row["roster"], schemas.ROSTER).assign(partition_key=row["partition_key"]) for row in rows]
    enrolments = pd.concat(rosters or [schemas.blank(schemas.ROSTER).assign(partition_key=0)])
    enrolments = with_runs(enrolments.reset_index(names="place"), runs, on="run_key")
    enrolments["at_risk"] = form.label(enrolments["outcome"])
    enrolments["is_result"] = enrolments["at_risk"].notna()
    if not form.is_classed:
        enrolments["is_result"] |= says_left(enrolments["outcome"]) & ~enrolments["outcome"].isin(form.unknown)
    return College([parsed(Partition, row) for row in rows], runs, enrolments, _Archive(db), awards.every(db))


@dataclass(frozen=True)
class Packed:
    """A partition that is ready to be written."""

    term: str
    run_keys: list[int]
    tables: dict[str, bytes]
    active_on: list[int]
    last_export: str | None
    rest_from: int | None = None  # the key of a stored partition, whose events stand where `tables` has none


def packed(
    runs: pd.DataFrame,
    roster: pd.DataFrame,
    attributes: pd.DataFrame,
    events: dict[str, bytes],
    active_on: list[int],
    last_export: str | None,
) -> Packed:
    """`runs` is indexed by key. One table has no events."""
    tables = {
        "runs": pack(runs.reset_index(), schemas.RUNS),
        "roster": pack(roster, schemas.ROSTER),
        "attributes": pack(attributes),
    }
    return Packed(runs["term"].iloc[0], runs.index.tolist(), tables | events, active_on, last_export)


def _holds(db: Database, partition_key: int, tables: dict[str, bytes]) -> bool:
    same = " and ".join(f"sha256({name}) = %({name})s" for name in tables)
    hashes = {name: sha256(value).digest() for name, value in tables.items()}
    return db.exists(f"select from partitions where partition_key = %(it)s and {same}", it=partition_key, **hashes)


def _written(db: Database, partition: Packed) -> int:
    digest = fingerprint(*(partition.tables[name] for name in sorted(partition.tables)))
    if key := db.value("select partition_key from partitions where digest = %(it)s", it=digest):
        return int(key)
    blobs.insert(db, "partitions", {"term": partition.term.encode(), "digest": digest.encode(), **partition.tables})
    key = db.value(
        """update partitions set run_keys = %(run_keys)s, active_on = %(active_on)s, tables = %(with_rows)s
        where digest = %(digest)s returning partition_key""",
        run_keys=array(partition.run_keys),
        active_on=partition.active_on,
        with_rows=[name for name in EVENT_SCHEMAS if name in partition.tables and rows_in(partition.tables[name])],
        digest=digest,
    )
    return int(key)


def _written_over(db: Database, partition: Packed, stored_key: int) -> int:
    """The tables of events that it lacks are those of the stored one."""
    lacking = [name for name in EVENT_SCHEMAS if name not in partition.tables]
    if not lacking:
        return _written(db, partition)
    if _holds(db, stored_key, partition.tables):
        return stored_key
    return _written(db, replace(partition, tables=partition.tables | _tables(db, stored_key, lacking)))


def save(db: Database, partition: Packed) -> int:
    """Write it unless it is there already, and return its key. `keep_in_order` then gives it its place."""
    key = _written_over(db, partition, partition.rest_from) if partition.rest_from else _written(db, partition)
    db.run(
        """update partitions set last_export = %(export)s
        where partition_key = %(key)s and last_export is distinct from %(export)s""",
        key=key,
        export=partition.last_export,
    )
    return key


def keep_in_order(db: Database, partition_keys: list[int]) -> None:
    """Any other partition is removed."""
    db.run(
        """delete from partitions where partition_key <> all(%(keys)s::bigint[]);
        update partitions set part = array_position(%(keys)s::bigint[], partition_key)
        where part <> array_position(%(keys)s::bigint[], partition_key);
        update enrolments set on_roster = false where on_roster and run_key not in (select run_key from stored_runs)""",
        keys=partition_keys,
    )


def note_results(db: Database, enrolments: pd.DataFrame) -> None:
    """For `status`, which reads no partition."""
    db.run(
        """update course_runs set results_posted = not results_posted
        where results_posted <> (run_key in (select unnest(%(it)s::bigint[])))""",
        it=array(runs_with_results(enrolments)),
    )
