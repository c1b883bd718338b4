"""Requests that have been stored, so that one which comes again does nothing twice."""

from collections.abc import Iterable
from dataclasses import dataclass

from threshold_core.store.database import Database, array


@dataclass(frozen=True)
class Stored:
    content_key: str
    entry_ids: list[int]


def find(db: Database, by: str, request_key: str) -> Stored | None:
    """Call it inside the transaction that would store it. Another with the same key waits for that to end."""
    return db.first(
        Stored,
        """select pg_advisory_xact_lock(hashtext(%(by)s), hashtext(%(key)s));
        select * from requests where made_by = %(by)s and request_key = %(key)s""",
        by=by,
        key=request_key,
    )


def save(db: Database, by: str, request_key: str, stored: Stored, learner_keys: Iterable[int] = ()) -> None:
    db.run(
        """insert into requests values (%(by)s, %(key)s, %(content_key)s, %(learners)s, %(entry_ids)s)""",
        by=by,
        key=request_key,
        content_key=stored.content_key,
        learners=array(learner_keys),
        entry_ids=array(stored.entry_ids),
    )
