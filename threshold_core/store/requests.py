"""Requests that have been stored, so that one which comes again does nothing twice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from threshold_core.store.database import Database, array


@dataclass(frozen=True)
class Stored:
    content_key: str
    entry_ids: list[int]


def find(db: Database, by: str, request_keys: Sequence[str]) -> Stored | None:
    """The last of these that is stored. The maker's other requests then wait until this transaction ends."""
    return db.first(
        Stored,
        """select pg_advisory_xact_lock(hashtext('threshold requests'), hashtext(lower(%(by)s)));
        select r.* from unnest(%(keys)s::text[]) with ordinality wanted (request_key, place)
        join requests r using (request_key) where made_by = lower(%(by)s) order by place desc limit 1""",
        by=by,
        keys=list(request_keys),
    )


def save(db: Database, by: str, request_key: str, stored: Stored, learner_keys: Iterable[int] = ()) -> None:
    db.run(
        """insert into requests values (lower(%(by)s), %(key)s, %(content_key)s, %(learners)s, %(entry_ids)s)""",
        by=by,
        key=request_key,
        content_key=stored.content_key,
        learners=array(learner_keys),
        entry_ids=array(stored.entry_ids),
    )
