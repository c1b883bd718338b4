"""Flags, and what people have entered about them and their learners."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

Action = Literal["confirm", "dismiss", "snooze", "contacted", "do-not-contact", "may-contact"]
Status = Literal["waiting", "open", "snoozed", "confirmed", "dismissed", "contacted", "do-not-contact", "closed"]


@dataclass(frozen=True)
class Learner:
    learner_key: int
    id_scope: str  # blank, unless the id is a row number of one file
    learner_id: str
    name: str | None
    email: str | None
    phone: str | None


@dataclass(frozen=True)
class Flag:
    flag_id: int
    learner_key: int
    learner_id: str
    name: str | None
    do_not_contact: bool
    enrolment_key: int
    course: str
    term: str
    status: Status
    opened_on: date | None  # when it reached the queue
    as_of: date
    score: float
    threshold: float
    reasons: list[str] | None
    is_repeat: bool  # an earlier flag of the enrolment was reviewed
    snoozed_until: date | None
    closed_because: str | None
    route: str  # it reaches the staff who have this among theirs


@dataclass(frozen=True)
class Review:
    review_id: int
    flag_id: int
    action: Action
    reviewer: str
    note: str | None
    snoozed_until: date | None
    corrects: bool  # knowingly overrides another reviewer
    reviewed_at: datetime


@dataclass(frozen=True)
class Entry:
    """A review, an opt-out or the lifting of one."""

    action: Action
    made_by: str | None  # None: the source said it
    note: str | None
    made_at: datetime


@dataclass(frozen=True)
class ReviewRequest:
    action: Action
    by: str
    note: str | None = None
    until: date | None = None  # for a snooze
    corrects: bool = False  # overriding another's entry needs this, so that a race has one winner
    seen_entry: int | None = None  # from a page: the last entry that existed when it was opened


@dataclass(frozen=True)
class FlagRecord:
    """Why a flag was raised, under whose decision, and what came of it."""

    flag_id: int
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


@dataclass(frozen=True)
class Audit:
    learner_id: str
    flags: list[FlagRecord]  # oldest first
    opt_outs: list[Entry]
