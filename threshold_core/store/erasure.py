"""Removes a learner from everything that is stored, and keeps them out of later loads."""

import hmac
import re

import numpy as np
import pandas as pd

from threshold_core.store import blocks, nights
from threshold_core.store.database import Database, Row
from threshold_core.store.frames import pack, unpack
from threshold_core.tables import Bools

DISTINCTIVE = 5  # characters of an id

_DELETE = """
delete from reviews where flag_id in (select flag_id from flags where learner_key = %(learner)s);
delete from flags where learner_key = %(learner)s;
delete from scores where sweep_id in (select sweep_id from sweeps) and enrolment_key = any(%(enrolments)s);
delete from enrolments where learner_key = %(learner)s;
delete from learners where learner_key = %(learner)s;
"""


def _hashes(db: Database, id_scope: str, learner_ids: list[str]) -> list[bytes]:
    salt = bytes(db.value("select salt from erasure_salt")) + id_scope.encode()
    return [hmac.digest(salt, learner_id.encode(), "sha256") for learner_id in learner_ids]


def are_erased(db: Database, id_scope: str, learner_ids: "pd.Series[str]") -> Bools:
    erased = {bytes(row["id_hash"]) for row in db.rows("select id_hash from erasures")}
    if not erased:
        return np.zeros(len(learner_ids), bool)
    return np.array([found in erased for found in _hashes(db, id_scope, learner_ids.tolist())])


def _rewrite_blocks(db: Database, runs: list[int], enrolments: list[int]) -> None:
    for stored in db.rows(
        "select block_key, run_key, part, roster, attributes from blocks where run_key = any(%(runs)s)", runs=runs
    ):
        roster, events = unpack(stored["roster"]), blocks.events_of(db, stored["block_key"])
        stays = ~roster["enrolment_key"].isin(enrolments)
        if not stays.any():
            db.run("delete from blocks where block_key = %(block_key)s", **stored)
        elif events or not stays.all():  # one who has left the roster still has events
            attributes = unpack(stored["attributes"]).reindex(roster.index)
            packed = {"attributes": pack(attributes[stays])}
            for name, rows in (vars(events) if events else {}).items():
                packed[name] = pack(rows[~rows["enrolment_key"].isin(enrolments)] if "enrolment_key" in rows else rows)
            blocks.save(db, stored["run_key"], stored["part"], roster[stays], packed)


def _rewrite_holdouts(db: Database, enrolments: list[int]) -> None:
    for sweep in db.rows("select sweep_id from sweeps"):
        holdout = unpack(db.value("select holdout from sweeps where sweep_id = %(sweep_id)s", **sweep))
        if (theirs := holdout["enrolment_key"].isin(enrolments)).any():
            db.run(
                "update sweeps set holdout = %(rows)s where sweep_id = %(sweep_id)s",
                rows=pack(holdout[~theirs]),
                **sweep,
            )


def _blot_notes(db: Database, learner: Row) -> None:
    words = [re.escape(learner[key]) for key in ("email", "name", "phone") if learner[key]]
    if len(learner["learner_id"]) >= DISTINCTIVE:
        words.append(re.escape(learner["learner_id"]))
    else:  # 14 is far more often a date or a mark than a learner
        words.append(r"(id|learner|student|user|no)[ .:#]*" + re.escape(learner["learner_id"]))
    db.run(
        "update reviews set note = regexp_replace(note, %(pattern)s, '[erased]', 'gi') where note ~* %(pattern)s",
        pattern=rf"(?<!\w)({'|'.join(words)})(?!\w)",
    )


def erase(db: Database, learner: Row, *, by: str) -> None:
    """Call it inside one exclusive transaction."""
    db.run(
        "insert into erasures (id_hash, learner_key, erased_by) values (%(id_hash)s, %(learner_key)s, %(by)s)",
        id_hash=_hashes(db, learner["id_scope"], [learner["learner_id"]])[0],
        learner_key=learner["learner_key"],
        by=by,
    )
    theirs = db.rows("select enrolment_key, run_key from enrolments where learner_key = %(learner_key)s", **learner)
    enrolments = [row["enrolment_key"] for row in theirs]
    db.run(_DELETE, learner=learner["learner_key"], enrolments=enrolments)
    _rewrite_blocks(db, [row["run_key"] for row in theirs], enrolments)
    _rewrite_holdouts(db, enrolments)
    _blot_notes(db, learner)
    nights.renew_load(db)
