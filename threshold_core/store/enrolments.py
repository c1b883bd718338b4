"""Writes a load's enrolments: only the rows that are new, or that differ."""

import pandas as pd
import pyarrow as pa

from threshold_core.store import bulk
from threshold_core.store.database import Database, array
from threshold_core.store.frames import copy_in, copy_out

ANALYSED_AFTER = 0.01  # the share of rows that a load must change to make it worth taking their statistics again

_IDENTITY = ["learner_key", "run_key"]
_TEXTS = ("outcome", "reviewer")
_YES_OR_NO = ("on_roster", "at_risk", "has_left")
_DATES = ("posted_on", "withdrawn_on", "own_starts_on", "own_ends_on")


def _stored(db: Database, run_keys: pd.Series[int]) -> pd.DataFrame:
    """As a load has them: a date is a day number, and yes or no is 1 or 0."""
    numbers = {name: f"{name}::integer" for name in _YES_OR_NO}
    numbers |= {name: f"{name} - date '1970-01-01'" for name in _DATES}
    columns = ["enrolment_key", *_IDENTITY, *_TEXTS, *(f"{value} as {name}" for name, value in numbers.items())]
    query = f"select {', '.join(columns)} from enrolments where run_key = any(%(runs)s::bigint[])"
    rows = copy_out(db, query, *_TEXTS, runs=array(run_keys.unique()))
    return rows.astype(dict.fromkeys(["enrolment_key", *_IDENTITY], int) | dict.fromkeys(numbers, float))


def _in_sql_types(rows: pd.DataFrame) -> pd.DataFrame:
    days = {name: pa.array(rows[name].round()).cast(pa.int32()).cast(pa.date32()) for name in _DATES}
    dates = {name: pd.arrays.ArrowExtensionArray(cells) for name, cells in days.items()}
    return rows.astype(dict.fromkeys(_YES_OR_NO, "Int8")).assign(**dates)


def _update(db: Database, rows: pd.DataFrame) -> None:
    """`rows` have an `enrolment_key`, and the columns to set."""
    db.run(f"create temp table changed on commit drop as select {', '.join(rows.columns)} from enrolments limit 0")
    copy_in(db, "changed", _in_sql_types(rows))
    settings = ", ".join(f"{name} = changed.{name}" for name in rows.columns.drop("enrolment_key"))
    db.run("analyze changed (enrolment_key)")
    db.run(f"update enrolments e set {settings} from changed where e.enrolment_key = changed.enrolment_key")


def _posted_on(given: pd.DataFrame, was: pd.DataFrame) -> pd.Series[float]:
    """An outcome that is repeated or corrected keeps the date on which it was posted."""
    is_repeated = given["outcome"] == was["outcome"]
    is_corrected = given["at_risk"].notna() & was["at_risk"].notna()
    return was["posted_on"].where(is_repeated | is_corrected).fillna(given["posted_on"])


def save(db: Database, given: pd.DataFrame) -> pd.DataFrame:
    """They are the whole rosters of their course runs. Returns each one's `enrolment_key` and `posted_on`.

    A load that has no column `reviewer` leaves the stored ones.
    """
    stored = _stored(db, given["run_key"])
    was = given[_IDENTITY].merge(stored, how="left").set_axis(given.index)
    wanted = given.assign(on_roster=1, posted_on=_posted_on(given, was)).filter([*_TEXTS, *_YES_OR_NO, *_DATES])
    is_new = was["enrolment_key"].isna()

    gone = stored["enrolment_key"][stored["on_roster"].eq(1) & ~stored["enrolment_key"].isin(was["enrolment_key"])]
    db.run("update enrolments set on_roster = false where enrolment_key = any(%(it)s::bigint[])", it=array(gone))

    before, after = was.loc[~is_new, wanted.columns], wanted[~is_new]
    known_keys = was["enrolment_key"][~is_new].astype(int)
    differs = ((before != after) & (before.notna() | after.notna())).any(axis=1)
    if differs.any():
        _update(db, after.assign(enrolment_key=known_keys)[differs])

    # Keys follow the order of the partitions, so that scores are appended to their index.
    new = given.loc[is_new, [*_IDENTITY, "learner_hash"]].sort_values(["run_key", "learner_hash"])
    new_keys = bulk.append(db, "enrolments", "enrolment_key", _in_sql_types(new[_IDENTITY].join(wanted)))
    if len(new) + len(gone) + differs.sum() > ANALYSED_AFTER * len(stored):
        db.run("analyze enrolments")
    return wanted[["posted_on"]].assign(enrolment_key=pd.concat([known_keys, new_keys]))
