"""Every feature, and what its columns are called."""

from collections.abc import Sequence

import pandas as pd

from threshold_core.domain.load import ATTRIBUTE, Column
from threshold_core.features import activity, history, marks, work
from threshold_core.features.feature import Feature, Feeds

DECLARED = [*history.FEATURES, *activity.FEATURES, *work.FEATURES, *marks.FEATURES]
SUBJECT = "course"  # the one built feature that is a category


def features_with(kinds: Sequence[str]) -> list[Feature]:
    return [*DECLARED, *(feature for kind in kinds for feature in activity.of_kind(kind))]


def signature() -> list[tuple[str, int]]:
    """Changes when stored models and features no longer fit the declarations."""
    return sorted((name, feature.version) for name, (feature, _) in by_column(["any"]).items())


def by_column(kinds: Sequence[str]) -> dict[str, tuple[Feature, Feeds]]:
    """What feeds the model."""
    return {feature.name + way.suffix: (feature, way) for feature in features_with(kinds) for way in feature.feeds}


def in_words(columns: Sequence[Column], kinds: Sequence[str]) -> dict[str, str]:
    """For each column that examples can have."""
    built = {name: feature.words + way.words for name, (feature, way) in by_column(kinds).items()}
    return built | {SUBJECT: "course"} | {ATTRIBUTE + column.key: column.name for column in columns}


def readable(features: pd.DataFrame) -> pd.DataFrame:
    """The numbers whose values mean something to a reader as they stand."""
    declared = {feature.name for feature in DECLARED if feature.readable}
    numbers = (str(name) for name, cells in features.items() if cells.dtype.kind == "f")
    return features[[name for name in numbers if name in declared or name.startswith(ATTRIBUTE)]]
