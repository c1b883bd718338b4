"""Nights, and how far each has got."""

from dataclasses import dataclass
from datetime import date

from threshold_core.domain.night import Night, NightSettings
from threshold_core.domain.question import QuestionName
from threshold_core.store.database import Database, as_json


@dataclass(frozen=True)
class NewNight:
    question: QuestionName
    as_of: date
    load_id: int
    settings: NightSettings
    basis: str  # what a decision holds for, beside the meaning of the outcome
    fingerprint: str  # of all these


def start(db: Database, night: NewNight) -> Night:
    """Or find the same one again. If its basis is new, no earlier decision of its question is in force from now on."""
    edition = db.value(
        """select edition + (basis <> %(basis)s)::integer from nights where question = %(question)s
        order by edition desc limit 1""",
        basis=night.basis,
        question=night.question,
    )
    values = vars(night) | {
        "settings": as_json(night.settings),
        "edition": edition or 0,
        "fingerprint": f"{night.fingerprint} {edition or 0}",
    }
    db.run(
        """update nights set stopped_because = null where fingerprint = %(fingerprint)s and stopped_because is not null;
        insert into nights (fingerprint, question, as_of, load_id, settings, basis, edition, last_entry)
        select %(fingerprint)s, %(question)s, %(as_of)s, %(load_id)s, %(settings)s, %(basis)s, %(edition)s,
            (select coalesce(max(review_id), 0) from reviews)
        where not exists (select from nights where fingerprint = %(fingerprint)s) on conflict do nothing""",
        **values,
    )
    return db.one(Night, "select * from nights where fingerprint = %(fingerprint)s", **values)


def record_stop(db: Database, night: Night) -> None:
    db.run(
        "update nights set stopped_because = %(why)s where night_id = %(it)s",
        why=night.stopped_because,
        it=night.night_id,
    )


def get(db: Database, night_id: int) -> Night:
    return db.one(Night, "select * from nights where night_id = %(it)s", it=night_id)


def record_check(db: Database, night: Night) -> None:
    db.run(
        """update nights set population = %(population)s, held = %(held)s, idle = %(idle)s, outlook = %(outlook)s
        where night_id = %(night_id)s and population is null""",
        night_id=night.night_id,
        population=night.population,
        held=as_json(night.held),
        idle=night.idle,
        outlook=as_json(night.outlook),
    )


def record_model(db: Database, night: Night) -> None:
    db.run(
        "update nights set model_id = %(model_id)s where night_id = %(night_id)s and model_id is null",
        night_id=night.night_id,
        model_id=night.model_id,
    )


def record_sweep(db: Database, night: Night, *, passed: bool) -> None:
    """It is then the one on show."""
    db.run(
        """update nights set sweep_id = %(sweep_id)s, passed = %(passed)s, warnings = %(warnings)s, shown_at = now()
        where night_id = %(night_id)s and (
            (sweep_id, passed) is distinct from (%(sweep_id)s, %(passed)s)
            or shown_at < (select max(shown_at) from nights where question = %(question)s)
        )""",
        night_id=night.night_id,
        question=night.question,
        sweep_id=night.sweep_id,
        passed=passed,
        warnings=night.warnings,
    )
