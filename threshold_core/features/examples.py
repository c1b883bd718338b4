"""A block's examples, in either shape of data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.features.activity import activity_features
from threshold_core.features.cohort import FACT, Cohort
from threshold_core.features.history import history_features, other_enrolments
from threshold_core.features.work import work_features
from threshold_core.tables import Block, Cells, Column, Events, Examples, Ints

VERSION = 2  # raise it when a feature changes its meaning: stored models then retrain
ATTRIBUTE = "column:"  # before a user's column key, to keep it apart from the features built here


@dataclass(frozen=True)
class Recipe:
    columns: Sequence[Column]
    kinds: Sequence[str]
    mark_delay_days: int
    active_anywhere: Ints  # the dates on which any course run has activity


def conformed(attributes: pd.DataFrame, column: Column) -> Cells:
    """Course runs kept from earlier loads may lack a column, or have read it as the other kind."""
    cells = attributes[column.key] if column.key in attributes else pd.Series(np.nan, index=attributes.index)
    if column.kind == "number":
        return pd.to_numeric(cells, errors="coerce").astype(float)
    return cells.astype("str").str.removesuffix(".0") if cells.dtype.kind == "f" else cells.astype("str")


def undated_examples(block: Block, attributes: pd.DataFrame, recipe: Recipe) -> Examples:
    roster = block.roster
    attributes = attributes.reindex(roster.index)  # a frame without columns is stored without rows
    cells = {column: conformed(attributes, column) for column in recipe.columns if column.kind}
    return Examples(
        roster[["enrolment_key", "lot"]].assign(
            course=block.course, term=block.term, day=np.nan, label=roster["at_risk"]
        ),
        pd.DataFrame({ATTRIBUTE + column.key: cells[column] for column in cells if column.feeds}, index=roster.index),
        pd.DataFrame({column.title: cells[column] for column in cells if column.protected}, index=roster.index),
        pd.DataFrame(index=roster.index),
    )


def dated_examples(
    block: Block, attributes: pd.DataFrame, events: Events, everyone: pd.DataFrame, days: Ints, recipe: Recipe
) -> Examples:
    """One example for each of the course `days` and each enrolment that was active on it."""
    cohort = Cohort.of(block, days)
    built = {
        "day": cohort.days + cohort.zeros(),
        "enrolled_on_day": np.where(np.isinf(cohort.joined), np.nan, cohort.joined) + cohort.zeros(),
        **activity_features(cohort, events.activity, recipe.kinds, recipe.active_anywhere),
        **work_features(cohort, events.assessments, events.submissions, recipe.mark_delay_days),
        **history_features(cohort, block.course, other_enrolments(block, everyone)),
    }
    day, who = np.nonzero(cohort.active)
    rows, features, protected, _ = (
        frame.take(who).reset_index(drop=True) for frame in undated_examples(block, attributes, recipe).frames()
    )
    facts = {name.removeprefix(FACT): built.pop(name)[cohort.active] for name in list(built) if name.startswith(FACT)}
    matrix = np.array([values[cohort.active] for values in built.values()], np.float32)
    features = pd.DataFrame(matrix.T, columns=list(built), copy=False).join(features.assign(course=block.course))
    return Examples(rows.assign(day=days[day].astype(float)), features, protected, pd.DataFrame(facts, rows.index))
