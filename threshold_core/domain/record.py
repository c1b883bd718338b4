"""What is stored about one learner: in part on their page, and whole in an audit."""

from dataclasses import dataclass
from datetime import date, datetime

from threshold_core.domain.case import Entry, Story
from threshold_core.domain.flag import FlagRecord, Status
from threshold_core.domain.question import QuestionName

type Cells = dict[str, str | float | date]  # by column, without the blanks


@dataclass(frozen=True)
class Enrolment:
    enrolment_key: int
    run_key: int
    course: str
    term: str
    starts_on: date | None
    ends_on: date | None
    on_roster: bool
    is_current: bool  # on the roster of a course run that has not ended
    is_running: bool  # and has neither withdrawn nor got a result
    withdrawn_on: date | None
    outcome: str | None
    reviewer: str | None
    assigned_to: str | None


@dataclass(frozen=True)
class Task:
    """One assessment, for one learner."""

    assessment_id: str
    due_on: date | None
    submitted_on: date | None
    is_excused: bool
    mark: float | None
    class_average: float | None


@dataclass(frozen=True)
class Register:
    """One learner's, in one course run."""

    absences: list[date]
    excused: list[date]
    classes: int | None  # None where registers list only absences


@dataclass(frozen=True)
class Progress:
    """Points are by course day or, for one table, by day since the first score."""

    enrolment: Enrolment
    days: int
    scores: dict[QuestionName, list[tuple[int, float]]]  # only for a reviewer whom a flag of the question has reached
    activity: list[tuple[int, float]] | None  # None: the course run has none
    register: Register | None
    tasks: list[Task]


@dataclass(frozen=True)
class LearnerPage:
    story: Story
    enrolments: list[Enrolment]
    progress: list[Progress]  # in current courses, and wherever the reviewer has had a concern
    until: date


@dataclass(frozen=True)
class Score:
    as_of: date
    question: QuestionName
    model_id: int
    score: float
    published: bool


@dataclass(frozen=True)
class TestScore:
    """Of a finished enrolment that was used to test a model."""

    model_id: int
    course_day: int | None
    score: float


@dataclass(frozen=True)
class Handover:
    assigned_to: str
    assigned_by: str
    assigned_at: datetime
    undone_at: datetime | None


@dataclass(frozen=True)
class EnrolmentRecord:
    course: str
    term: str
    details: Cells
    attributes: Cells  # the college's own columns
    activity: list[Cells]
    attendance: list[Cells]
    submissions: list[Cells]
    features: Cells  # as the latest night worked them out
    scores: list[Score]
    test_scores: list[TestScore]
    assignments: list[Handover]


@dataclass(frozen=True)
class ReferralRecord:
    referral_id: int
    course: str
    term: str
    referred_by: str
    referred_at: datetime
    note: str
    status: Status


@dataclass(frozen=True)
class DrawRecord:
    term: str
    drawn_on: date
    share: float
    in_comparison: bool
    decision_id: int


@dataclass(frozen=True)
class Audit:
    learner_id: str
    name: str | None
    email: str | None
    phone: str | None
    do_not_contact: bool
    awards: list[date]
    flags: list[FlagRecord]  # oldest first, as are the rest
    draws: list[DrawRecord]
    referrals: list[ReferralRecord]
    history: list[Entry]
    opt_outs: list[Entry]  # those of the history that record or lift one
    enrolments: list[EnrolmentRecord]
    under_other_ids: list[Audit]
