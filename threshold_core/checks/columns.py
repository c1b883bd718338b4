"""Stops a night on columns from which the past says nothing true about tonight. It never judges the model."""

import numpy as np
import pandas as pd

from threshold_core.checks.inspection import Inspection
from threshold_core.domain import inputs
from threshold_core.domain.arrays import Cells, Floats, Ints, roc_auc
from threshold_core.domain.dataset import conformed
from threshold_core.domain.display import percent
from threshold_core.domain.load import Column
from threshold_core.questions.tonight import Tonight

GIVES_AWAY = 0.965  # ROC-AUC. Honest columns reach 0.90 in the UCI dropout data, and 0.94 in small samples of it
MOSTLY_EMPTY = 0.5
GROSS_GAP = 0.5  # between the past's distribution and tonight's
CLEAR_GAP = 0.3  # enough, if the scale differs too
GROSS_SCALE = 3
BINS = 20
FOLDS = 5
SAMPLE = 20_000


def _groups(cells: Cells) -> Ints:
    """Values, or bands of them where a number has many, with blank as a value."""
    if cells.dtype.kind == "f" and cells.nunique() > BINS:
        cells = (cells.rank(pct=True) * BINS).round()
    return pd.factorize(cells, use_na_sentinel=False)[0]


def _auc_alone(cells: Cells, labels: Floats) -> float:
    """The better of the column's own order and of each value's share at risk, the latter taken out of fold."""
    if labels.min() == labels.max():
        return 0.5
    group, fold = _groups(cells), np.arange(len(cells)) % FOLDS
    bad, size = np.zeros((2, group.max() + 1, FOLDS))
    np.add.at(bad, (group, fold), labels)
    np.add.at(size, (group, fold), 1)
    others_bad, others = (totals.sum(axis=1, keepdims=True) - totals for totals in (bad, size))
    best = roc_auc(((others_bad + labels.mean()) / (others + 1))[group, fold], labels) or 0
    if cells.dtype.kind == "f":
        in_order = roc_auc(cells.fillna(cells.median()).fillna(0).to_numpy(), labels) or 0
        best = max(best, in_order, 1 - in_order)
    return best


def gives_outcome_away(past: Cells, labels: Floats) -> str | None:
    auc = _auc_alone(past, labels)
    return f"all but gives the outcome away (alone, ROC-AUC {auc:.2f})" if auc >= GIVES_AWAY else None


def empty_tonight(past: Cells, tonight: Cells) -> str | None:
    """Mostly empty tonight, by more than chance allows for so few learners."""
    was, now = float(past.notna().mean()), float(tonight.notna().mean())
    by_chance = 3 * np.sqrt(was * (1 - was) * (1 / len(past) + 1 / len(tonight)))
    if now < MOSTLY_EMPTY * was and was - now > by_chance and was * len(tonight) >= 3:
        return f"is filled for {percent(was)} of learners whose outcome is known, and for {percent(now)} of tonight's"
    return None


def largest_gap(some: Floats, others: Floats) -> float:
    """Between two distributions (Kolmogorov-Smirnov). SciPy's would add its import to every night."""
    values = np.concatenate([some, others])
    ours, theirs = (np.searchsorted(np.sort(each), values, "right") / len(each) for each in (some, others))
    return float(np.abs(ours - theirs).max())


def differs_grossly(past: Cells, tonight: Cells) -> str | None:
    """By the largest gap between the two distributions, less what chance allows."""
    past, tonight = past.dropna(), tonight.dropna()
    if past.nunique() < 2 or tonight.empty:  # the model does not use a column that never varied
        return None
    by_chance = np.sqrt(1 / len(past) + 1 / len(tonight))
    if past.dtype.kind != "f":
        unseen = float((~tonight.isin(past.unique())).mean())
        gross = unseen - by_chance > GROSS_GAP
        return f"has values never seen before for {percent(unseen)} of tonight's learners" if gross else None
    gap = largest_gap(past.to_numpy(), tonight.to_numpy()) - by_chance
    # Totals keep many learners near zero in any window, which hides part of the gap. Their upper ends show it.
    low, high = sorted([past.quantile(0.9), tonight.quantile(0.9)])
    if gap > GROSS_GAP or (gap > CLEAR_GAP and 0 < GROSS_SCALE * low < high):
        return f"is typically {past.median():g} for past learners and {tonight.median():g} for tonight's"
    return None


def _lost(before: list[Column], now: list[Column]) -> dict[str, str]:
    """Columns that fed the last model, and have since gone or emptied. A table without most of them is new."""
    fed, by_key = [column for column in before if column.feeds], {column.key: column for column in now}
    gone = [was.name for was in fed if was.key not in by_key]
    findings = dict.fromkeys(gone if len(gone) <= max(1, len(fed) / 2) else (), "fed the last model and is missing")
    for was in fed:
        column = by_key.get(was.key)
        if not column or (column.named and not was.named):
            continue
        if (column.feeds or column.why_not == "empty") and column.filled < MOSTLY_EMPTY * was.filled:
            findings[column.name] = (
                f"was {percent(was.filled)} filled for the last model, and is now {percent(column.filled)}"
            )
    return findings


def _sample(enrolments: pd.DataFrame) -> pd.DataFrame:
    return enrolments.iloc[:: 1 + len(enrolments) // SAMPLE]


def _cells(partitions: list[pd.DataFrame], column: Column) -> Cells:
    return pd.concat(conformed(attributes, column) for attributes in partitions).sort_index()


def _misleading(tonight: Tonight) -> dict[str, str]:
    """A column named with --feature is the user's own judgement, and is not tested."""
    columns = [column for column in tonight.load.columns if column.feeds and not column.named]
    if not columns:
        return {}
    college, past = tonight.college, _sample(tonight.past)
    past_cells, current_cells = college.attributes_of(past), college.attributes_of(_sample(tonight.current))
    findings = {}
    for column in columns:
        before, now = _cells(past_cells, column), _cells(current_cells, column)
        finding = gives_outcome_away(before, past["at_risk"].to_numpy())
        if len(now):
            differs = differs_grossly(before, now)
            if differs and column.kind == "category":  # a sample misses most values of a column that has thousands
                differs = differs_grossly(_cells(college.attributes_of(tonight.past), column), now)
            finding = finding or empty_tonight(before, now) or differs
        if finding:
            findings[column.name] = finding
    return findings


def past_does_not_apply(inspection: Inspection) -> str | None:
    tonight = inspection.tonight
    if tonight.scorer != "model":
        return None
    # An attribute that has since become one of the declared columns is not lost.
    now_declared = inputs.ENROLMENTS.optional if tonight.college.dated else ()
    last_columns = [column for column in inspection.last_columns if column.key not in now_declared]
    findings = _lost(last_columns, tonight.load.columns) | _misleading(tonight)
    if not findings:
        return None
    listing = "".join(f"\n  {name} {finding}." for name, finding in findings.items())
    return (
        f"The night stopped, because past evidence would not apply to tonight's learners:{listing}\n"
        "Mend the export, or load it again with --ignore COLUMN to leave a column out "
        "or --feature COLUMN to use it all the same."
    )


CHECKS = [past_does_not_apply]
