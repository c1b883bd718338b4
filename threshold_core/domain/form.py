"""The form of a source, as a person loaded it. A night reads only what has that form."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    import pandas as pd

_MARK = re.compile(r"-?\d+(\.\d+)?(e[+-]\d+)?")


class Form(BaseModel):
    """Outcome values and statuses are in the one spelling that `sources.parse.values.fold` gives."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tables: dict[str, list[str]]  # the keys of each table's columns
    spellings: dict[str, dict[str, str]] = {}  # for each table, the order of dates and the decimal mark that it showed
    at_risk: list[str]
    at_risk_below: float | None = None  # classes the outcomes that are numbers, which `seen` does not list
    unknown: list[str]
    seen: list[str]  # outcome values that a person was shown, or that the format declares
    absent: list[str] = []
    excused: list[str] = []
    statuses: list[str] = []  # of attendance, that a person was shown
    # Schema 0001 held a class and no value, so its rows have stand-in values. These are their labels.
    stand_ins: dict[str, float] = {}
    complete: bool = True  # not for a load from schema 0001, until its source has been read again
    thin_runs: list[tuple[str, str]] = []  # course runs that a person loaded with less activity or work than is stored
    retired_kinds: list[str] = []  # of activity, that the source now calls otherwise. Older days may still have them
    dropped: dict[int, int] = {}  # by run key, how many learners the nights since then have taken off a finished run

    @property
    def is_classed(self) -> bool:
        """Rules, and the question `return`, do without."""
        return bool(self.at_risk or self.at_risk_below is not None)

    @property
    def labelling(self) -> tuple[dict[str, float], float | None]:
        """Equal for forms that give every outcome the same label."""
        return self._labels, self.at_risk_below

    @property
    def _labels(self) -> dict[str, float]:
        results = [value for value in self.seen if value not in self.unknown] if self.is_classed else []
        return {value: float(value in self.at_risk) for value in results} | self.stand_ins

    def labels_of(self, values: Iterable[str]) -> dict[str, float]:
        """1 for each of them that is at risk, and 0 for each that is not. Any other gives no label."""
        below, named = self.at_risk_below, {*self.at_risk, *self.unknown}
        if below is None:
            return self._labels
        marks = [value for value in values if _MARK.fullmatch(value) and value not in named]
        return self._labels | {mark: float(float(mark) < below) for mark in marks}

    def label(self, outcomes: pd.Series[str]) -> pd.Series[float]:
        coded = outcomes.astype("category")
        return coded.map(self.labels_of(coded.cat.categories)).astype(float)

    def absence(self, statuses: pd.Series[str]) -> pd.Series[float]:
        """1 for absent and 0 for present. Any other, such as an excused absence, counts neither way."""
        counted = [status for status in self.statuses if status not in self.excused]
        absence_of = {status: float(status in self.absent) for status in counted}
        return statuses.astype("category").map(absence_of).astype(float)

    @property
    def lists_only_absences(self) -> bool:
        return set(self.statuses) <= {*self.absent, *self.excused}
