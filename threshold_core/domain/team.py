"""The team's work, as its lead sees it."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Workload:
    """In learners. The last three are for course runs that have not ended."""

    cases: int = 0
    snoozed: int = 0
    longest_wait: int | None = None  # days
    over_a_week: int = 0
    to_contact: int = 0
    confirmed: int = 0
    reached: int = 0
    tried: int = 0  # and not reached


@dataclass(frozen=True)
class Assignment:
    assignment_id: int
    assigned_by: str
    assigned_to: str
    taken_from: list[str]
    learners: int
    assigned_at: datetime
    undone_by: str | None


@dataclass(frozen=True)
class Team:
    by_reviewer: dict[str, Workload]
    nobodys: Workload
    total: Workload  # a learner whom two reviewers share counts once
    courses: list[str]
    assignments: list[Assignment]  # the latest, newest first


@dataclass(frozen=True)
class Move:
    """Which learners to give to a reviewer: some that were ticked in the lead's own queue, or else a colleague's."""

    to: str
    ticked: tuple[int, ...] = ()
    source: str | None = None  # a reviewer. None stands for what reaches nobody
    course: str = ""
    most: int | None = None  # the first so many cases. None is everything, the contact list included


@dataclass(frozen=True)
class Moving:
    """What a move would take."""

    enrolment_keys: list[int]
    routes: list[str]
    learners: int


@dataclass(frozen=True)
class Morning:
    """What one reviewer's email tells of."""

    username: str
    email: str
    new_cases: int
    cases: int
    concerns: list[str]  # all that are due in their queue, by name
