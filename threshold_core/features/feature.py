"""How a feature is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import Snapshot

RANK = "_rank"  # after the name of a feature, for its rank among the learner's peers
ATTRIBUTE = "column:"  # before a user's column key, to keep it apart from the features declared here

# What some features have in common, as the sentence that a reviewer reads. It gives None where the learner's own values
# do not bear it out, so that a filled-in value is never shown, and a reason never reads as praise.
Topic = Callable[[AmongPeers], str | None]


@dataclass(frozen=True)
class Feature:
    name: str
    words: str  # as reports and drift call it
    measure: Callable[[Snapshot], Floats | Ints]  # a value for each enrolment, NaN where it is unknown
    topic: Topic | None = None  # without one it is never given as a reason
    feeds: Literal["value", "rank", "value and rank", "nothing"] = "value"  # "nothing": only sentences use it
    readable: bool = False  # its values mean something as they stand, so reports and drift show them
    version: int = 1  # raise it when the feature changes its meaning: stored models then retrain

    @property
    def feeds_value(self) -> bool:
        return self.feeds in ("value", "value and rank")

    @property
    def feeds_rank(self) -> bool:
        return self.feeds in ("rank", "value and rank")
