"""Removes a learner from everything that is stored, and keeps them out of later loads."""

import numpy as np
import pandas as pd

from threshold_core.casework.erasures import Erasures
from threshold_core.casework.notes import blotted, search_terms
from threshold_core.domain.arrays import Bools
from threshold_core.domain.college import College, Partition
from threshold_core.domain.flag import Learner
from threshold_core.store import learners, loads, partitions, paths, people, sweeps
from threshold_core.store.database import Database
from threshold_core.store.frames import pack

_DELETE = """
delete from opt_out_lifts where learner_key = %(learner)s;
delete from opt_outs where learner_key = %(learner)s;
delete from reviews where learner_key = %(learner)s;
delete from referrals where learner_key = %(learner)s;
delete from requests where %(learner)s = any(learner_keys);
delete from flags where learner_key = %(learner)s;
delete from draws where learner_key = %(learner)s;
delete from scores where sweep_id in (select sweep_id from sweeps) and enrolment_key = any(%(enrolments)s);
delete from tonights_examples;
delete from awards where learner_key = %(learner)s;
delete from learner_terms where learner_key = %(learner)s;
delete from enrolments where learner_key = %(learner)s;
delete from learners where learner_key = %(learner)s;
"""

_NOTES = {"reviews": "review_id", "referrals": "referral_id", "opt_outs": "opt_out_id", "opt_out_lifts": "lift_id"}


def _erasures(db: Database) -> Erasures:
    rows = db.rows("select id_hash, mark_hashes from erasures")
    marks = {bytes(mark) for row in rows for mark in row["mark_hashes"]}
    return Erasures(bytes(db.value("select salt from erasure_salt")), {bytes(row["id_hash"]) for row in rows}, marks)


def was_erased(db: Database, learner_id: str) -> bool:
    id_scope = db.value("select id_scope from loads order by load_id desc limit 1") or ""
    return _erasures(db).has_id(id_scope, learner_id)


def are_erased(db: Database, id_scope: str, people: pd.DataFrame) -> Bools:
    """An erased learner stays so under another id, unless somebody else is stored under that."""
    erasures = _erasures(db)
    if not erasures.id_hashes:
        return np.zeros(len(people), bool)
    each = people.drop_duplicates("learner_id")
    erased = {learner_id for learner_id in each["learner_id"].tolist() if erasures.has_id(id_scope, learner_id)}
    alike = erasures.alike(each, id_scope)
    others = db.value(
        "select array(select learner_id from learners where id_scope = %(scope)s and learner_id = any(%(ids)s))",
        scope=id_scope,
        ids=list(alike),
    )
    return np.asarray(people["learner_id"].isin(erased | alike - set(others)).to_numpy())


def _without(db: Database, college: College, partition: Partition, gone: list[int]) -> int | None:
    """The key of the partition as it is without some enrolments, if anybody is left in it."""
    roster = college.enrolments[college.enrolments["partition_key"] == partition.partition_key]
    stays = roster[~roster["enrolment_key"].isin(gone)]
    if stays.empty:
        return None
    if len(stays) == len(roster) and not college.dated:  # in dated tables, one who has left the roster has events
        return partition.partition_key
    [attributes] = college.attributes_of(stays)
    runs = college.runs.loc[stays["run_key"].unique()]
    if not college.dated:
        return partitions.save(db, partitions.packed(runs, stays, attributes, {}, [], None))
    # A run that has nobody left goes whole, so that no events stay where a later erasure would not look.
    others = people.ever_enrolled(db, runs.index)
    events = college.archive.events(partition.partition_key).of(others[~others.isin(gone)], stays["run_key"])
    tables = {name: pack(getattr(events, name), schema) for name, schema in partitions.EVENT_SCHEMAS.items()}
    active_on = events.activity["date"].unique().tolist()
    return partitions.save(db, partitions.packed(runs, stays, attributes, tables, active_on, None))


def _rewrite_partitions(db: Database, runs: list[int], gone: list[int]) -> None:
    load = loads.latest(db)
    assert load
    college = partitions.college(db, load.form)
    theirs = db.value("select array(select partition_key from partitions where run_keys && %(it)s::bigint[])", it=runs)
    keys = [
        _without(db, college, partition, gone) if partition.partition_key in theirs else partition.partition_key
        for partition in college.partitions
    ]
    partitions.keep_in_order(db, [key for key in keys if key])
    partitions.note_results(db, college.enrolments[~college.enrolments["enrolment_key"].isin(gone)])


def _blot_notes(db: Database, learner: Learner) -> None:
    for table, key in _NOTES.items():
        for row in db.rows(
            f"""select {key} as key, note, name from {table} join learners using (learner_key)
            where exists (select from unnest(%(terms)s) term where strpos(lower(note), lower(term)) > 0)
                or octet_length(note) > length(note)  -- lower() may not know the letter""",
            terms=search_terms(learner),
        ):
            note = blotted(row["note"], learner, about=row["name"])
            if note != row["note"]:
                db.run(f"update {table} set note = %(note)s where {key} = %(key)s", note=note, key=row["key"])


def _erase(db: Database, learner: Learner, by: str) -> None:
    erasures = _erasures(db)
    db.run(
        """insert into erasures (id_hash, mark_hashes, learner_key, erased_by)
        values (%(id_hash)s, %(marks)s::bytea[], %(learner_key)s, %(by)s)""",
        id_hash=erasures.hash_of_id(learner.id_scope, learner.learner_id),
        marks=erasures.hashes_of_marks(learner),
        learner_key=learner.learner_key,
        by=by,
    )
    theirs = db.rows("select enrolment_key, run_key from enrolments where learner_key = %(it)s", it=learner.learner_key)
    enrolments = [row["enrolment_key"] for row in theirs]
    db.run(_DELETE, learner=learner.learner_key, enrolments=enrolments)
    _rewrite_partitions(db, [row["run_key"] for row in theirs], enrolments)
    sweeps.remove_from_holdouts(db, enrolments)
    paths.remove(db, enrolments)
    _blot_notes(db, learner)


def erase(db: Database, learner: Learner, *, by: str) -> None:
    """Call it inside one exclusive transaction."""
    for each in (learner, *learners.under_other_ids(db, learner.learner_key)):
        _erase(db, each, by)
    loads.renew(db)
