"""Adds up the activity table: one row for each enrolment, date and kind."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.domain.dates import EARLIEST_DAY
from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput
from threshold_core.domain.events import EVENT, per_event
from threshold_core.domain.inputs import AMOUNTS
from threshold_core.sources.formats.matching import Matcher, in_pieces, run_of
from threshold_core.sources.parse import values
from threshold_core.sources.parse.declared import distinct_amounts
from threshold_core.sources.read.text_table import TextTable, blank

MAX_YEARS_AWAY = 20  # from the course run. Further dates, such as 1900-01-01 and 1970-01-01, stand for blanks

# Reads a date column: for each different text, a number of days and whether they count from the start of the run.
ReadDates = Callable[[TextTable, str], tuple[Floats, bool]]


def _question_overlap(table: TextTable, counts: "pd.Series[float]") -> None:
    """Pieces of one export add up. Exports that cover the same days must not, and only the user knows which it is."""
    totals = counts.groupby(["run", *EVENT], observed=True).agg(["sum", "max", "size"])
    if not (totals["size"] > 1).any():
        return
    copies = (totals["size"] > 1) & (totals["sum"] == totals["max"] * totals["size"])
    days = copies.groupby(["run", "date"]).agg(["all", "size"])
    if (days["all"] & (days["size"] >= 3)).any():
        table.findings.refuse(
            BadInput(
                f"Two files of {table.name} hold the same activity for a whole day. Add --parts overlap "
                "if they are overlapping exports, or --parts add if they are pieces of one."
            )
        )
    table.findings.notes.append(
        f"{table.name}: added up files that have the same learner, date and kind. "
        "If they are overlapping exports, load them again with --parts overlap."
    )


def _across_parts(table: TextTable, events: pd.DataFrame, run: Ints, part: Ints, rule: str | None) -> pd.DataFrame:
    in_parts = (
        events.assign(run=run, part=part).groupby(["run", *EVENT, "part"], observed=True)[AMOUNTS].sum(min_count=1)
    )
    if rule is None:
        _question_overlap(table, in_parts["count"])
    return per_event(in_parts.reset_index()[[*EVENT, *AMOUNTS]], np.maximum if rule == "overlap" else np.add)


def _amounts(table: TextTable, key: str) -> Floats:
    """A row with no count is one event. Of any other amount, a blank cell is zero and a missing column unknown."""
    blank_is = 1 if key == "count" else 0 if key in table else np.nan
    return np.nan_to_num(distinct_amounts(table, key), nan=blank_is)


def activity_by_term(
    table: TextTable, runs: pd.DataFrame, matcher: Matcher, read_dates: ReadDates, parts: str | None
) -> dict[str, pd.DataFrame]:
    table.require("course", "term")
    run = run_of(table, runs)
    days, from_start = read_dates(table, "date")
    table.refuse_texts(blank(table.distinct("date")), "date", "which is not a date.")
    table.read_as("kind", "category")
    amounts = {key: _amounts(table, key) for key in AMOUNTS}
    kind_codes, kinds = pd.factorize(values.fold(table.distinct("kind")).fillna(""), sort=True)
    codes = {key: table.codes(key) for key in ("date", "kind", *AMOUNTS)}
    starts_on = runs["starts_on"].to_numpy()
    earliest, latest = starts_on + EARLIEST_DAY, runs["ends_on"].to_numpy() + 365.25 * MAX_YEARS_AWAY

    by_term: dict[str, pd.DataFrame] = {}
    summed: list[pd.DataFrame] = []
    last_batch = {term: batch for batch, term in enumerate(matcher.terms)}
    misdated = 0
    for batch, (matched, enrolment) in enumerate(matcher.match(table, run)):
        for piece in in_pieces(enrolment):
            rows = matched[piece]
            their_run = run[rows]
            dates = days[codes["date"][rows]] + (starts_on[their_run] if from_start else 0)
            events = pd.DataFrame(
                {
                    "enrolment_key": enrolment[piece],
                    "date": np.nan_to_num(dates).astype(np.int32),
                    "kind": pd.Categorical.from_codes(kind_codes[codes["kind"][rows]], kinds),
                    **{key: amounts[key][codes[key][rows]] for key in AMOUNTS},
                }
            )
            credible = (dates >= earliest[their_run]) & (dates <= latest[their_run])
            if not credible.all():
                misdated += int((~credible).sum())
                events, rows = events[credible], rows[credible]
            if table.parts:
                totals = _across_parts(table, events, run[rows], table.part_of(rows), parts)
            else:
                totals = per_event(events, np.add)
            summed.append(totals[totals["count"] > 0])
        term = matcher.terms[batch]
        if batch == last_batch[term]:  # now, so that the next term reuses the pieces' memory
            by_term[term], summed = pd.concat(summed, ignore_index=True), []
    if misdated:
        table.findings.notes.append(
            f"{table.name}: left out {count(misdated, 'row')} dated over a year before the course run, "
            f"or {MAX_YEARS_AWAY} years after it."
        )
    return by_term
