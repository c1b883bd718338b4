"""Parses the columns that `domain/inputs.py` declares, each by its kind."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Cells, Floats
from threshold_core.domain.inputs import InputColumn, InputTable
from threshold_core.sources.parse import values
from threshold_core.sources.read.text_table import TextTable, blank

type DatesOf = Callable[[TextTable, str], Floats]  # each row's day number in a column


def distinct_amounts(table: TextTable, key: str) -> Floats:
    numbers = values.distinct_numbers(table, key)
    table.refuse_texts(numbers < 0, key, "which is below zero.")
    return numbers


def _cells(table: TextTable, column: InputColumn, dates_of: DatesOf) -> Cells | Floats:
    key = column.name
    if key not in table and column.kind not in ("id", "text", "category"):
        return np.full(len(table), np.nan)
    match column.kind:
        case "id":
            return table.text(key)
        case "text":
            return table.text(key) if column.required else table.text(key).mask(blank(table.text(key)))
        case "category":
            return values.categories(table, key)
        case "date":
            return dates_of(table, key)
        case "number":
            return values.numbers(table, key)
        case "amount":
            return table.spread(key, distinct_amounts(table, key))
        case "grade":
            return values.grades(table, key)
        case "yes or no":
            return values.yes_no(table, key).astype(float)


def declared_columns(
    table: TextTable, declared: InputTable, dates_of: DatesOf = values.dates, *, but: Collection[str] = ()
) -> pd.DataFrame:
    """A column that the file lacks is blank throughout."""
    columns = [column for column in declared.columns if column.name not in but]
    return pd.DataFrame({column.key: _cells(table, column, dates_of) for column in columns})
