"""How a feature is declared."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import Moment

# What some features have in common, as the sentence that a reviewer reads. It gives None where the learner's own values
# do not bear it out, so that a filled-in value is never shown, and a reason never reads as praise.
type Topic = Callable[[AmongPeers], str | None]


class Feeds(Enum):
    """A way in which a feature reaches the model: what follows its name, and what follows its words."""

    VALUE = "", ""
    RANK = "_rank", ", ranked in the course"

    def __init__(self, suffix: str, words: str) -> None:
        self.suffix, self.words = suffix, words


VALUE_AND_RANK = (Feeds.VALUE, Feeds.RANK)


@dataclass(frozen=True)
class Feature[Now: Moment]:
    name: str
    words: str  # as reports and drift call it
    measure: Callable[[Now], Floats | Ints]  # a value for each unit, NaN where it is unknown
    topic: Topic | None = None  # without one it is never given as a reason
    feeds: tuple[Feeds, ...] = (Feeds.VALUE,)  # with none, the model never sees it
    readable: bool = False  # its values mean something as they stand, so reports and drift show them
    likens: bool = False  # its average in a class tells which other classes that one is like
    leads: bool = False  # its topic comes first wherever it holds, even if it sets nobody apart from the others
    needs: str = ""  # a table or a column, without which it is unknown for everybody and is not worked out
    version: int = 1  # raise it when the feature changes its meaning: stored models then retrain
