"""Adds up the activity table: one row for each enrolment, date and kind."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.domain.dates import EARLIEST_DAY
from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput
from threshold_core.domain.events import EVENT, narrowed, per_event
from threshold_core.domain.inputs import AMOUNTS
from threshold_core.progress import as_they_come
from threshold_core.sources.formats.matching import Matcher, run_of
from threshold_core.sources.parse import values
from threshold_core.sources.parse.declared import distinct_amounts
from threshold_core.sources.read.coding import code_type
from threshold_core.sources.read.text_table import TextTable, blank

MAX_YEARS_AWAY = 20  # from the course run. Further dates, such as 1900-01-01 and 1970-01-01, stand for blanks

# Reads a date column: for each different text, a number of days and whether they count from the start of the run.
ReadDates = Callable[[TextTable, str], tuple[Floats, bool]]


@dataclass(frozen=True)
class _Overlap:
    """Between the files of activity."""

    of_events: bool = False
    of_whole_days: bool = False


@dataclass(frozen=True)
class _Totals:
    """Of some enrolments of one term."""

    term: str
    events: pd.DataFrame
    misdated: int  # rows, which are left out
    overlap: _Overlap


def _overlap_in(counts: "pd.Series[float]") -> _Overlap:
    totals = counts.groupby(["run", *EVENT], observed=True).agg(["sum", "max", "size"])
    if not (totals["size"] > 1).any():
        return _Overlap()
    copies = (totals["size"] > 1) & (totals["sum"] == totals["max"] * totals["size"])
    days = copies.groupby(["run", "date"]).agg(["all", "size"])
    return _Overlap(True, bool((days["all"] & (days["size"] >= 3)).any()))


def _across_parts(events: pd.DataFrame, run: Ints, part: Ints, rule: str | None) -> tuple[pd.DataFrame, _Overlap]:
    """Any overlap matters only if no rule says what to do with it."""
    in_parts = (
        events.assign(run=run, part=part).groupby(["run", *EVENT, "part"], observed=True)[AMOUNTS].sum(min_count=1)
    )
    totals = per_event(in_parts.reset_index()[[*EVENT, *AMOUNTS]], np.maximum if rule == "overlap" else np.add)
    return totals, _Overlap() if rule else _overlap_in(in_parts["count"])


def _report(table: TextTable, overlaps: list[_Overlap], misdated: int) -> None:
    """Pieces of one export add up. Exports that cover the same days must not, and only the user knows which it is."""
    if any(overlap.of_whole_days for overlap in overlaps):
        table.findings.refuse(
            BadInput(
                f"Two files of {table.name} hold the same activity for a whole day. Add --parts overlap "
                "if they are overlapping exports, or --parts add if they are pieces of one."
            )
        )
    if any(overlap.of_events for overlap in overlaps):
        table.findings.notes.append(
            f"{table.name}: added up files that have the same learner, date and kind. "
            "If they are overlapping exports, load them again with --parts overlap."
        )
    if misdated:
        table.findings.notes.append(
            f"{table.name}: left out {count(misdated, 'row')} dated over a year before the course run, "
            f"or {MAX_YEARS_AWAY} years after it."
        )


def _amounts(table: TextTable, key: str) -> Floats:
    """A row with no count is one event. Of any other amount, a blank cell is zero and a missing column unknown."""
    blank_is = 1 if key == "count" else 0 if key in table else np.nan
    return np.nan_to_num(distinct_amounts(table, key), nan=blank_is)


def activity_by_term(
    table: TextTable, runs: pd.DataFrame, matcher: Matcher, read_dates: ReadDates, parts: str | None
) -> dict[str, pd.DataFrame]:
    """The table is by far the largest, and is left without its cells."""
    table.require("course", "term")
    days, from_start = read_dates(table, "date")
    table.refuse_texts(blank(table.distinct("date")), "date", "which is not a date.")
    table.read_as("kind", "category")
    amounts = {key: _amounts(table, key) for key in AMOUNTS}
    kind_codes, kinds = pd.factorize(values.fold(table.distinct("kind")).fillna(""), sort=True)
    kind_codes = kind_codes.astype(code_type(len(kinds)))
    enrolment = matcher.match(table, run_of(table, runs))
    codes = {key: table.codes(key) for key in ("date", "kind", *AMOUNTS)}
    table.free_cells()
    starts_on = runs["starts_on"].to_numpy()
    earliest, latest = starts_on + EARLIEST_DAY, runs["ends_on"].to_numpy() + 365.25 * MAX_YEARS_AWAY

    def add_up(piece: tuple[str, Ints]) -> _Totals:
        term, rows = piece
        run = matcher.run_of_enrolment.take(enrolment.take(rows))
        dates = days.take(codes["date"].take(rows))
        if from_start:
            dates += starts_on.take(run)
        credible = (dates >= earliest.take(run)) & (dates <= latest.take(run))
        if not credible.all():
            rows, run, dates = rows[credible], run[credible], dates[credible]
        columns = {
            "enrolment_key": enrolment.take(rows),
            "date": dates.astype(np.int32),
            "kind": pd.Categorical.from_codes(kind_codes.take(codes["kind"].take(rows)), kinds, validate=False),
            **{key: amounts[key].take(codes[key].take(rows)) for key in AMOUNTS},
        }
        events = pd.DataFrame(columns, copy=False)
        if table.parts:
            totals, overlap = _across_parts(events, run, table.part_of(rows), parts)
        else:
            totals, overlap = per_event(events, np.add), _Overlap()
        return _Totals(term, narrowed(totals[totals["count"] > 0]), len(credible) - len(rows), overlap)

    by_term: dict[str, pd.DataFrame] = {}
    overlaps, misdated = [], 0
    for term, of_term in groupby(as_they_come(add_up, matcher.in_pieces(enrolment)), lambda totals: totals.term):
        summed = list(of_term)
        by_term[term] = pd.concat([totals.events for totals in summed], ignore_index=True)
        overlaps += [totals.overlap for totals in summed]
        misdated += sum(totals.misdated for totals in summed)
        summed.clear()  # now, so that the next term reuses the pieces' memory
    _report(table, overlaps, misdated)
    return by_term
