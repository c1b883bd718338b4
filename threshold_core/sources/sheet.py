"""A table as text, with what is needed to point at one of its cells."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from threshold_core.errors import BadInput
from threshold_core.sources.source import Spelling
from threshold_core.tables import Bools, Ints


def key_of(name: str) -> str:
    """One key for `Learner ID`, `learner-id` and `LEARNER_ID`."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("%", " pct ").replace("#", " no ")
    return re.sub(r"[\W_]+", "_", plain).strip("_")


@dataclass(frozen=True)
class Sheet:
    """Columns are categorical, so each distinct text is held, and later parsed, only once."""

    name: str
    cells: pd.DataFrame  # stripped text by column key, indexed by the row number that a spreadsheet would show
    headers: dict[str, str]  # each key as the file spells it
    spelling: Spelling

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, key: str) -> bool:
        return key in self.cells

    def distinct(self, key: str) -> "pd.Series[str]":
        """The column's different texts. A column that the file lacks is blank throughout."""
        return pd.Series(self.cells[key].cat.categories if key in self else [""], dtype="str")

    def codes(self, key: str) -> Ints:
        """Each row's place in `distinct`."""
        return np.asarray(self.cells[key].cat.codes) if key in self else np.zeros(len(self), np.int8)

    def spread(self, key: str, per_distinct: "pd.Series[Any] | NDArray[Any]") -> NDArray[Any]:
        """From one value per distinct text to one value per row."""
        return np.asarray(np.asarray(per_distinct)[self.codes(key)])

    def text(self, key: str) -> "pd.Series[str]":
        return self.distinct(key).take(self.codes(key)).reset_index(drop=True)

    def where(self, keep: Bools) -> "Sheet":
        kept = {key: cells.cat.remove_unused_categories() for key, cells in self.cells.loc[keep].items()}
        return replace(self, cells=pd.DataFrame(kept))

    def renamed(self, keys: dict[str, str]) -> "Sheet":
        """Other keys for some columns. Errors still use the file's own headers."""
        headers = {keys.get(key, key): header for key, header in self.headers.items()}
        return replace(self, cells=self.cells.rename(columns=keys), headers=headers)

    def row_number(self, place: int) -> int:
        return int(self.cells.index[place])

    def refuse(self, place: int, key: str, problem: str) -> NoReturn:
        cell = f"{self.name}, row {self.row_number(place)}: {self.headers.get(key, key)}"
        raise BadInput(f"{cell} {problem}", without_data=f"{cell} cannot be used. `threshold run` shows why.")

    def refuse_rows(self, bad: "Bools | pd.Series[bool]", key: str, problem: str | Callable[[int], str]) -> None:
        """Refuse the first bad row, if any. A plain `problem` follows the cell's text."""
        if bad.any():
            place = int(np.argmax(bad))
            if callable(problem):
                self.refuse(place, key, problem(place))
            text = self.distinct(key).iloc[self.codes(key)[place]]
            self.refuse(place, key, f"is {text[:60]!r}, {problem}" if text else f"is empty. {FILL_IT_IN}")

    def refuse_texts(self, bad: "Bools | pd.Series[bool]", key: str, problem: str) -> None:
        """As `refuse_rows`, with one verdict per distinct text."""
        if bad.any():
            self.refuse_rows(self.spread(key, bad), key, problem)

    def require(self, *keys: str) -> None:
        for key in keys:
            self.refuse_texts(self.distinct(key) == "", key, FILL_IT_IN)

    def require_unique(self, *keys: str) -> None:
        present = [key for key in keys if key in self]
        rows = self.cells[present]

        def repeats(place: int) -> str:
            first = self.row_number(int(np.argmax((rows == rows.iloc[place]).all(axis=1))))
            return f"repeats row {first} ({', '.join(rows.iloc[place])}). Keep one of the two."

        self.refuse_rows(rows.duplicated(), keys[0], repeats)


FILL_IT_IN = "Fill it in or remove the row."
