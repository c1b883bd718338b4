"""A person's load, which fixes the form of the source. It is stored whole or not at all."""

from collections.abc import Callable
from dataclasses import replace as changed

from threshold_core.checks import changes, continuity
from threshold_core.checks.catalogue import rosters_to_hold
from threshold_core.domain.college import College
from threshold_core.domain.dataset import Corrections, Dataset
from threshold_core.domain.dates import calendar_date, day_date, day_number
from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput, Unavailable
from threshold_core.domain.form import Form
from threshold_core.domain.inputs import RUN
from threshold_core.domain.load import DryRun, Load, LoadReport
from threshold_core.domain.source import Asking, Source
from threshold_core.night.arrival import compare, examine, identified, nothing_loaded, with_known_awards
from threshold_core.night.description import describe
from threshold_core.night.running import as_of_date, inspection
from threshold_core.sources.parse.outcomes import form_of, same_meaning
from threshold_core.sources.read.finder import Frames
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.reading import read, stamp
from threshold_core.store import loads, nights, partitions, status
from threshold_core.store.database import Database
from threshold_core.store.loading import store_dataset


def dry_run(
    source: Source, asking: Asking, stored_form: Callable[[], Form | None], frames: Frames | None = None
) -> DryRun:
    """It needs no database, and asks for the stored form only about an --at-risk value that the export lacks."""
    findings, report = Findings(dry_run=True), None
    try:
        dataset = read(source, findings, frames=frames, asking=asking)
        try:
            form = form_of(dataset, source, None)
        except BadInput:
            form = form_of(dataset, source, stored_form())
        report = None if findings.problems else describe(dataset, form)
    except (BadInput, Unavailable) as error:
        findings.problems.append(str(error))
    return DryRun(findings.tables(), list(dict.fromkeys(findings.problems)), findings.mapping, report)


def _dropped_by_replacing(stored: College, dataset: Dataset, *, replace: bool) -> list[str]:
    """What --replace drops. One table cannot stand beside dated history, so without the option it is refused."""
    if not stored.dated or (dataset.dated and not replace):
        return []
    history = f"the stored history of {count(len(stored.runs), 'course run')}"
    if len(stored.active_on):
        history += f", with activity from {day_date(stored.active_on[0])} to {day_date(stored.active_on[-1])}"
    if not replace:
        raise BadInput(
            f"One table cannot stand beside dated tables. Load it in another THRESHOLD_HOME. --replace would drop "
            f"{history}, and only what you can export again would come back."
        )
    named = dataset.runs.loc[dataset.enrolments["run"].unique(), RUN]
    gone = stored.runs[RUN].merge(named, how="left_anti")
    terms = ", ".join(sorted(gone["term"].unique()))
    not_back = f" This export lacks {count(len(gone), 'course run')} of them, in {terms}." if len(gone) else ""
    return [f"--replace dropped {history}.{not_back} Flags, reviews, decisions and opt-outs are kept."]


def _store_the_first(db: Database, dataset: Dataset, source: Source, stamped: str, *, replace: bool) -> LoadReport:
    form = form_of(dataset, source, None)
    record = loads.NewLoad(source, stamped, form, 1, calendar_date(source.time_zone), replace)
    store_dataset(db, dataset, record, None, Corrections())
    return describe(dataset, form)


def _store_another(
    db: Database, dataset: Dataset, source: Source, stamped: str, latest: Load, *, replace: bool
) -> LoadReport:
    stored, night = partitions.college(db, latest.form), status.latest_night(db)
    loaded_on = calendar_date(source.time_zone)
    form = form_of(dataset, source, None if replace else latest.form)
    is_same_meaning = same_meaning(source, dataset.outcomes, latest.source, latest.form)
    notes = _dropped_by_replacing(stored, dataset, replace=replace)
    if is_same_meaning and not replace:
        form = form.model_copy(update={"stand_ins": latest.form.stand_ins})

    today = day_number(night.as_of if night else loaded_on)
    whole = dataset if replace else continuity.completed(dataset, stored, day_number(loaded_on))
    comparison = None if replace else compare(db, stored, whole, latest, form, today)
    verdict = examine(db, stored, whole, comparison)
    corrections = verdict.corrections
    if replace:
        renamed = changes.renamed_on_replacing(dataset, stored, day_number(loaded_on))
        corrections = changed(corrections, renamed_runs=renamed)
    if source.parts == "overlap" and latest.source.parts != "overlap":
        corrections = changed(corrections, restates_activity=True)
    thin_runs = [*(changes.thin_runs(comparison) if comparison else []), *([] if replace else latest.form.thin_runs)]
    retired = [] if replace else latest.form.retired_kinds
    retired = changes.retired_kinds(comparison, corrections, retired) if comparison else retired
    form = form.model_copy(update={"thin_runs": sorted(set(thin_runs)), "retired_kinds": retired})
    record = loads.NewLoad(source, stamped, form, latest.meaning + (not is_same_meaning), loaded_on, replace)
    store_dataset(db, whole, record, stored, corrections)

    notes += [f"Loaded, though it differs from what was stored. {difference}" for difference in verdict.differences]
    if not is_same_meaning and "course" in latest.source.question:
        about = " about the question course" if len(source.question) > 1 else ""
        notes.append(f"The meaning of the outcome has changed, so no earlier decision{about} is in force.")
    for question in sorted(set(latest.source.question) - set(source.question)):
        notes.append(f"The question {question} is no longer asked, so the next night closes its flags.")
    if night and night.question in source.question:
        then = as_of_date(db, night.question, night.as_of, nights.get(db, night.night_id).settings)
        notes += [run.message for run in rosters_to_hold(inspection(db, then))]
    return describe(changed(dataset, notes=dataset.notes + notes), form)


def load(
    db: Database, source: Source, asking: Asking, frames: Frames | None = None, *, replace: bool = False
) -> LoadReport:
    """It says where it contradicts the stored history, and goes on."""
    try:
        stamped = stamp(source)
        dataset = with_known_awards(db, read(source, frames=frames, asking=asking))
        with db.exclusive():
            latest, dataset = loads.latest(db), identified(db, dataset)
            if latest:
                return _store_another(db, dataset, source, stamped, latest, replace=replace)
            return _store_the_first(db, dataset, source, stamped, replace=replace)
    except (BadInput, Unavailable) as error:
        # To a person who has just typed its URL, an unreachable source is bad input.
        raise nothing_loaded(error, BadInput) from None
