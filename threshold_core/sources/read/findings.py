"""What a reading finds. A load stops at the first problem; a dry run lists it and goes on."""

from dataclasses import dataclass, field

import numpy as np

from threshold_core.domain.arrays import Bools, Ints
from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput, Unfound
from threshold_core.domain.load import ColumnReading, TableReading

ROWS_LISTED = 50  # with one problem in one column; the rest are counted


@dataclass
class Findings:
    dry_run: bool = False
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # task logs show these, so they quote nothing about a learner
    news: list[str] = field(default_factory=list)  # likewise
    rows: dict[str, int] = field(default_factory=dict)  # by table
    columns: dict[str, dict[str, ColumnReading]] = field(default_factory=dict)  # by table, then header
    unfound: list[Unfound] = field(default_factory=list)  # those of the problems that a mapping could mend
    mapping: str = ""
    _spelt: dict[tuple[str, str], set[str]] = field(default_factory=dict)
    _mentioned: dict[tuple[str, str], Ints] = field(default_factory=dict)

    def refuse(self, error: BadInput) -> None:
        if isinstance(error, Unfound):
            self.unfound.append(error)
        if not self.dry_run:
            raise error from None
        self.problems.append(str(error))

    def more_like_it(self, place: str, rows: int) -> None:
        if rows > 0:
            self.problems.append(f"{place} has the same problem in {count(rows, 'more row')}.")

    def first_mention(self, table: str, header: str, rows: Ints) -> Bools:
        """Which of these cells have no problem listed yet: what follows from the first is not news."""
        before = self._mentioned.get((table, header), rows[:0])
        self._mentioned[table, header] = np.union1d(before, rows)
        return ~np.isin(rows, before)

    def tables(self) -> list[TableReading]:
        return [TableReading(name, self.rows[name], list(columns.values())) for name, columns in self.columns.items()]

    def read_as(self, table: str, header: str, how: str) -> None:
        if column := self.columns.get(table, {}).get(header):
            column.read_as = how

    def grouped_as(self, table: str, header: str, groups: dict[str, int]) -> None:
        if column := self.columns.get(table, {}).get(header):
            column.groups = groups

    def spelt(self, table: str, option: str, way: str) -> None:
        self._spelt.setdefault((table, option), set()).add(way)

    def spelling_of(self, table: str) -> dict[str, str]:
        """The options that would settle its dates and numbers as they were read, where all its columns agree."""
        return {option: min(ways) for (name, option), ways in self._spelt.items() if name == table and len(ways) == 1}

    def used_as(self, table: str, header: str, use: str) -> None:
        if column := self.columns.get(table, {}).get(header):
            column.use = use
