"""A person's load, which fixes the form of the source. It is stored whole or not at all."""

from dataclasses import replace as changed
from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from threshold_core.display import count
from threshold_core.errors import BadInput, ThresholdError, Unavailable
from threshold_core.form import Form
from threshold_core.night import holds, material
from threshold_core.night.changes import Changes, changes_of
from threshold_core.night.comparison import compare
from threshold_core.night.description import describe
from threshold_core.settings import Settings
from threshold_core.sources.findings import Findings
from threshold_core.sources.outcomes import form_of, same_meaning
from threshold_core.sources.read import read, stamp
from threshold_core.sources.source import Source
from threshold_core.store import blocks, database, erasure, nights, status
from threshold_core.store.database import Database, Row
from threshold_core.store.loading import Load, store_dataset
from threshold_core.tables import Dataset, day_number, lots


def nothing_loaded(error: ThresholdError, kind: type[ThresholdError]) -> ThresholdError:
    return kind(f"{error} Nothing was loaded.", without_data=f"{error.without_data} Nothing was loaded.")


def _dry_form(dataset: Dataset, source: Source) -> Form:
    """A dry run needs no database. It asks one that exists only about an --at-risk value that the export lacks."""
    try:
        return form_of(dataset, source, None)
    except BadInput:
        if not database.exists():
            raise
        try:
            with database.connect() as db:
                latest = nights.latest_load(db)
        except ThresholdError:
            latest = None
        return form_of(dataset, source, Form(**latest["form"]) if latest else None)


def dry_run(source: Source) -> dict[str, Any]:
    """How each column would be read, and every problem. With none, also what `load` would say. Stores nothing."""
    findings = Findings(dry_run=True)
    described: dict[str, Any] = {}
    try:
        dataset = read(source, findings)
        form = _dry_form(dataset, source)
        described = {} if findings.problems else describe(dataset, form)
    except (BadInput, Unavailable) as error:
        findings.problems.append(str(error))
    return described | {"tables": findings.tables(), "problems": list(dict.fromkeys(findings.problems))}


def identified(db: Database, dataset: Dataset) -> Dataset:
    ids = dataset.enrolments["learner_id"]
    people = dataset.enrolments.assign(
        lot=lots(ids.tolist()), erased=erasure.are_erased(db, dataset.id_scope, dataset.enrolments)
    )
    digests = {run: events.digest(people["lot"].to_numpy()) for run, events in dataset.events.items()}
    return changed(dataset, enrolments=people, event_digests=digests)


def calendar_date(source: Source) -> date:
    return datetime.now(ZoneInfo(source.time_zone)).date()


def _dropped_by_replacing(db: Database, dataset: Dataset, *, replace: bool) -> list[str]:
    """What --replace drops. One table cannot stand beside dated history, so without the option it is refused."""
    stored = blocks.dated_history(db) if replace or not dataset.events else []
    if not stored:
        return []
    names = set(map(tuple, dataset.runs.loc[dataset.enrolments["run"].unique(), ["course", "term"]].to_numpy()))
    gone = [run for run in stored if (run["course"], run["term"]) not in names]
    days = [day for run in stored for day in (run["first_active_on"], run["last_active_on"]) if day]
    history = f"the stored history of {count(len(stored), 'course run')}"
    history += f", with activity from {min(days)} to {max(days)}" if days else ""
    if not replace:
        raise BadInput(
            f"One table cannot stand beside dated tables. Load it in another THRESHOLD_HOME. --replace would drop "
            f"{history}, and only what you can export again would come back."
        )
    terms = ", ".join(sorted({run["term"] for run in gone}))
    not_back = f" This export lacks {count(len(gone), 'course run')} of them, in {terms}." if gone else ""
    return [f"--replace dropped {history}.{not_back} Flags, reviews, decisions and opt-outs are kept."]


def _meaning(dataset: Dataset, source: Source, latest: Row | None) -> int:
    """A number that goes up whenever the outcome comes to mean something else."""
    if not latest:
        return 1
    same = same_meaning(source, dataset.outcomes, Source(**latest["source"]), Form(**latest["form"]))
    return int(latest["meaning"]) + (not same)


def _store_for_a_person(
    db: Database, dataset: Dataset, source: Source, stamped: str, *, replace: bool
) -> dict[str, Any]:
    latest, night = nights.latest_load(db), status.latest_night(db)
    earlier = Form(**latest["form"]) if latest and not replace else None
    form, meaning = form_of(dataset, source, earlier), _meaning(dataset, source, latest)
    notes = _dropped_by_replacing(db, dataset, replace=replace)
    if latest and earlier and meaning == latest["meaning"]:
        form = form.model_copy(update={"stand_ins": earlier.stand_ins})
    changes = Changes()
    if latest:
        today = day_number(night["as_of"] if night else calendar_date(source))
        changes = changes_of(db, dataset, None if replace else compare(db, dataset, latest, today), form)
        if source.parts == "overlap" and latest["source"]["parts"] != "overlap":
            changes = changed(changes, corrections=changed(changes.corrections, restates_activity=True))
    form = form.model_copy(update={"thin_runs": sorted({*changes.thin_runs, *(earlier.thin_runs if earlier else ())})})
    record = Load(source.model_dump(mode="json"), stamped, form, meaning, calendar_date(source), replace)
    store_dataset(db, dataset, record, changes.corrections)

    notes += [f"Loaded, though it differs from what was stored. {difference}" for difference in changes.differences]
    if latest and meaning != latest["meaning"]:
        notes.append("The meaning of the outcome has changed, so no earlier decision is in force.")
    if night:
        settings = Settings(**nights.night(db, night["night_id"])["settings"])
        notes += [
            run["message"] for run in holds.rosters_to_hold(material.of_latest_load(db, night["as_of"], settings))
        ]
    return describe(changed(dataset, notes=dataset.notes + notes), form)


def load(db: Database, source: Source, *, replace: bool = False) -> dict[str, Any]:
    """It says where it contradicts the stored history, and goes on."""
    try:
        stamped = stamp(source)
        dataset = read(source)
        with db.exclusive():
            return _store_for_a_person(db, identified(db, dataset), source, stamped, replace=replace)
    except (BadInput, Unavailable) as error:
        # To a person who has just typed its URL, an unreachable source is bad input.
        raise nothing_loaded(error, BadInput) from None
