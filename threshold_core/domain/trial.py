"""What an approver is shown before deciding."""

from dataclasses import dataclass
from datetime import datetime

from threshold_core.domain.decision import Decision
from threshold_core.domain.effect import Detectable
from threshold_core.domain.night import QueuePreview
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import SweepReport, SweepSummary


@dataclass(frozen=True)
class Desk:
    question: QuestionName
    asked: list[QuestionName]
    other_pace: int | None  # in force for another question
    other_share: float | None  # of the comparison group, likewise
    latest: Decision | None  # whatever its state
    is_due_for_review: bool
    awaits_a_night: bool  # it is in force, and no night has applied it yet
    next_night: datetime | None  # None if the schedule cannot be read
    evidence: SweepSummary | None


@dataclass(frozen=True)
class Trial:
    """One threshold at one pace."""

    swept: SweepReport  # with one row
    queue: QueuePreview | None  # None until all of tonight's scores are stored
    shares_of_work: dict[str | None, float]  # by username, and under None what would reach nobody
    detectable: Detectable
    outside_the_draw: int  # learners who have reached the queue this term without being drawn
