"""Outcome values as given, and which of them a person says are at risk."""

import re

import pandas as pd

from threshold_core.domain.dataset import Dataset, Outcomes, Tally
from threshold_core.domain.errors import BadInput
from threshold_core.domain.form import Form
from threshold_core.domain.source import Source
from threshold_core.sources.parse import values
from threshold_core.sources.parse.statuses import classed_statuses
from threshold_core.sources.parse.values import folded
from threshold_core.sources.read.text_table import TextTable, key_of

MAX_VALUES = 200
_ONE_IS_GOOD = re.compile("pass|succe|complet|graduat|retain|retention|persist|certif")


def _marks(table: TextTable, key: str) -> pd.Series[str]:
    """For each distinct text that is a number, its one spelling."""
    marks = pd.Series(values.numbers_among_words(table, key))
    return marks.map("{:.12g}".format, na_action="ignore").astype("str")


def _at_risk(table: TextTable, key: str, source: Source, found: Tally) -> list[str]:
    """As a person's load names them. It is refused if that leaves a result without a class."""
    at_risk = folded(source.at_risk)
    unnamed = set(found.rows) - {*at_risk, *folded(source.unknown)}
    problem = ""
    if unnamed and source.at_risk_below is not None:
        problem = f"say with --at-risk or --unknown what the values of {found.header} mean that are no numbers."
    elif unnamed and not at_risk and (source.learns_from_outcomes or source.score):
        if unnamed <= {"0", "1"} and not _ONE_IS_GOOD.search(key):
            return ["1"]
        are_marks = values.is_number(pd.Series(list(unnamed), dtype="str")).mean() > 0.5
        option = "--at-risk or --at-risk-below" if are_marks else "--at-risk"
        problem = f"say with {option} which values of {found.header} mean at risk."
    if problem:
        problem = f"{table.name}: {problem}"
        table.findings.refuse(BadInput(f"{problem} It has {found}.", without_data=problem))
    return at_risk


def read_outcomes(table: TextTable, key: str, source: Source, *, unattended: bool) -> tuple[pd.Series[str], Outcomes]:
    """Each row's value, and what the column holds. On a night, the form says what is at risk, and not the options."""
    table.read_as(key, "category")
    every = words = values.fold(table.distinct(key))
    if source.at_risk_below is not None:
        marks = _marks(table, key)
        every, words = marks.fillna(words), words.where(marks.isna())
    found, refuse = values.tally(table, key, words), table.findings.refuse
    if len(found.rows) > MAX_VALUES:
        problem = f"{found.header} has {len(found.rows):,} different values, too many for an outcome"
        refuse(BadInput(f"{table.name}: {problem}. If they are marks, give --at-risk-below."))
        found = Tally(found.header)

    at_risk, unknown = folded(source.at_risk), folded(source.unknown)
    if both := set(at_risk) & set(unknown):
        refuse(BadInput(f"{min(both)} is named by both --at-risk and --unknown. Choose one."))
    if not unattended:
        at_risk = _at_risk(table, key, source, found)
    declared = folded(value for table in source.tables.values() for value in table.outcomes)
    cells = every.take(table.codes(key)).reset_index(drop=True)
    return cells, Outcomes(found.header, found.rows, found.spelt, at_risk, unknown, declared)


def _outcome_column(source: Source) -> str:
    key = key_of(source.outcome)
    mapped = (
        theirs
        for table in source.tables.values()
        for ours, theirs in table.single_columns.items()
        if key_of(ours) == key
    )
    return key_of(next(mapped, key))


def _what_is_read(source: Source) -> tuple[str, float | None, str]:
    return _outcome_column(source), source.at_risk_below, key_of(source.score or "")


def same_meaning(source: Source, outcomes: Outcomes, earlier_source: Source, earlier: Form) -> bool:
    """Calling a value unknown changes nothing if it has never been classed."""
    reclassed = set(outcomes.unknown) ^ set(folded(earlier.unknown))
    if earlier.complete:
        reclassed &= set(earlier.seen)
    # A column of 0 and 1 needs no --at-risk, and an export may hold no results at all.
    same_at_risk = outcomes.at_risk == folded(earlier.at_risk) or not (source.at_risk or earlier_source.at_risk)
    return same_at_risk and not reclassed and _what_is_read(source) == _what_is_read(earlier_source)


def form_of(dataset: Dataset, source: Source, earlier: Form | None) -> Form:
    """The form that a person's load fixes. `earlier` is that of the history which the load adds to."""
    outcomes = dataset.outcomes
    seen = {*outcomes.rows, *outcomes.declared, *folded(earlier.seen if earlier else ())}
    named = folded(source.at_risk)
    absent = [value for value in named if value not in seen]
    if not dataset.events and set(named).isdisjoint(outcomes.rows):  # one table takes the place of the stored rows
        absent = named
    if absent and set(outcomes.rows) - set(outcomes.unknown) and source.at_risk_below is None:
        stored = sorted(seen - {*outcomes.rows, *absent})
        raise BadInput(
            f"--at-risk {absent[0]}: no row has that {outcomes.header}. "
            f"The export has {outcomes}." + (f" Also known: {', '.join(stored)}." if stored else "")
        )
    is_classed = outcomes.at_risk or source.at_risk_below is not None
    form = Form(
        tables=dataset.tables,
        spellings=dataset.spellings,
        at_risk=outcomes.at_risk if is_classed or not earlier else folded(earlier.at_risk),
        at_risk_below=source.at_risk_below,
        unknown=outcomes.unknown,
        seen=sorted(seen),
    )
    return classed_statuses(form, dataset.statuses, source, earlier)
