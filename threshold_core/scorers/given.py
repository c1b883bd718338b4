"""The college's own model's scores, as they were loaded."""

from collections.abc import Sequence

from threshold_core.domain.arrays import Bools, Floats
from threshold_core.domain.examples import Examples
from threshold_core.domain.load import Column
from threshold_core.features.catalogue import GIVEN_SCORE

REASON = "The college's own model gave this score, and no reasons came with it"


class GivenScorer:
    kinds = ()
    only = None

    def scores(self, examples: Examples) -> Floats:
        return examples.features[GIVEN_SCORE].to_numpy(float)

    def reasons(self, examples: Examples, wanted: Bools, columns: Sequence[Column]) -> list[list[str]]:
        return [[REASON] for _ in range(int(wanted.sum()))]
