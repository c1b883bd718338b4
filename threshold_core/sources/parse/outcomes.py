"""Outcome values as given, and which of them a person says are at risk."""

import re
from collections.abc import Iterable

import pandas as pd

from threshold_core.domain.dataset import Dataset, Outcomes
from threshold_core.domain.errors import BadInput
from threshold_core.domain.form import Form
from threshold_core.domain.source import Source
from threshold_core.sources.parse import values
from threshold_core.sources.read.text_table import TextTable, key_of

MAX_VALUES = 200
_ONE_IS_GOOD = re.compile("pass|succe|complet|graduat|retain|retention|persist|certif")


def folded(names: Iterable[str]) -> list[str]:
    return sorted(set(values.fold(pd.Series(list(names), dtype="str")).dropna()))


def _listing(spelt: dict[str, str], rows: dict[str, int]) -> str:
    return ", ".join(f"{spelt[value]} ({number:,})" for value, number in rows.items())


def read_outcomes(table: TextTable, key: str, source: Source, *, unattended: bool) -> "tuple[pd.Series[str], Outcomes]":
    """Each row's value, and what the column holds. On a night, the form says what is at risk, and not the options."""
    header = table.headers.get(key, key)
    cells = values.categories(table, key)
    counts = cells.value_counts().sort_index()
    refuse = table.findings.refuse
    if len(counts) > MAX_VALUES:
        refuse(BadInput(f"{table.name}: {header} has {len(counts):,} different values, too many for an outcome."))
        counts = counts.iloc[:0]
    rows = {str(value): int(number) for value, number in counts.items()}
    spelt = {str(value): str(text) for value, text in table.text(key).groupby(cells).min().items()}

    at_risk, unknown = folded(source.at_risk), folded(source.unknown)
    if both := set(at_risk) & set(unknown):
        refuse(BadInput(f"{min(both)} is named by both --at-risk and --unknown. Choose one."))
    results = set(rows) - set(unknown)
    if results and not at_risk and not unattended:
        if results <= {"0", "1"} and not _ONE_IS_GOOD.search(key):
            at_risk = ["1"]
        else:
            problem = f"{table.name}: say with --at-risk which values of {header} mean at risk."
            refuse(BadInput(f"{problem} It has {_listing(spelt, rows)}.", without_data=problem))
    declared = folded(value for table in source.tables.values() for value in table.outcomes)
    return cells, Outcomes(header, rows, spelt, at_risk, unknown, declared)


def _outcome_column(source: Source) -> str:
    key = key_of(source.outcome)
    mapped = (
        theirs for table in source.tables.values() for ours, theirs in table.columns.items() if key_of(ours) == key
    )
    return key_of(next(mapped, key))


def same_meaning(source: Source, outcomes: Outcomes, earlier_source: Source, earlier: Form) -> bool:
    """Calling a value unknown changes nothing if it has never been classed."""
    reclassed = set(outcomes.unknown) ^ set(folded(earlier.unknown))
    if earlier.complete:
        reclassed &= set(earlier.seen)
    # A column of 0 and 1 needs no --at-risk, and an export may hold no results at all.
    same_at_risk = outcomes.at_risk == folded(earlier.at_risk) or not (source.at_risk or earlier_source.at_risk)
    return same_at_risk and not reclassed and _outcome_column(source) == _outcome_column(earlier_source)


def form_of(dataset: Dataset, source: Source, earlier: Form | None) -> Form:
    """The form that a person's load fixes. `earlier` is that of the history which the load adds to."""
    outcomes = dataset.outcomes
    seen = {*outcomes.rows, *outcomes.declared, *folded(earlier.seen if earlier else ())}
    named = folded(source.at_risk)
    absent = [value for value in named if value not in seen]
    if not dataset.events and set(named).isdisjoint(outcomes.rows):  # one table takes the place of the stored rows
        absent = named
    if absent and set(outcomes.rows) - set(outcomes.unknown):
        stored = sorted(seen - {*outcomes.rows, *absent})
        raise BadInput(
            f"--at-risk {absent[0]}: no row has that {outcomes.header}. "
            f"The export has {_listing(outcomes.spelt, outcomes.rows)}."
            + (f" Also known: {', '.join(stored)}." if stored else "")
        )
    at_risk = outcomes.at_risk or (folded(earlier.at_risk) if earlier else [])
    return Form(
        tables=dataset.tables, spellings=dataset.spellings, at_risk=at_risk, unknown=outcomes.unknown, seen=sorted(seen)
    )
