"""A night's reading of the source. An export that departs from its form, or from the history, stores nothing."""

import logging
import shlex
from dataclasses import replace as changed
from datetime import date

from threshold_core.checks import outcomes
from threshold_core.display import count
from threshold_core.errors import BadInput, CheckFailed, Mismatch, Unavailable
from threshold_core.form import Form
from threshold_core.night import material
from threshold_core.night.changes import changes_of
from threshold_core.night.comparison import Comparison, compare
from threshold_core.night.loading import calendar_date, identified, nothing_loaded
from threshold_core.sources.contract import Contract
from threshold_core.sources.outcomes import folded
from threshold_core.sources.read import read, stamp
from threshold_core.sources.source import Source
from threshold_core.store import nights, status
from threshold_core.store.database import Database, Row
from threshold_core.store.loading import Load, store_dataset
from threshold_core.tables import Dataset, day_number

log = logging.getLogger(__name__)


def _stop(source: Source, differences: list[str]) -> CheckFailed:
    listing = "".join(f"\n  {difference}" for difference in differences)
    return CheckFailed(
        f"The night stopped, because the export is not like the one that was loaded:{listing}\n"
        f"Nothing was stored. Mend the export or, if it is right, load it again: {shlex.join(source.command())}"
    )


def _tonights_form(form: Form, dataset: Dataset, comparison: Comparison | None) -> Form:
    """The form as loaded, with what it already allowed for and no row had shown yet."""
    at_risk, unknown = folded(form.at_risk), folded(form.unknown)
    seen = {*folded(form.seen), *dataset.outcomes.declared, *(set(at_risk) & set(dataset.outcomes.rows))}
    if not form.complete and comparison:
        seen |= set(outcomes.shown_by_stand_ins(comparison.both, form))
    as_read = {} if form.complete else {"tables": dataset.tables, "spellings": dataset.spellings, "complete": True}
    return form.model_copy(update={"at_risk": at_risk, "unknown": unknown, "seen": sorted(seen), **as_read})


def _store_for_a_night(db: Database, dataset: Dataset, source: Source, stamped: str, latest: Row, as_of: date) -> None:
    night = status.latest_night(db)
    comparison = compare(db, dataset, latest, day_number(max(as_of, night["as_of"]) if night else as_of))
    form = _tonights_form(Form(**latest["form"]), dataset, comparison)
    changes = changes_of(db, dataset, comparison, form)
    differences = changes.differences
    if new := outcomes.new_values(dataset.outcomes, form):
        said = f"{dataset.outcomes.header} has new values: {outcomes.listed(new, dataset.outcomes)}."
        if outcomes.too_many_new(dataset.enrolments.join(dataset.runs["term"], on="run"), new):
            differences = [f"{said} Name any that is not a pass with --at-risk or --unknown.", *differences]
        dataset = changed(
            dataset, news=[*dataset.news, f"{said} They count as unknown until `threshold load` classes them."]
        )
    if differences:
        raise _stop(source, differences)
    form = form.model_copy(update={"dropped": changes.dropped})
    store_dataset(
        db,
        dataset,
        Load(latest["source"], stamped, form, latest["meaning"], calendar_date(source)),
        changes.corrections,
    )


def refresh(db: Database, loaded: Row, as_of: date) -> None:
    """Read the source again if it has changed."""
    source, form = Source(**loaded["source"]), Form(**loaded["form"])
    if source.once:
        return
    try:
        stamped = stamp(source)
        if stamped == loaded["stamp"] and form.complete:
            return
        dataset = read(source, contract=Contract(form, material.columns_of(loaded)))
    except Mismatch as error:
        raise _stop(source, [error.without_data]) from None
    except (BadInput, Unavailable) as error:
        raise nothing_loaded(error, type(error)) from None
    with db.exclusive():
        latest = nights.latest_load(db)
        assert latest
        # An erasure or accept-rosters renews the load and keeps these two. Only a newer reading changes them.
        if (latest["source"], latest["stamp"]) == (loaded["source"], loaded["stamp"]):
            _store_for_a_night(db, identified(db, dataset), source, stamped, latest, as_of)
    for line in (f"Read the source again: {count(len(dataset.enrolments), 'enrolment')}.", *dataset.notes):
        log.info("%s", line)
