"""Every feature, and what its columns are called."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from threshold_core.domain.load import ATTRIBUTE, Column
from threshold_core.domain.question import QuestionName
from threshold_core.features import across_courses, activity, attendance, history, marks, term, transcript, work
from threshold_core.features.feature import Feature, Feeds
from threshold_core.features.snapshot import Moment, Snapshot, TermSnapshot

type AnyFeature = Feature[Snapshot] | Feature[TermSnapshot]

# Columns of examples that are taken as they were loaded. The first two are categories.
SUBJECT, PROGRAMME, GIVEN_SCORE = "course", "programme", "given_score"


def of_enrolments(kinds: Sequence[str]) -> list[Feature[Snapshot]]:
    """For the question `course`. The kinds are of activity."""
    own = [*history.FEATURES, *activity.FEATURES, *attendance.FEATURES, *work.FEATURES, *marks.FEATURES]
    return [*own, *transcript.FEATURES, *(feature for kind in kinds for feature in activity.of_kind(kind))]


def of_terms(kinds: Sequence[str]) -> list[Feature[TermSnapshot]]:
    """For the question `return`. The kinds are of outcome."""
    own = [*term.FEATURES, *across_courses.FEATURES]
    return [*own, *transcript.FEATURES, *(feature for kind in kinds for feature in term.of_outcome(kind))]


def wanted[Now: Moment](
    features: list[Feature[Now]], filled: Collection[str], only: Collection[str] | None, *, facts: bool
) -> list[Feature[Now]]:
    """Those that are worth working out. `filled` is the college's."""
    possible = [each for each in features if not each.needs or each.needs in filled]
    asked_for = [each for each in possible if only is None or each.name in only or each.likens]
    return [each for each in asked_for if facts or each.feeds or each.likens]


@dataclass(frozen=True)
class Catalogue:
    """The features of one model."""

    question: QuestionName
    kinds: Sequence[str]

    @cached_property
    def features(self) -> Sequence[AnyFeature]:
        return of_terms(self.kinds) if self.question == "return" else of_enrolments(self.kinds)

    @cached_property
    def by_column(self) -> dict[str, tuple[AnyFeature, Feeds]]:
        """What feeds the model."""
        return {feature.name + way.suffix: (feature, way) for feature in self.features for way in feature.feeds}

    def in_words(self, columns: Sequence[Column]) -> dict[str, str]:
        """For each column that examples can have, and each fact."""
        built = {name: feature.words + way.words for name, (feature, way) in self.by_column.items()}
        facts = {feature.name: feature.words for feature in self.features if not feature.feeds}
        as_loaded = {SUBJECT: "course", PROGRAMME: "programme", GIVEN_SCORE: "the given score"}
        return built | facts | as_loaded | {ATTRIBUTE + column.key: column.name for column in columns}

    def readable(self, features: pd.DataFrame) -> pd.DataFrame:
        """The numbers whose values mean something to a reader as they stand."""
        declared = {feature.name for feature in self.features if feature.readable}
        numbers = (str(name) for name, cells in features.items() if cells.dtype.kind == "f")
        return features[[name for name in numbers if name in declared or name.startswith(ATTRIBUTE)]]


def signature(question: QuestionName) -> list[tuple[str, int]]:
    """Changes when stored models and features no longer fit the declarations."""
    return sorted((name, feature.version) for name, (feature, _) in Catalogue(question, ["any"]).by_column.items())
