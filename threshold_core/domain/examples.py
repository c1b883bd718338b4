"""What a scorer is given."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from threshold_core.domain.arrays import Bools, Ints


@dataclass(frozen=True)
class Examples:
    """Enrolments as they stood on some day, in whichever shape they were loaded. The frames go row for row."""

    rows: pd.DataFrame  # enrolment_key, learner_hash, subject, term, peer_group, date, day (NaN if undated), label
    features: pd.DataFrame
    protected: pd.DataFrame  # for audits only
    facts: pd.DataFrame  # real values, for reasons only

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Bools) -> Examples:
        return Examples(*(frame.loc[keep].reset_index(drop=True) for frame in self.frames()))

    def take(self, places: Ints) -> Examples:
        return Examples(*(frame.take(places).reset_index(drop=True) for frame in self.frames()))

    def frames(self) -> tuple[pd.DataFrame, ...]:
        return self.rows, self.features, self.protected, self.facts

    @staticmethod
    def join(parts: Iterable[Examples]) -> Examples:
        stacks = zip(*(part.frames() for part in parts), strict=True)
        return Examples(*(pd.concat(stack, ignore_index=True) for stack in stacks))
