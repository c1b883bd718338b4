"""A learner's flags and referrals, and what people have entered about them."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

from threshold_core.domain.flag import Learner, Status
from threshold_core.domain.question import QuestionName

Action = Literal["confirm", "dismiss", "snooze", "contacted", "do-not-contact", "may-contact", "note", "undo", "refer"]
Result = Literal["reached", "no-reply", "wrong-details"]

REVIEWS: tuple[Action, ...] = ("confirm", "dismiss", "snooze")
MAX_NOTE = 10_000


@dataclass(frozen=True)
class Concern:
    """A flag or a referral."""

    name: str  # such as "flag 12" or "referral 7"
    flag_id: int | None
    referral_id: int | None
    learner_key: int
    enrolment_key: int
    course: str
    term: str
    route: str  # it reaches the staff who have this among theirs
    status: Status
    opened_on: date | None  # when it reached the queue
    snoozed_until: date | None
    is_open: bool  # open or snoozed, and not held for want of a decision
    is_due: bool  # open, and not put aside until a later date
    is_listed: bool  # it puts the learner on the contact list
    # Of a flag.
    question: QuestionName | None
    score: float | None
    threshold: float | None
    reasons: list[str] | None
    as_of: date | None
    is_repeat: bool  # an earlier flag of the enrolment was reviewed
    closed_because: str | None
    # Of a referral.
    referred_by: str | None
    note: str | None
    has_left: bool  # it is open, and the learner is no longer in its course


@dataclass(frozen=True)
class Entry:
    entry_id: int
    learner_key: int
    action: Action
    made_by: str | None  # None: the source said it
    made_at: datetime
    note: str | None
    result: Result | None
    snoozed_until: date | None
    undoes: int | None
    is_undone: bool
    concerns: list[str]  # by name

    def is_by(self, name: str) -> bool:
        return (self.made_by or "").lower() == name.lower()

    @property
    def can_be_undone(self) -> bool:
        return not self.is_undone and self.action in (*REVIEWS, "contacted", "note", "refer")


@dataclass(frozen=True)
class Story:
    """All of one learner's casework or, in casework/sight.py, as much as one reviewer may see."""

    learner: Learner
    do_not_contact: bool
    concerns: list[Concern]  # referrals first, and then by score
    entries: list[Entry]  # oldest first
    in_queue_of: list[str] = field(default_factory=list)  # colleagues, for concerns that are not among these
    on_list_of: list[str] = field(default_factory=list)

    @property
    def case(self) -> list[Concern]:
        return [concern for concern in self.concerns if concern.is_open]

    @property
    def listed(self) -> list[Concern]:
        return [concern for concern in self.concerns if concern.is_listed]

    @property
    def confirmed(self) -> list[Concern]:
        return [concern for concern in self.concerns if concern.status in ("confirmed", "contacted")]

    def flag(self, flag_id: int) -> Concern:
        return next(concern for concern in self.concerns if concern.flag_id == flag_id)

    def entry(self, entry_id: int | None) -> Entry | None:
        return next((entry for entry in self.entries if entry.entry_id == entry_id), None)

    def entries_beyond(self, shown: list[Concern]) -> list[Entry]:
        """Those that still count, but for the referrals and the confirmations of these concerns."""
        names = {concern.name for concern in shown}
        counting = [entry for entry in self.entries if not entry.is_undone and entry.action != "undo"]
        return [each for each in counting if each.action not in ("refer", "confirm") or names.isdisjoint(each.concerns)]

    def is_theirs_to_undo(self, entry: Entry, by: str) -> bool:
        """Their own note or referral; a review in their caseload; a contact that is either."""
        is_their_own, is_in_their_caseload = entry.is_by(by), bool(entry.concerns)
        if entry.action in REVIEWS:
            return is_in_their_caseload
        return is_their_own or (entry.action == "contacted" and is_in_their_caseload)

    def offers_undo(self, entry: Entry, by: str) -> bool:
        """A contact at any time, and the rest while nothing later rests on it."""
        later = [each for each in self.entries if each.entry_id > entry.entry_id and each.can_be_undone]
        is_built_on = entry.action != "contacted" and any(set(each.concerns) & set(entry.concerns) for each in later)
        has_closed = entry.action in REVIEWS and any(each.status == "closed" for each in self.concerns_of(entry))
        return entry.can_be_undone and self.is_theirs_to_undo(entry, by) and not is_built_on and not has_closed

    def concerns_of(self, entry: Entry) -> list[Concern]:
        return [concern for concern in self.concerns if concern.name in entry.concerns]


@dataclass(frozen=True)
class Request:
    """An entry that somebody wants to make about a learner."""

    action: Action
    by: str
    note: str | None = None
    until: date | None = None  # for a snooze
    result: Result | None = None  # for a contact
    course: str | None = None  # for a referral
    entry_id: int | None = None  # for an undo, in place of the last entry
    flag_id: int | None = None  # in place of the whole case
    corrects: bool = False  # overriding another's entry needs this, so that a race has one winner
    seen_entry: int | None = None  # the last entry that existed when its maker looked
    seen_concerns: frozenset[str] | None = None  # those that a page's button stood under


@dataclass(frozen=True)
class Row:
    """One of many requests that are stored together."""

    place: str  # for a refusal, such as "calls.csv, row 4"
    learner_id: str
    request: Request


@dataclass(frozen=True)
class Receipt:
    entry_ids: list[int]
    is_repeat: bool  # the request had been stored before, and nothing was added


@dataclass(frozen=True)
class FlagAfterwards:
    flag_id: int
    status: Status
    snoozed_until: date | None


@dataclass(frozen=True)
class Entered:
    """Where things stand after one entry."""

    learner_id: str
    entry_id: int
    do_not_contact: bool
    on_contact_list: bool
    flag: FlagAfterwards | None = field(metadata={"inline": True})  # if the entry named one
    message: str


@dataclass(frozen=True)
class FileReceipt:
    stored: int  # rows
    stored_before: int  # rows at the top, which an earlier file of that day had


@dataclass(frozen=True)
class Referral:
    """As the tutor who made it sees it."""

    referral_id: int
    learner_key: int
    learner_id: str
    name: str | None
    course: str
    note: str
    referred_at: datetime
    status: Status
    reviewed_by: str | None
    reviewed_at: datetime | None
