"""What a person writes down when choosing the threshold, and what is kept of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from threshold_core.domain.errors import BadInput
from threshold_core.domain.question import QuestionName
from threshold_core.domain.settings import problems
from threshold_core.domain.sweep import SweepRow
from threshold_core.domain.threshold import MOST_A_WEEK, MOST_HELD_BACK

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False, strict=True)]


@dataclass(frozen=True)
class QueueRules:
    """The part of a record that settles who reaches the queue."""

    threshold: float
    per_week: int | None = None
    max_flagged: int | None = None
    comparison_share: float = 0

    @staticmethod
    def of(record: Record | Decision) -> QueueRules:
        return QueueRules(record.chosen_threshold, record.per_week, record.max_flagged, record.comparison_share)


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    chosen_threshold: Share
    why: Words
    must_not_be_used_for: Annotated[list[Words], Field(min_length=1, max_length=100)]
    human_in_the_loop: Words
    review_by: date | None = None
    min_recall: Share | None = None
    max_flagged: Annotated[int, Field(ge=0, lt=2**31, strict=True)] | None = None
    per_week: Annotated[int, Field(ge=1, le=MOST_A_WEEK, strict=True)] | None = None
    comparison_share: Annotated[float, Field(ge=0, le=MOST_HELD_BACK, allow_inf_nan=False, strict=True)] = 0
    question: QuestionName | None = None  # it may be left out where only one is asked


def parse_record(fields: object) -> Record:
    try:
        return Record.model_validate(fields)
    except ValidationError as error:
        raise BadInput(f"The decision record cannot be used: {problems(error)}. Nothing was approved.") from None


@dataclass(frozen=True)
class Draft:
    """A record to fill in. It cannot be approved until a person has said why."""

    chosen_threshold: float | None = None
    per_week: int | None = None
    comparison_share: float = 0
    why: str = ""
    must_not_be_used_for: tuple[str, ...] = ("grading", "admission", "any decision that no person has reviewed")
    human_in_the_loop: str = "An adviser reviews each flag before anyone is contacted."
    question: QuestionName | None = None


@dataclass(frozen=True)
class Decision:
    decision_id: int
    question: QuestionName
    chosen_threshold: float
    why: str
    must_not_be_used_for: list[str]
    human_in_the_loop: str
    review_by: date  # the last day in force, in time_zone
    time_zone: str
    min_recall: float | None
    max_flagged: int | None
    per_week: int | None
    comparison_share: float
    approved_by: str
    approved_at: datetime
    model_id: int
    sweep_id: int
    figures: SweepRow  # at the chosen threshold and pace
    state: Literal["in force", "revoked", "expired", "outdated", "superseded"]
    days: list[int]  # the course days that were on show
    evidence_as_of: date
    revoked_by: str | None
    revoked_at: datetime | None
    why_revoked: str | None

    @property
    def in_force(self) -> bool:
        return self.state == "in force"

    @property
    def rules(self) -> QueueRules:
        return QueueRules.of(self)

    def is_in_force_at(self, rules: QueueRules) -> bool:
        return self.in_force and self.rules == replace(rules, max_flagged=self.max_flagged)


@dataclass(frozen=True)
class SeenDecisions:
    """The decisions as they stood when a page was opened."""

    last_id: int
    revoked: Sequence[int]

    def include(self, decision: Decision) -> bool:
        """Whatever its state was."""
        return decision.decision_id <= self.last_id

    def are_abreast_of(self, decision: Decision) -> bool:
        return self.include(decision) and (decision.state != "revoked" or decision.decision_id in self.revoked)
