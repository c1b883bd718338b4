"""Sweeps: each is one model's scores for one night's holdout."""

from collections.abc import Sequence
from datetime import date

import pandas as pd

from threshold_core.domain import schemas
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import Profile, Sweep, SweepSummary
from threshold_core.store.database import Database, as_json, parsed
from threshold_core.store.frames import pack, unpack


def get(db: Database, sweep_id: int) -> Sweep:
    [row] = db.rows(
        """select s.*, n.as_of, n.population, n.held, n.question, coalesce(m.facts ->> 'scorer', 'model') as scorer
        from sweeps s join nights n using (night_id) join models m on m.model_id = s.model_id
        where s.sweep_id = %(it)s""",
        it=sweep_id,
    )
    return Sweep(parsed(SweepSummary, row), unpack(row["holdout"], schemas.HOLDOUT), parsed(Profile, row["profile"]))


def find(db: Database, night_id: int, model_id: int, days: Sequence[int]) -> int | None:
    found: int | None = db.value(
        "select sweep_id from sweeps where (night_id, model_id, days) = (%(night)s, %(model)s, %(days)s::integer[])",
        night=night_id,
        model=model_id,
        days=list(days),
    )
    return found


def save(db: Database, night_id: int, model_id: int, days: Sequence[int], holdout: pd.DataFrame, of: Profile) -> int:
    sweep_id: int = db.value(
        """insert into sweeps (night_id, model_id, days, holdout, profile)
        values (%(night)s, %(model)s, %(days)s, %(holdout)s, %(profile)s)
        on conflict (night_id, model_id, days) do update set days = excluded.days returning sweep_id""",
        night=night_id,
        model=model_id,
        days=list(days),
        holdout=pack(holdout, schemas.HOLDOUT),
        profile=as_json(of),
    )
    return sweep_id


def of_the_model_beside(db: Database, rules: SweepSummary) -> Sweep | None:
    query = """select max(sweep_id) from sweeps where (night_id, days) = (%(night)s, %(days)s::integer[])
        and model_id <> %(model)s"""
    sweep_id = db.value(query, night=rules.night_id, days=rules.days, model=rules.model_id)
    return get(db, sweep_id) if sweep_id else None


def on_show(db: Database, question: QuestionName, as_of: date | None = None) -> int | None:
    """The sweep last put before a person. That of a replay counts only if its date is asked for."""
    latest = "select sweep_id from nights_on_show where question = %(question)s"
    of_date = """select sweep_id from nights where (question, as_of) = (%(question)s, %(as_of)s)
        and shown_at is not null order by shown_at desc limit 1"""
    found: int | None = db.value(of_date if as_of else latest, question=question, as_of=as_of)
    return found


def has_todays_meaning(db: Database, sweep_id: int) -> bool:
    """And today's scorer."""
    return db.exists("select from sweeps join comparable_nights using (night_id) where sweep_id = %(it)s", it=sweep_id)


def remove_from_holdouts(db: Database, enrolment_keys: Sequence[int]) -> None:
    for sweep_id in db.value("select array(select sweep_id from sweeps)"):
        holdout = get(db, sweep_id).holdout
        theirs = holdout["enrolment_key"].isin(enrolment_keys)
        if theirs.any():
            rest = pack(holdout[~theirs], schemas.HOLDOUT)
            db.run("update sweeps set holdout = %(rest)s where sweep_id = %(it)s", rest=rest, it=sweep_id)
