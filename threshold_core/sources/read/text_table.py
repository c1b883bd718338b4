"""A table as text, with what is needed to point at one of its cells."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from threshold_core.domain.arrays import Bools, Ints
from threshold_core.domain.errors import BadInput
from threshold_core.domain.source import Spelling
from threshold_core.sources.read.findings import ROWS_LISTED, Findings

BLANKS = ("", "na", "n/a", "#n/a", "nan", "nat", "null", "\\n", "?", "-", "--", "\u2013", "\u2014")
FILL_IT_IN = "Fill it in or remove the row."


def blank(texts: pd.Series[str]) -> Bools:
    return texts.str.lower().isin(BLANKS).to_numpy()


def key_of(name: str) -> str:
    """One key for `Learner ID`, `learner-id` and `LEARNER_ID`."""
    plain = unicodedata.normalize("NFKC", name).casefold().replace("%", " pct ").replace("#", " no ")
    return re.sub(r"[\W_]+", "_", plain).strip("_")


class Part(NamedTuple):
    """One of the files that a table was joined from."""

    name: str
    start: int  # the index of its first row
    shift: int  # what was added to its row numbers to make them follow on


@dataclass(frozen=True)
class TextTable:
    """Columns are categorical, so each distinct text is held, and later parsed, only once."""

    name: str
    cells: pd.DataFrame  # stripped text by column key, indexed by the row number that a spreadsheet would show
    headers: dict[str, str]  # each key as the file spells it
    spelling: Spelling
    findings: Findings
    separator: str = ""  # none where numbers have a type of their own: a workbook, Parquet or a database
    parts: tuple[Part, ...] = ()
    unread: bool = False  # in a dry run, stands in for a table that was refused whole

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, key: str) -> bool:
        return key in self.cells

    def distinct(self, key: str) -> pd.Series[str]:
        """The column's different texts. A column that the file lacks is blank throughout."""
        return pd.Series(self.cells[key].cat.categories if key in self else [""], dtype="str")

    def codes(self, key: str) -> Ints:
        """Each row's place in `distinct`."""
        return pd.Categorical(self.cells[key], copy=False).codes if key in self else np.zeros(len(self), np.int8)

    def spread(self, key: str, per_distinct: pd.Series[Any] | NDArray[Any]) -> NDArray[Any]:
        """From one value per distinct text to one value per row."""
        return np.asarray(np.asarray(per_distinct)[self.codes(key)])

    def text(self, key: str) -> pd.Series[str]:
        return self.distinct(key).take(self.codes(key)).reset_index(drop=True)

    def where(self, keep: Bools) -> TextTable:
        kept = {key: cells.cat.remove_unused_categories() for key, cells in self.cells.loc[keep].items()}
        return replace(self, cells=pd.DataFrame(kept))

    def without(self, keys: Collection[str]) -> TextTable:
        headers = {key: header for key, header in self.headers.items() if key not in keys}
        return replace(self, cells=self.cells.drop(columns=list(keys)), headers=headers)

    def renamed(self, keys: dict[str, str]) -> TextTable:
        """Other keys for some columns. Errors still use the file's own headers."""
        headers = {keys.get(key, key): header for key, header in self.headers.items()}
        return replace(self, cells=self.cells.rename(columns=keys), headers=headers)

    def with_columns(self, **columns: pd.Series[str] | pd.Categorical[Any]) -> TextTable:
        added = {key: pd.Categorical(cells) for key, cells in columns.items()}
        return replace(self, cells=self.cells.assign(**added), headers={key: key for key in added} | self.headers)

    def free_cells(self) -> None:
        """For everybody who holds this table. Its rows keep their numbers."""
        for key in list(self.cells):
            del self.cells[key]

    def part_of(self, places: Ints) -> Ints:
        return np.searchsorted([part.start for part in self.parts], self.cells.index[places], side="right") - 1

    def locate(self, place: int) -> tuple[str, int]:
        """A row's file, and its number there."""
        index = int(self.cells.index[place])
        if not self.parts:
            return self.name, index
        part = self.parts[bisect_right(self.parts, index, key=lambda part: part.start) - 1]
        return part.name, index - part.shift

    def read_as(self, key: str, how: str) -> None:
        if key in self:
            self.findings.read_as(self.name, self.headers[key], how)

    def refuse(self, place: int, key: str, problem: str, kind: str = "") -> None:
        """Raises, unless this is a dry run. Callers must be able to go on with the bad value.

        Where the `problem` quotes a cell, `kind` says it without, for task logs and alerts.
        """
        cell = "{}, row {}: {}".format(*self.locate(place), self.headers.get(key, key))
        self.findings.refuse(BadInput(f"{cell} {problem}", without_data=f"{cell} {kind or problem}"))

    def refuse_rows(
        self,
        bad: Bools | pd.Series[bool],
        key: str,
        problem: str,
        *,
        in_detail: Callable[[int], str] | None = None,
        once: bool = False,
    ) -> None:
        """The `problem` follows the cell's text, and quotes none. `once`: one option would settle every row."""
        if not bad.any():
            return
        header = self.headers.get(key, key)
        places = np.flatnonzero(bad)
        if self.findings.dry_run:
            places = places[self.findings.first_mention(self.name, header, np.asarray(self.cells.index[places]))]
        for place in places[: 1 if once else ROWS_LISTED].tolist():
            text = self.distinct(key).iloc[self.codes(key)[place]]
            kind = f"has a value {problem}" if text else f"is empty. {FILL_IT_IN}"
            quoted = f"is {text[:60]!r}, {problem}" if text else kind
            self.refuse(place, key, in_detail(place) if in_detail else quoted, kind)
        if not once:
            self.findings.more_like_it(f"{self.name}: {header}", len(places) - ROWS_LISTED)

    def refuse_texts(self, bad: Bools | pd.Series[bool], key: str, problem: str, *, once: bool = False) -> None:
        """As `refuse_rows`, with one verdict per distinct text."""
        if bad.any():
            self.refuse_rows(self.spread(key, bad), key, problem, once=once)

    def require(self, *keys: str) -> None:
        for key in keys:
            self.refuse_texts(self.distinct(key) == "", key, FILL_IT_IN)

    def require_id(self, key: str) -> None:
        self.refuse_texts(blank(self.distinct(key)), key, f"which stands for a blank. {FILL_IT_IN}")

    def require_rows(self) -> None:
        if not len(self) and not self.unread:
            self.findings.refuse(BadInput(f"{self.name} has a header and no rows."))

    def require_unique(self, *keys: str, but: Bools | None = None) -> None:
        rows = self.cells[[key for key in keys if key in self]]
        counts = np.ones(len(self), bool) if but is None else ~but

        def repeats(place: int) -> str:
            file, first = self.locate(int(np.argmax((rows == rows.iloc[place]).all(axis=1) & counts)))
            elsewhere = "" if file == self.locate(place)[0] else f" of {file}"
            return f"repeats row {first}{elsewhere} ({', '.join(rows.iloc[place])}). Keep one of the two."

        repeated = np.zeros(len(self), bool)
        repeated[counts] = rows[counts].duplicated()
        self.refuse_rows(repeated, keys[0], "which repeats an earlier row. Keep one of the two.", in_detail=repeats)
