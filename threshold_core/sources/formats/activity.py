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
type ReadDates = Callable[[TextTable, str], tuple[Floats, bool]]


@dataclass(frozen=True)
class _Totals:
    """Of some enrolments of one term."""

    term: str
    events: pd.DataFrame
    misdated: int  # rows, which are left out
    overlap: pd.DataFrame | None  # between its files, where no option says what to do with any


def _overlap(counts: pd.Series[float]) -> pd.DataFrame:
    """For each day of a run: its `events`, those `shared` by several files, and the `copies` that they count alike."""
    totals = counts.groupby(["run", *EVENT], observed=True).agg(["sum", "max", "size"])
    shared = totals["size"] > 1
    copies = shared & (totals["sum"] == totals["max"] * totals["size"])
    return pd.DataFrame({"events": 1, "shared": shared, "copies": copies}).groupby(["run", "date"]).sum()


def _across_parts(
    events: pd.DataFrame, run: Ints, part: Ints, rule: str | None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    in_parts = (
        events.assign(run=run, part=part).groupby(["run", *EVENT, "part"], observed=True)[AMOUNTS].sum(min_count=1)
    )
    totals = per_event(in_parts.reset_index()[[*EVENT, *AMOUNTS]], np.maximum if rule == "overlap" else np.add)
    return totals, None if rule else _overlap(in_parts["count"])


def _question_overlap(table: TextTable, overlaps: list[pd.DataFrame]) -> None:
    """Pieces of one export add up. Exports that cover the same days must not, and only the user knows which it is."""
    days = pd.concat(overlaps).groupby(["run", "date"]).sum()
    if ((days["copies"] == days["events"]) & (days["events"] >= 3)).any():
        table.findings.refuse(
            BadInput(
                f"Two files of {table.name} hold the same activity for a whole day. Add --parts overlap "
                "if they are overlapping exports, or --parts add if they are pieces of one."
            )
        )
    if days["shared"].any():
        table.findings.notes.append(
            f"{table.name}: added up files that have the same learner, date and kind. "
            "If they are overlapping exports, load them again with --parts overlap."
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
            totals, overlap = per_event(events, np.add), None
        return _Totals(term, narrowed(totals[totals["count"] > 0]), len(credible) - len(rows), overlap)

    by_term: dict[str, pd.DataFrame] = {}
    overlaps, misdated = [], 0
    for term, of_term in groupby(as_they_come(add_up, matcher.in_pieces(enrolment)), lambda totals: totals.term):
        summed = list(of_term)
        by_term[term] = pd.concat([totals.events for totals in summed], ignore_index=True)
        overlaps += [totals.overlap for totals in summed if totals.overlap is not None]
        misdated += sum(totals.misdated for totals in summed)
        summed.clear()  # now, so that the next term reuses the pieces' memory
    if overlaps:
        _question_overlap(table, overlaps)
    if misdated:
        table.findings.notes.append(
            f"{table.name}: left out {count(misdated, 'row')} dated over a year before the course run, "
            f"or {MAX_YEARS_AWAY} years after it."
        )
    return by_term
