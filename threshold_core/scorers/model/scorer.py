"""The classifier as a scorer."""

from collections.abc import Sequence
from dataclasses import dataclass

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.examples import Examples
from threshold_core.domain.load import Column
from threshold_core.domain.model import Parameters
from threshold_core.features.catalogue import Catalogue
from threshold_core.features.reasons import reasons
from threshold_core.scorers.model import classifier


@dataclass(frozen=True)
class ModelScorer:
    parameters: Parameters
    features: Catalogue
    only = None

    @property
    def kinds(self) -> Sequence[str]:
        return self.features.kinds

    def scores(self, examples: Examples) -> Floats:
        return classifier.score(self.parameters, examples)

    def reasons(self, examples: Examples, wanted: Bools, columns: Sequence[Column]) -> list[list[str]]:
        raised_by = classifier.attributions(self.parameters, examples, wanted)
        return reasons(examples, wanted, raised_by, columns, self.features)
