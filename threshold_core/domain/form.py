"""The form of a source, as a person loaded it. A night reads only what has that form."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    import pandas as pd


class Form(BaseModel):
    """Outcome values are in the one spelling that `sources.parse.values.fold` gives."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tables: dict[str, list[str]]  # the keys of each table's columns
    spellings: dict[str, dict[str, str]] = {}  # for each table, the order of dates and the decimal mark that it showed
    at_risk: list[str]
    unknown: list[str]
    seen: list[str]  # outcome values that a person was shown, or that the format declares
    # Schema 0001 held a class and no value, so its rows have stand-in values. These are their labels.
    stand_ins: dict[str, float] = {}
    complete: bool = True  # not for a load from schema 0001, until its source has been read again
    thin_runs: list[tuple[str, str]] = []  # course runs that a person loaded with less activity or work than is stored
    dropped: dict[int, int] = {}  # by run key, how many learners the nights since then have taken off a finished run

    @property
    def labels(self) -> dict[str, float]:
        """1 for each value that is at risk, and 0 for each that is not. Any other gives no label."""
        known = {value: float(value in self.at_risk) for value in self.seen if value not in self.unknown}
        return known | self.stand_ins

    def label(self, outcomes: "pd.Series[str]") -> "pd.Series[float]":
        return outcomes.map(self.labels).astype(float)
