"""Trained models."""

from datetime import date

from threshold_core.domain.model import Model, ModelFacts, Parameters
from threshold_core.store.database import Database, as_json, parsed


def get(db: Database, model_id: int) -> Model:
    [row] = db.rows("select * from models where model_id = %(it)s", it=model_id)
    return parsed(Model, row | {"parameters": {"encoding": row["encoding"], "weights": bytes(row["weights"])}})


def with_fingerprint(db: Database, fingerprint: str) -> int | None:
    found: int | None = db.value("select model_id from models where fingerprint = %(it)s", it=fingerprint)
    return found


def save(
    db: Database, parameters: Parameters, facts: ModelFacts, *, fingerprint: str, lineage: str, load_id: int
) -> int:
    model_id: int = db.value(
        """insert into models (fingerprint, lineage, load_id, facts, encoding, weights)
        values (%(fingerprint)s, %(lineage)s, %(load_id)s, %(facts)s, %(encoding)s, %(weights)s)
        on conflict (fingerprint) do update set fingerprint = excluded.fingerprint returning model_id""",
        fingerprint=fingerprint,
        lineage=lineage,
        load_id=load_id,
        facts=as_json(facts),
        encoding=as_json(parameters.encoding),
        weights=parameters.weights,
    )
    return model_id


def last_that_passed(db: Database, lineage: str, as_of: date) -> int | None:
    """Among nights up to `as_of`, so that a replay meets no model that learnt from later data."""
    found: int | None = db.value(
        """select s.model_id from nights n join sweeps s using (sweep_id) join models m on m.model_id = s.model_id
        where n.passed and n.as_of <= %(as_of)s and m.lineage = %(lineage)s
        order by n.as_of desc, n.night_id desc limit 1""",
        lineage=lineage,
        as_of=as_of,
    )
    return found


def has_passed(db: Database, model_id: int) -> bool:
    query = "select from nights n join sweeps s using (sweep_id) where n.passed and s.model_id = %(it)s"
    return db.exists(query, it=model_id)
