"""Flags, and the learners whom they are about."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from threshold_core.domain.question import QuestionName

Status = Literal[
    "waiting", "comparison", "open", "snoozed", "confirmed", "dismissed", "contacted", "do-not-contact", "closed"
]


@dataclass(frozen=True)
class Learner:
    learner_key: int
    id_scope: str  # blank, unless the id is a row number of one file
    learner_id: str
    name: str | None
    email: str | None
    phone: str | None

    @property
    def called(self) -> str:
        return self.name or f"Learner {self.learner_id}"


@dataclass(frozen=True)
class Review:
    review_id: int
    flag_id: int
    action: str
    reviewer: str
    note: str | None
    snoozed_until: date | None
    corrects: bool  # knowingly overrides another reviewer
    reviewed_at: datetime


@dataclass(frozen=True)
class FlagRecord:
    """Why a flag was raised, under whose decision, and what came of it."""

    flag_id: int
    question: QuestionName
    course: str
    term: str
    status: Status
    opened_on: date | None
    waiting_since: date | None
    as_of: date
    score: float
    threshold: float
    reasons: list[str] | None
    closed_because: str | None
    model_id: int
    trained_at: datetime
    decision_id: int
    approved_by: str
    approved_at: datetime
    why: str
    must_not_be_used_for: list[str]
    reviews: list[Review]
