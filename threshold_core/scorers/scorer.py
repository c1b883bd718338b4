"""What every scorer does. Sweeps, the gate and the queue know no more of one than this."""

from collections.abc import Collection, Sequence
from typing import Protocol

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.examples import Examples
from threshold_core.domain.load import Column
from threshold_core.domain.model import Model, ModelFacts, Parameters
from threshold_core.features.catalogue import Catalogue
from threshold_core.scorers.given import GivenScorer
from threshold_core.scorers.model.scorer import ModelScorer
from threshold_core.scorers.rules import RulesScorer


class Scorer(Protocol):
    @property
    def kinds(self) -> Sequence[str]:
        """That its examples need features for. See ModelFacts."""

    @property
    def only(self) -> Collection[str] | None:
        """The features that its scores depend on, if they are few."""

    def scores(self, examples: Examples) -> Floats:
        """From 0 to 1, in float64. A row's score does not depend on the other rows."""

    def reasons(self, examples: Examples, wanted: Bools, columns: Sequence[Column]) -> list[list[str]]:
        """For each wanted row. The examples are all of tonight's."""


def scorer_from(parameters: Parameters, facts: ModelFacts) -> Scorer:
    match facts.scorer:
        case "model":
            return ModelScorer(parameters, Catalogue(facts.question, facts.kinds))
        case "rules":
            return RulesScorer(facts.rules)
        case "given":
            return GivenScorer()


def scorer_of(model: Model) -> Scorer:
    return scorer_from(model.parameters, model.facts)
