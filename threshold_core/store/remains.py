"""Removes what PostgreSQL keeps on disk of rows that have been deleted."""

import psycopg2

from threshold_core.store.database import Database

# Scores hold no more than a key, which leads to nobody once the learner is gone.
_TABLES = (
    "learners",
    "enrolments",
    "awards",
    "learner_terms",
    "flags",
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


def _rewrite(db: Database, tables: tuple[str, ...]) -> bool:
    """A rewrite keeps whatever an older transaction could still read, so it waits for those to end."""
    now = db.value("select pg_current_xact_id()::xid::text")
    for _ in range(10 * PATIENCE):
        if not db.rows(_OLDER_SNAPSHOTS, now=now):
            for table in tables:
                db.run(f"vacuum (full, analyze) {table}")
            return True
        db.run("select pg_sleep(0.1)")
    return False


def _discard_log(db: Database) -> None:
    """PostgreSQL keeps old segments of its write-ahead log to write over later. This deletes them all."""
    db.run("alter system set wal_recycle = off")
    db.run("select pg_reload_conf()")
    try:
        db.run("checkpoint")
        last = db.value("select max(name) from pg_ls_waldir() where name ~ '^[0-9A-F]{24}$'")
        while db.value("select pg_walfile_name(pg_current_wal_insert_lsn()) <= %(last)s", last=last):
            db.run("select pg_logical_emit_message(true, 'threshold', '')")  # an empty segment is not left
            db.run("select pg_switch_wal()")
        db.run("checkpoint")
    finally:
        db.run("alter system reset wal_recycle")
        db.run("select pg_reload_conf()")


def remove(db: Database, *, own_server: bool) -> bool:
    """Says whether it could. On somebody else's server, only Threshold's tables are rewritten."""
    db.run(f"set lock_timeout = '{PATIENCE}s'")
    try:
        done = _rewrite(db, _TABLES)
        if own_server:
            done = done and _rewrite(db, ("pg_statistic",))  # which holds samples of ids and names
            _discard_log(db)
    except psycopg2.errors.LockNotAvailable:
        return False
    finally:
        db.run("reset lock_timeout")
    return done
