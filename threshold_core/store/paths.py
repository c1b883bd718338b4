"""Each model's scores for the holdout through its finished terms, from which a term is forecast."""

from collections.abc import Sequence

from threshold_core.domain import schemas
from threshold_core.domain.errors import Superseded
from threshold_core.domain.night import Night
from threshold_core.domain.sweep import SweepSummary
from threshold_core.domain.term import ScorePaths
from threshold_core.store import loads
from threshold_core.store.database import Database
from threshold_core.store.frames import pack, unpack

_OF_A_NIGHT = """
from score_paths p join nights n on n.model_id = p.holdout_of
where night_id = %(night_id)s and p.model_id = %(model_id)s
"""


def _unpacked(enrolments: memoryview, scores: memoryview) -> ScorePaths:
    return ScorePaths(unpack(enrolments, schemas.PATH_ENROLMENTS), unpack(scores, schemas.PATH_SCORES))


def _store(db: Database, model_id: int, holdout_of: int | None, paths: ScorePaths) -> None:
    db.run(
        """insert into score_paths values (%(model_id)s, %(holdout_of)s, %(enrolments)s, %(scores)s)
        on conflict (model_id, holdout_of) do update set enrolments = excluded.enrolments, scores = excluded.scores""",
        model_id=model_id,
        holdout_of=holdout_of,
        enrolments=pack(paths.enrolments, schemas.PATH_ENROLMENTS),
        scores=pack(paths.scores, schemas.PATH_SCORES),
    )


def are_stored(db: Database, sweep: SweepSummary) -> bool:
    return db.exists(f"select {_OF_A_NIGHT}", night_id=sweep.night_id, model_id=sweep.model_id)


def get(db: Database, sweep: SweepSummary) -> ScorePaths | None:
    rows = db.rows(f"select enrolments, scores {_OF_A_NIGHT}", night_id=sweep.night_id, model_id=sweep.model_id)
    return _unpacked(**rows[0]) if rows else None


def save(db: Database, night: Night, model_id: int, paths: ScorePaths) -> None:
    """Not if they were made before an erasure, which counts as a load."""
    with db.transaction():
        db.run("select pg_advisory_xact_lock_shared(lock_key())")
        if loads.latest_id(db) != night.load_id:
            raise Superseded
        _store(db, model_id, night.model_id, paths)


def remove(db: Database, enrolment_keys: Sequence[int]) -> None:
    for key in db.rows("select model_id, holdout_of from score_paths"):
        query = (
            "select enrolments, scores from score_paths where (model_id, holdout_of) = (%(model_id)s, %(holdout_of)s)"
        )
        paths = _unpacked(**db.rows(query, **key)[0])
        if paths.enrolments["enrolment_key"].isin(enrolment_keys).any():
            rest = (frame[~frame["enrolment_key"].isin(enrolment_keys)] for frame in (paths.enrolments, paths.scores))
            _store(db, key["model_id"], key["holdout_of"], ScorePaths(*rest))
