"""Outcome values to labels: at risk, not at risk, or not known yet."""

import difflib
import re

import numpy as np
import pandas as pd

from threshold_core.errors import BadInput
from threshold_core.sources import values
from threshold_core.sources.sheet import Sheet
from threshold_core.sources.source import Source
from threshold_core.tables import Bools, Floats

MAX_VALUES = 200
_ONE_IS_GOOD = re.compile("pass|succe|complet|graduat|retain|retention|persist|certif")


def says_left(sheet: Sheet, key: str) -> Bools:
    return sheet.spread(key, sheet.distinct(key).str.match(r"(?i)withdr|drop|left|unenrol|discontinu|w[fp]?$"))


def read_outcomes(sheet: Sheet, key: str, source: Source) -> tuple[Floats, list[tuple[str, int, str]]]:
    """Each row's label (1, 0 or NaN), and each value with its count and class."""
    header = sheet.headers.get(key, key)
    outcomes = values.categories(sheet, key)
    spelt = sheet.text(key).groupby(outcomes).min()
    counts = outcomes.value_counts().sort_index()
    listing = ", ".join(f"{spelt[value]} ({counts[value]:,})" for value in counts.index[:MAX_VALUES])

    def refuse(problem: str, *, listed: bool = False) -> None:
        sheet.findings.refuse(BadInput(problem + (f" It has {listing}." if listed else ""), without_data=problem))

    if len(counts) > MAX_VALUES:
        refuse(f"{sheet.name}: {header} has {len(counts):,} different values, which is too many for an outcome.")
        return np.full(len(sheet), np.nan), []

    def folded(names: tuple[str, ...]) -> set[str]:
        return set(values.fold(pd.Series(names, dtype="str")).dropna())

    at_risk, unknown = folded(source.at_risk), folded(source.unknown)
    if both := at_risk & unknown:
        refuse(f"{min(both)} is named by both --at-risk and --unknown. Choose one.")
    known = set(counts.index) - unknown
    if not at_risk and known:
        if not known <= {"0", "1"} or _ONE_IS_GOOD.search(key):
            refuse(f"{sheet.name}: say with --at-risk which values of {header} mean at risk.", listed=True)
            return np.full(len(sheet), np.nan), []
        at_risk = {"1"}
    for option, named in (("--at-risk", at_risk), ("--unknown", unknown)):
        for value in sorted(named - set(counts.index)):
            misspelt = difflib.get_close_matches(value, known - at_risk, cutoff=0.8)
            if misspelt or (option == "--at-risk" and len(known) > 1 and not known & at_risk):
                refuse(f"{option} {value}: no row of {sheet.name} has that {header}.", listed=True)

    def class_of(value: str) -> str:
        return "at risk" if value in at_risk else "not at risk" if value in known else "not known yet"

    summary = [(str(spelt[value]), int(counts[value]), class_of(value)) for value in counts.index]
    if blanks := int(outcomes.isna().sum()):
        summary.append(("(blank)", blanks, "not known yet"))
    return np.where(outcomes.isin(known), outcomes.isin(at_risk), np.nan), summary
