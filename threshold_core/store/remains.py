"""Removes what PostgreSQL keeps on disk of rows that have been deleted."""

import time
from collections.abc import Callable
from functools import partial

from threshold_core.store.database import Database

# Scores hold no more than a key, which leads to nobody once the learner is gone.
_TABLES = (
    "learners",
    "enrolments",
    "awards",
    "learner_terms",
    "flags",
    "draws",
    "reviews",
    "referrals",
    "assigned_enrolments",
    "requests",
    "opt_outs",
    "opt_out_lifts",
    "partitions",
    "sweeps",
    "score_paths",
    "tonights_examples",
)
PATIENCE = 20  # seconds

_OLDER_SNAPSHOTS = """
select from pg_stat_activity
where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend'
    and age(backend_xmin) > age(%(now)s::xid)
"""


def _within_patience(succeeds: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + PATIENCE
    while not succeeds():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _rewrite_unless_in_use(db: Database, table: str) -> bool:
    """VACUUM cannot be given a time limit behind a pooler, so it is told not to wait."""
    file = partial(db.value, "select pg_relation_filenode(%(it)s)", it=table)
    before = file()
    db.run_alone(f"vacuum (full, analyze, skip_locked) {table}")
    return bool(file() != before)


def _rewrite(db: Database, tables: list[str]) -> bool:
    """A rewrite keeps whatever an older transaction could still read, so it waits for those to end."""
    now = db.value("select pg_current_xact_id()::xid::text")
    if not _within_patience(lambda: not db.rows(_OLDER_SNAPSHOTS, now=now)):
        return False
    return all(_within_patience(partial(_rewrite_unless_in_use, db, table)) for table in tables)


def _discard_log(db: Database) -> None:
    """PostgreSQL keeps old segments of its write-ahead log to write over later. This deletes them all."""
    db.run_alone("alter system set wal_recycle = off")
    db.run("select pg_reload_conf()")
    try:
        db.run("checkpoint")
        last = db.value("select max(name) from pg_ls_waldir() where name ~ '^[0-9A-F]{24}$'")
        while db.value("select pg_walfile_name(pg_current_wal_insert_lsn()) <= %(last)s", last=last):
            db.run("select pg_logical_emit_message(true, 'threshold', '')")  # an empty segment is not left
            db.run("select pg_switch_wal()")
        db.run("checkpoint")
    finally:
        db.run_alone("alter system reset wal_recycle")
        db.run("select pg_reload_conf()")


def remove(db: Database, *, own_server: bool) -> bool:
    """Says whether it could. On somebody else's server, only Threshold's tables are rewritten."""
    done = _rewrite(db, [f"threshold.{table}" for table in _TABLES])
    if own_server:
        done = done and _rewrite(db, ["pg_catalog.pg_statistic"])  # which holds samples of ids and names
        _discard_log(db)
    return done
