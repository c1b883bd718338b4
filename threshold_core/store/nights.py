"""Loads, nights, models, sweeps and scores."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import pandas as pd
from psycopg2.extras import Json

from threshold_core.store.database import Database, Row
from threshold_core.store.frames import copy_in, copy_out, pack, unpack
from threshold_core.tables import Floats


def latest_load(db: Database) -> Row | None:
    """With its `era`: the last load that started afresh."""
    return db.row(
        """select *, (select coalesce(max(load_id), 0) from loads where afresh) as era
        from loads order by load_id desc limit 1"""
    )


def start_night(db: Database, fingerprint: str, as_of: date, load_id: int, settings: dict[str, Any]) -> int:
    find = "select night_id from nights where fingerprint = %(fingerprint)s"
    if not db.value(find, fingerprint=fingerprint):
        db.run(
            """insert into nights (fingerprint, as_of, load_id, settings)
            values (%(fingerprint)s, %(as_of)s, %(load_id)s, %(settings)s) on conflict (fingerprint) do nothing""",
            fingerprint=fingerprint,
            as_of=as_of,
            load_id=load_id,
            settings=Json(settings),
        )
    return int(db.value(find, fingerprint=fingerprint))


def night(db: Database, night_id: int) -> Row:
    [row] = db.rows(
        "select *, load_id = (select max(load_id) from loads) as is_current from nights where night_id = %(night_id)s",
        night_id=night_id,
    )
    return row


def rosters_since(db: Database, as_of: date, era: int) -> list[Row]:
    """For each course run under way and each of its last seven nights, latest first: what became of those scored."""
    return db.rows(
        """select r.run_key, r.course, r.term, b.sweep_id, count(*) as scored,
            count(*) filter (where not e.on_roster) as lost,
            count(*) filter (where e.on_roster and (
                e.withdrawn_on < %(as_of)s
                or e.at_risk is not null and (r.ends_on is null or e.posted_on <= %(as_of)s)
            )) as finished
        from scored_runs b join course_runs r using (run_key) join sweeps w using (sweep_id)
        join nights n using (night_id) join enrolments e using (run_key)
        join scores s on s.sweep_id = b.sweep_id and s.enrolment_key = e.enrolment_key
        where n.load_id >= %(era)s and b.as_of <= %(as_of)s and (r.ends_on is null or r.ends_on >= %(as_of)s)
            and r.run_key in (
                select run_key from blocks intersect select run_key from enrolments
                where not on_roster or withdrawn_on is not null or posted_on is not null
            )
        group by r.run_key, b.sweep_id, b.as_of order by r.course, r.term, b.as_of desc, b.sweep_id desc""",
        as_of=as_of,
        era=era,
    )


def renew_load(db: Database) -> None:
    """A new load with the same source, so that the next night is worked out afresh."""
    db.run(
        """insert into loads (source, stamp, digest, id_scope, columns, form, meaning, at_risk_means, news, afresh)
        select source, stamp, md5(digest), id_scope, columns, form, meaning, at_risk_means, news, false
        from loads order by load_id desc limit 1"""
    )


def accept_rosters(db: Database) -> None:
    with db.exclusive():
        db.run("delete from scored_runs")
        renew_load(db)


def record_check(db: Database, night_id: int, population: int, held: list[Row], *, idle: bool) -> None:
    db.run(
        """update nights set population = %(population)s, held = %(held)s, idle = %(idle)s
        where night_id = %(night_id)s and population is null""",
        night_id=night_id,
        population=population,
        held=Json(held),
        idle=idle,
    )


def record_model(db: Database, night_id: int, model_id: int) -> None:
    db.run(
        "update nights set model_id = %(model_id)s where night_id = %(night_id)s and model_id is null",
        night_id=night_id,
        model_id=model_id,
    )


def record_sweep(db: Database, night_id: int, sweep_id: int, *, passed: bool, warnings: Sequence[str]) -> None:
    db.run(
        """update nights set sweep_id = %(sweep_id)s, passed = %(passed)s, warnings = %(warnings)s, shown_at = now()
        where night_id = %(night_id)s and (
            (sweep_id, passed) is distinct from (%(sweep_id)s, %(passed)s)
            or shown_at < (select max(shown_at) from nights)
        )""",
        night_id=night_id,
        sweep_id=sweep_id,
        passed=passed,
        warnings=list(warnings),
    )


def model_with(db: Database, fingerprint: str) -> int | None:
    found: int | None = db.value("select model_id from models where fingerprint = %(it)s", it=fingerprint)
    return found


def save_model(db: Database, *, facts: dict[str, Any], encoding: Sequence[object], **columns: object) -> int:
    return int(
        db.value(
            """insert into models (fingerprint, lineage, load_id, facts, encoding, weights)
            values (%(fingerprint)s, %(lineage)s, %(load_id)s, %(facts)s, %(encoding)s, %(weights)s)
            on conflict (fingerprint) do update set fingerprint = excluded.fingerprint returning model_id""",
            facts=Json(facts),
            encoding=Json(encoding),
            **columns,
        )
    )


def model(db: Database, model_id: int) -> Row:
    [row] = db.rows("select * from models where model_id = %(model_id)s", model_id=model_id)
    return row


def load_last_used(db: Database, era: int) -> Row | None:
    """The last load that got as far as a model."""
    return db.row(
        """select columns from nights join loads using (load_id)
        where model_id is not null and load_id >= %(era)s order by load_id desc limit 1""",
        era=era,
    )


def last_model_that_passed(db: Database, lineage: str, as_of: date) -> int | None:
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
    query = "select from nights n join sweeps s using (sweep_id) where n.passed and s.model_id = %(it)s limit 1"
    return db.row(query, it=model_id) is not None


def sweep_with(db: Database, night_id: int, model_id: int, days: Sequence[int]) -> int | None:
    found: int | None = db.value(
        "select sweep_id from sweeps where (night_id, model_id, days) = (%(night)s, %(model)s, %(days)s::integer[])",
        night=night_id,
        model=model_id,
        days=list(days),
    )
    return found


def save_sweep(
    db: Database, night_id: int, model_id: int, days: Sequence[int], holdout: pd.DataFrame, profile: Row
) -> int:
    return int(
        db.value(
            """insert into sweeps (night_id, model_id, days, holdout, profile)
            values (%(night)s, %(model)s, %(days)s, %(holdout)s, %(profile)s)
            on conflict (night_id, model_id, days) do update set days = excluded.days returning sweep_id""",
            night=night_id,
            model=model_id,
            days=list(days),
            holdout=pack(holdout),
            profile=Json(profile),
        )
    )


def sweep(db: Database, sweep_id: int) -> Row:
    [row] = db.rows(
        """select s.sweep_id, s.night_id, s.model_id, s.days, s.holdout, s.profile, n.as_of, n.population, n.held,
            n.population = (select count(*) from scores where sweep_id = s.sweep_id) as is_scored
        from sweeps s join nights n using (night_id) where s.sweep_id = %(sweep_id)s""",
        sweep_id=sweep_id,
    )
    return row | {"holdout": unpack(row["holdout"])}


def sweep_on_show(db: Database, as_of: date | None = None) -> int | None:
    """The sweep last put before a person. That of a replay counts only if its date is asked for."""
    of_date = (
        "select sweep_id from nights where as_of = %(as_of)s and shown_at is not null order by shown_at desc limit 1"
    )
    found: int | None = db.value(of_date if as_of else "select sweep_id from night_on_show", as_of=as_of)
    return found


def columns_of(db: Database, night_id: int) -> list[Row]:
    query = "select columns from nights join loads using (load_id) where night_id = %(it)s"
    return list(db.value(query, it=night_id))


def has_todays_meaning(db: Database, sweep_id: int) -> bool:
    query = """select meaning = (select meaning from loads order by load_id desc limit 1)
        from sweeps s join nights using (night_id) join loads using (load_id) where s.sweep_id = %(it)s"""
    return bool(db.value(query, it=sweep_id))


def scored_blocks(db: Database, sweep_id: int) -> set[str]:
    rows = db.rows("select block_digest from scored_blocks where sweep_id = %(sweep_id)s", sweep_id=sweep_id)
    return {row["block_digest"] for row in rows}


def save_scores(db: Database, sweep_id: int, block_digest: str, scores: pd.DataFrame) -> None:
    """One block's scores, whole or not at all. If two workers race, the second writes nothing."""
    with db.transaction():
        claim = "insert into scored_blocks values (%(sweep_id)s, %(digest)s) on conflict do nothing"
        if db.run(claim, sweep_id=sweep_id, digest=block_digest):
            copy_in(db, "scores", scores.assign(sweep_id=sweep_id).sort_values("enrolment_key"))


def scores(db: Database, sweep_id: int) -> Floats:
    found = copy_out(db, "select score from scores where sweep_id = %(sweep_id)s", sweep_id=sweep_id)
    return found["score"].to_numpy(float)


def reaching(db: Database, sweep_id: int, threshold: float) -> "pd.Series[int]":
    query = "select enrolment_key from scores where sweep_id = %(sweep_id)s and score >= %(threshold)s"
    return copy_out(db, query, sweep_id=sweep_id, threshold=threshold)["enrolment_key"]
