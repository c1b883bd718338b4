"""A night's reading of the source. An export that departs from its form, or from the history, stores nothing."""

import logging
import shlex
from dataclasses import replace as changed
from datetime import date, timedelta

from threshold_core.checks import changes, continuity, outcomes
from threshold_core.checks.comparison import Comparison
from threshold_core.checks.overlap import SETTLING_DAYS
from threshold_core.domain.dataset import Dataset
from threshold_core.domain.dates import calendar_date, day_number
from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput, CheckFailed, Mismatch, Unavailable
from threshold_core.domain.form import Form
from threshold_core.domain.load import Load
from threshold_core.domain.source import Asking, Source
from threshold_core.night.arrival import compare, examine, identified, nothing_loaded, with_known_awards
from threshold_core.night.running import latest_load
from threshold_core.sources.parse.values import folded
from threshold_core.sources.read.contract import Contract
from threshold_core.sources.reading import read, stamp
from threshold_core.store import loads, partitions, status
from threshold_core.store.database import Database
from threshold_core.store.loading import store_dataset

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
    if not form.is_classed:
        seen |= set(dataset.outcomes.rows)
    if not form.complete and comparison:
        seen |= set(outcomes.shown_by_stand_ins(comparison.both, form))
    as_read = {} if form.complete else {"tables": dataset.tables, "spellings": dataset.spellings, "complete": True}
    return form.model_copy(update={"at_risk": at_risk, "unknown": unknown, "seen": sorted(seen), **as_read})


def _store_for_a_night(db: Database, dataset: Dataset, stamped: str, latest: Load, as_of: date) -> None:
    source, night, stored = latest.source, status.latest_night(db), partitions.college(db, latest.form)
    today = day_number(max(as_of, night.as_of) if night else as_of)
    loaded_on = calendar_date(source.time_zone)
    dataset = continuity.completed(dataset, stored, day_number(loaded_on))
    form = _tonights_form(latest.form, dataset, compare(db, stored, dataset, latest, latest.form, today))
    comparison = compare(db, stored, dataset, latest, form, today)
    verdict = examine(db, stored, dataset, comparison)
    unclassed, news = outcomes.unclassed(dataset, form)
    dataset, differences = changed(dataset, news=dataset.news + news), unclassed + verdict.differences
    if differences:
        raise _stop(source, differences)
    form = form.model_copy(update={"dropped": changes.dropped(comparison) if comparison else {}})
    record = loads.NewLoad(source, stamped, form, latest.meaning, loaded_on)
    store_dataset(db, dataset, record, stored, verdict.corrections)


def _since(db: Database, source: Source) -> date | None:
    """It follows the stored activity and not the calendar, so a missed night or a stalled replica leaves no gap."""
    last_day = partitions.last_active_on(db)
    return last_day and min(last_day, calendar_date(source.time_zone)) - timedelta(SETTLING_DAYS - 1)


def refresh(db: Database, loaded: Load, as_of: date, query_seconds: int) -> None:
    """Read the source again if it has changed."""
    source, form = loaded.source, loaded.form
    if source.once:
        return
    try:
        stamped = stamp(source)
        if stamped == loaded.stamp and form.complete:
            return
        asking = Asking(query_seconds, _since(db, source))
        dataset = with_known_awards(db, read(source, contract=Contract(form, loaded.columns), asking=asking))
    except Mismatch as error:
        raise _stop(source, [error.without_data]) from None
    except (BadInput, Unavailable) as error:
        raise nothing_loaded(error, type(error)) from None
    with db.exclusive():
        latest = latest_load(db)
        # An erasure or accept-rosters renews the load and keeps these two. Only a newer reading changes them.
        if (latest.source, latest.stamp) == (source, loaded.stamp):
            _store_for_a_night(db, identified(db, dataset), stamped, latest, as_of)
    for line in (f"Read the source again: {count(len(dataset.enrolments), 'enrolment')}.", *dataset.notes):
        log.info("%s", line)
