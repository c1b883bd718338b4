"""Nights, and how far each has got."""

from datetime import date

from threshold_core.domain.night import Night, NightSettings
from threshold_core.store.database import Database, as_json


def start(db: Database, fingerprint: str, as_of: date, load_id: int, settings: NightSettings) -> Night:
    """Or find the same one again."""
    find = "select * from nights where fingerprint = %(fingerprint)s"
    if found := db.first(Night, find, fingerprint=fingerprint):
        return found
    db.run(
        """insert into nights (fingerprint, as_of, load_id, settings)
        values (%(fingerprint)s, %(as_of)s, %(load_id)s, %(settings)s) on conflict (fingerprint) do nothing""",
        fingerprint=fingerprint,
        as_of=as_of,
        load_id=load_id,
        settings=as_json(settings),
    )
    return db.one(Night, find, fingerprint=fingerprint)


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
            or shown_at < (select max(shown_at) from nights)
        )""",
        night_id=night.night_id,
        sweep_id=night.sweep_id,
        passed=passed,
        warnings=night.warnings,
    )
