"""What each member of staff is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple

from threshold_core.domain.case import Story
from threshold_core.domain.flag import Learner
from threshold_core.domain.staff import StaffMember

Tab = Literal["waiting", "silent", "snoozed"]
Whose = Literal["", "mine", "nobodys"]
Export = Literal["scores", "flags", "cases", "contacts", "history"]


@dataclass(frozen=True)
class Caseload:
    """The flags and referrals that one member of staff may see, by their routes. A tutor has none."""

    member: StaffMember
    own: list[str]
    unclaimed: list[str]  # for an approver, the routes that reach nobody

    @property
    def username(self) -> str:
        return self.member.username

    @property
    def is_approver(self) -> bool:
        return self.member.is_approver

    @property
    def routes(self) -> list[str]:
        return self.own + self.unclaimed


class HistoryMark(NamedTuple):
    """How far the history had got when a page was opened."""

    last_entry: int
    decision_id: int
    revoked: Sequence[int]  # decisions
    nights: str  # changes whenever one is published or fails

    @property
    def but_for_entries(self) -> tuple[int, int, str]:
        return self.decision_id, len(self.revoked), self.nights


@dataclass(frozen=True)
class QueueView:
    tab: Tab = "waiting"
    whose: Whose = ""
    course: str = ""
    page: int = 1


@dataclass(frozen=True)
class QueueFigures:
    """Of a whole caseload, in learners."""

    counts: dict[Tab, int]
    oldest: dict[Tab, date | None]
    courses: list[str]
    waiting_for_a_place: int

    @property
    def cases(self) -> int:
        return sum(self.counts.values())


@dataclass(frozen=True)
class QueuePage:
    stories: list[Story]
    has_more: bool


@dataclass(frozen=True)
class Contact:
    """A row of the contact list."""

    learner_key: int
    learner_id: str
    name: str | None
    email: str | None
    phone: str | None
    courses: list[str]
    reasons: list[str] | None
    note: str | None
    confirmed_by: str
    confirmed_at: datetime
    last_contacted_at: datetime | None
    attempts: int


@dataclass(frozen=True)
class ContactPage:
    contacts: list[tuple[Contact, Story]]
    total: int


@dataclass(frozen=True)
class Seat:
    """An enrolment that is within somebody's reach."""

    enrolment_key: int
    learner_key: int
    course: str


@dataclass(frozen=True)
class Pupil:
    """A learner as their tutor sees them."""

    learner: Learner
    courses: list[str]


@dataclass(frozen=True)
class Listing:
    """A public view's rows, to take away."""

    header: list[str]
    rows: Sequence[Sequence[object]]
