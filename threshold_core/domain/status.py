"""Where things stand, for people and for monitors."""

from dataclasses import dataclass, field
from datetime import date, datetime

from threshold_core.domain.decision import Decision
from threshold_core.domain.night import Hold, Publication
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import SweepRow
from threshold_core.domain.team import Workload
from threshold_core.domain.term import OverTerm


@dataclass(frozen=True)
class Health:
    """A good night is a published one that scored somebody, or that rightly had nobody to score."""

    failure: str | None
    failed_at: datetime | None
    failure_is_answered: bool  # it was for want of a decision, and one has been approved since
    last_good_night_at: datetime | None
    held: list[Hold]
    warnings: list[str]
    drift: list[str]
    idle: bool


@dataclass(frozen=True)
class Standing:
    """The decision, the queue's date, and anything that staff should know before they trust it."""

    decision: Decision | None  # of the first question
    decisions: list[Decision]  # the latest of each question that has any
    awaits_a_night: bool  # one of those is in force, and has not been applied
    per_week: int | None  # the pace in force
    published_night: Publication | None
    last_good_night_at: datetime | None
    held: list[Hold]
    drift: list[str]
    warnings: list[str]

    @property
    def limits_of_use(self) -> list[str]:
        return list(dict.fromkeys(limit for decision in self.decisions for limit in decision.must_not_be_used_for))


@dataclass(frozen=True)
class LoadedData:
    path: str
    format: str
    loaded_at: datetime
    news: list[str]
    enrolments: int
    questions: list[QuestionName]


@dataclass(frozen=True)
class QueueCounts:
    waiting: int  # flags in the queue
    waiting_for_a_place: int  # learners
    arrived_this_week: int  # learners who reached the queue in the seven days up to the latest night
    oldest_opened_on: date | None
    to_contact: int
    open: int
    confirmed: int
    dismissed: int
    confirm_rate: float | None
    dismiss_rate: float | None


@dataclass(frozen=True)
class KnownOutcomes:
    """Those scored on a decision's first night whose outcomes have arrived. The lists go entry for entry."""

    decision_id: int
    question: QuestionName
    sweep_id: int
    as_of: date
    threshold: float
    promised: SweepRow
    scores: list[float]
    at_risk: list[bool]
    contacted: list[bool]


@dataclass(frozen=True)
class Hindsight:
    """What a decision really gave, beside what its sweep had shown."""

    decision_id: int
    as_of: date
    promised: SweepRow
    outcomes_known: int
    recall: float | None
    precision_not_contacted: float | None
    contacted: int
    contacted_and_ended_well: int
    over_term: OverTerm | None = None  # beside `promised.over_term`
    nights_missed: int = 0  # of that term, on which nothing was published


@dataclass(frozen=True)
class Status:
    home: str
    database_url: str
    data: LoadedData | None
    awaiting_results: list[str]
    flags: QueueCounts
    learners: Workload  # of the whole team
    outcomes: list[Hindsight]
    standing: Standing = field(metadata={"inline": True})
