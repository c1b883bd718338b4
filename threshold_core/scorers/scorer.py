"""What every scorer does. Sweeps, the gate and the queue know no more of one than this."""

from collections.abc import Sequence
from typing import Protocol

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.examples import Examples
from threshold_core.domain.load import Column
from threshold_core.domain.model import Model
from threshold_core.scorers.model.scorer import ModelScorer


class Scorer(Protocol):
    @property
    def kinds(self) -> Sequence[str]:
        """Of activity, that its examples need features for."""

    def scores(self, examples: Examples) -> Floats:
        """From 0 to 1, in float64. A row's score does not depend on the other rows."""

    def reasons(self, examples: Examples, wanted: Bools, columns: Sequence[Column]) -> list[list[str]]:
        """For each wanted row. The examples are all of tonight's."""


def scorer_of(model: Model) -> Scorer:
    return ModelScorer(model.parameters, model.facts.kinds)
