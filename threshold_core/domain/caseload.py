"""Staff, and what each of them is shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, NamedTuple

from threshold_core.domain.flag import Entry, Flag, FlagRecord

Tab = Literal["waiting", "silent", "snoozed"]
Whose = Literal["", "mine", "nobodys"]


@dataclass(frozen=True)
class Caseload:
    """The flags that one member of staff may see, by their routes."""

    username: str
    is_approver: bool
    own: list[str]
    unclaimed: list[str]  # for an approver, the routes that reach nobody

    @property
    def routes(self) -> list[str]:
        return self.own + self.unclaimed


class HistoryMark(NamedTuple):
    """How far the history had got when a page was opened."""

    last_entry: int
    decision_id: int
    revoked: bool


@dataclass(frozen=True)
class QueueView:
    tab: Tab = "waiting"
    whose: Whose = ""
    course: str = ""
    search: str = ""
    page: int = 1


@dataclass(frozen=True)
class QueuePage:
    flags: list[Flag]  # a learner's stand together
    has_more: bool
    counts: dict[Tab, int]  # in the whole caseload
    courses: list[str]
    waiting_for_a_place: int  # learners
    oldest: date | None


@dataclass(frozen=True)
class Contact:
    flag_id: int
    learner_key: int
    learner_id: str
    name: str | None
    email: str | None
    phone: str | None
    course: str
    term: str
    reasons: list[str] | None
    confirmed_by: str
    confirmed_at: datetime
    last_contacted_at: datetime | None
    total: int  # on the whole list


@dataclass(frozen=True)
class EnrolmentStory:
    """Points are by course day or, for one table, by day since the first score."""

    flags: list[tuple[Flag, FlagRecord]]  # newest first
    dated: bool
    days: int
    scores: list[tuple[int, float]]
    activity: list[tuple[int, float]] | None  # None: the course run has none


@dataclass(frozen=True)
class LearnerStory:
    latest: Flag
    enrolments: list[EnrolmentStory]
    opt_outs: list[Entry]


@dataclass(frozen=True)
class Listing:
    """A public view's rows, to take away."""

    header: list[str]
    rows: Sequence[Sequence[object]]
