"""Removes a learner from everything that is stored, and keeps them out of later loads."""

import hmac

import numpy as np
import pandas as pd

from threshold_core.store import blocks, learners, nights, notes
from threshold_core.store.database import Database, Row
from threshold_core.store.frames import pack, unpack
from threshold_core.tables import Bools, loosely

_DELETE = """
delete from opt_out_lifts where learner_key = %(learner)s;
delete from opt_outs where learner_key = %(learner)s;
delete from reviews where flag_id in (select flag_id from flags where learner_key = %(learner)s);
delete from flags where learner_key = %(learner)s;
delete from scores where sweep_id in (select sweep_id from sweeps) and enrolment_key = any(%(enrolments)s);
delete from enrolments where learner_key = %(learner)s;
delete from learners where learner_key = %(learner)s;
"""


def _hashes(db: Database, id_scope: str, learner_ids: list[str]) -> list[bytes]:
    salt = bytes(db.value("select salt from erasure_salt")) + id_scope.encode()
    return [hmac.digest(salt, learner_id.encode(), "sha256") for learner_id in learner_ids]


def was_erased(db: Database, learner_id: str) -> bool:
    id_scope = db.value("select id_scope from loads order by load_id desc limit 1") or ""
    return db.row("select from erasures where id_hash = %(it)s", it=_hashes(db, id_scope, [learner_id])[0]) is not None


def _known_by(people: pd.DataFrame, id_scope: str) -> "pd.Series[str]":
    """What still tells a learner when their id changes. A row number tells nothing, so there it is their details."""
    if not id_scope:
        return loosely(people["learner_id"])
    details = people.reindex(columns=["email", "name", "phone"]).astype("str")
    known_by = details["email"].fillna(details["name"] + " " + details["phone"].fillna("")).str.lower()
    return known_by.mask(known_by.duplicated(keep=False))  # what two learners share tells neither


def are_erased(db: Database, id_scope: str, people: pd.DataFrame) -> Bools:
    """An erased id stays so in another letter case or without its zeros, unless somebody else is stored under that."""
    erasures = db.rows("select id_hash, loose_hash from erasures")
    if not erasures:
        return np.zeros(len(people), bool)
    each = people.drop_duplicates("learner_id")
    ids = each["learner_id"].tolist()
    id_of = dict(zip(_hashes(db, id_scope, ids), ids, strict=True))
    erased = {id_of[found] for row in erasures if (found := bytes(row["id_hash"])) in id_of}
    loose = {bytes(row["loose_hash"] or row["id_hash"]) for row in erasures}
    known_by = _known_by(each, id_scope).fillna("").tolist()
    alike = [one for one, found in zip(ids, _hashes(db, "", known_by), strict=True) if found in loose]
    others = db.rows(
        "select learner_id from learners where id_scope = %(scope)s and learner_id = any(%(ids)s)",
        scope=id_scope,
        ids=alike,
    )
    erased |= set(alike) - {row["learner_id"] for row in others}
    return np.asarray(people["learner_id"].isin(erased).to_numpy())


def _rewrite_blocks(db: Database, runs: list[int], enrolments: list[int]) -> None:
    for block in blocks.all_blocks(db, runs):
        events, attributes = blocks.events_of(db, block.block_key), blocks.attributes_of(db, block.block_key)
        assert attributes is not None
        stays = ~block.roster["enrolment_key"].isin(enrolments)
        if not stays.any():
            db.run("delete from blocks where block_key = %(it)s", it=block.block_key)
        elif events or not stays.all():  # one who has left the roster still has events
            kept = {
                name: rows[~rows["enrolment_key"].isin(enrolments)] if "enrolment_key" in rows else rows
                for name, rows in (vars(events) if events else {}).items()
            }
            active_on = kept["activity"]["date"].unique().tolist() if events else []
            packed = blocks.PackedEvents({name: pack(rows) for name, rows in kept.items()}, active_on)
            part = db.value("select part from blocks where block_key = %(it)s", it=block.block_key)
            blocks.save(db, block.run_key, part, block.roster[stays], attributes.reindex(stays.index)[stays], packed)


def _rewrite_holdouts(db: Database, enrolments: list[int]) -> None:
    for sweep in db.rows("select sweep_id from sweeps"):
        holdout = unpack(db.value("select holdout from sweeps where sweep_id = %(sweep_id)s", **sweep))
        if (theirs := holdout["enrolment_key"].isin(enrolments)).any():
            db.run(
                "update sweeps set holdout = %(rows)s where sweep_id = %(sweep_id)s",
                rows=pack(holdout[~theirs]),
                **sweep,
            )


def erase(db: Database, learner: Row, *, by: str) -> None:
    """Call it inside one exclusive transaction."""
    for row in (learner, *learners.other_ids(db, learner["learner_key"])):
        _erase(db, row, by)
    nights.renew_load(db)


def _erase(db: Database, learner: Row, by: str) -> None:
    [id_hash] = _hashes(db, learner["id_scope"], [learner["learner_id"]])
    known_by = _known_by(pd.DataFrame([learner]), learner["id_scope"]).dropna().tolist()
    loose_hash = next(iter(_hashes(db, "", known_by)), None)
    db.run(
        """insert into erasures (id_hash, loose_hash, learner_key, erased_by)
        values (%(id_hash)s, %(loose_hash)s, %(learner_key)s, %(by)s)""",
        id_hash=id_hash,
        loose_hash=loose_hash,
        learner_key=learner["learner_key"],
        by=by,
    )
    theirs = db.rows("select enrolment_key, run_key from enrolments where learner_key = %(learner_key)s", **learner)
    enrolments = [row["enrolment_key"] for row in theirs]
    db.run(_DELETE, learner=learner["learner_key"], enrolments=enrolments)
    _rewrite_blocks(db, [row["run_key"] for row in theirs], enrolments)
    _rewrite_holdouts(db, enrolments)
    notes.blot(db, learner)
