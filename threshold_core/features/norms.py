"""One learner's real values beside those of their peer group, for the sentences that give reasons."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.examples import Examples
from threshold_core.features.peers import percentiles


class Norms:
    """Each is worked out for all examples at once, when it is first asked for."""

    def __init__(self, examples: Examples) -> None:
        self.frame = examples.features.join(examples.facts)
        self.groups = examples.rows["peer_group"].to_numpy()
        self.values = cache(self._values)
        self.middle = cache(self._middle)
        self.share_with = cache(self._share_with)
        self.rank = cache(lambda name: percentiles(self.values(name), self.groups))

    def _values(self, name: str) -> Floats:
        return self.frame[name].to_numpy(float) if name in self.frame else np.full(len(self.frame), np.nan)

    def _middle(self, name: str) -> Floats:
        middles = pd.Series(self.values(name)).groupby(self.groups).quantile(0.5, interpolation="lower")
        return middles.reindex(self.groups).to_numpy()

    def _share_with(self, name: str) -> Floats:
        return pd.Series(self.values(name) > 0).groupby(self.groups).transform("mean").to_numpy()


@dataclass(frozen=True)
class AmongPeers:
    """Looks up a feature by its name."""

    norms: Norms
    row: int

    def __getitem__(self, name: str) -> float:
        return float(self.norms.values(name)[self.row])

    def middle(self, name: str) -> float:
        return float(self.norms.middle(name)[self.row])

    def share_with(self, name: str) -> float:
        """Of the peers, those whose value is above zero."""
        return float(self.norms.share_with(name)[self.row])

    def rank(self, name: str) -> float:
        return float(self.norms.rank(name)[self.row])
