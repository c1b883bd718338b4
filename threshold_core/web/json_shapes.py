"""What the JSON API takes and gives. These models are its OpenAPI description."""

from datetime import date, datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from threshold_core.domain.case import MAX_NOTE, Action, Result, Story
from threshold_core.domain.flag import Status
from threshold_core.domain.question import QuestionName

MOST_AT_ONCE = 1_000
Id = Annotated[int, Field(ge=0, lt=2**63)]
Text = Annotated[str, Field(min_length=1, max_length=1_000, pattern=r"^[^\x00]*$")]


class _FromOurs(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Flag(_FromOurs):
    flag_id: int
    question: QuestionName
    course: Annotated[str, Field(description="Blank for the question `return`.")]
    term: str
    status: Status
    score: float
    threshold: float
    reasons: list[str] | None
    opened_on: date


class Referral(_FromOurs):
    referral_id: int
    course: str
    term: str
    status: Status
    referred_by: str
    note: str
    opened_on: date


class PastEntry(_FromOurs):
    entry_id: int
    action: Action
    result: Result | None
    note: str | None
    made_by: Annotated[str | None, Field(description="Null for an opt-out in the college's records.")]
    made_at: datetime
    is_undone: bool


class Case(BaseModel):
    """One learner's open flags and referrals that reach this login."""

    learner_id: str
    name: str | None
    score: Annotated[float | None, Field(description="The highest. Null for a referral alone.")]
    courses: list[str]
    flags: list[Flag]
    referrals: list[Referral]
    do_not_contact: bool
    also_with: Annotated[list[str], Field(description="Colleagues who have the learner in their queue or list.")]
    history: list[PastEntry]

    @staticmethod
    def of(story: Story) -> Case:
        flags = [Flag.model_validate(concern) for concern in story.case if concern.flag_id]
        return Case(
            learner_id=story.learner.learner_id,
            name=story.learner.name,
            score=max((flag.score for flag in flags), default=None),
            courses=sorted({concern.course for concern in story.case if concern.course}),
            flags=flags,
            referrals=[Referral.model_validate(concern) for concern in story.case if concern.referral_id],
            do_not_contact=story.do_not_contact,
            also_with=sorted({*story.in_queue_of, *story.on_list_of}),
            history=[PastEntry.model_validate(entry) for entry in story.entries],
        )


class Contact(_FromOurs):
    """A learner whom a reviewer has confirmed, and who has not been reached."""

    learner_id: str
    name: str | None
    email: str | None
    phone: str | None
    courses: list[str]
    reasons: list[str] | None
    note: Annotated[str | None, Field(description="What the reviewer wrote on confirming.")]
    confirmed_by: str
    confirmed_at: datetime
    last_contacted_at: datetime | None
    attempts: int


class _Part(BaseModel):
    next_after: Annotated[int | None, Field(description="Send it as `after` for the next part. Null at the end.")]
    last_entry: Annotated[int, Field(description="Send it as `seen_entry` with entries that rest on this answer.")]
    must_not_be_used_for: Annotated[list[str], Field(description="From the latest decisions.")]


class Cases(_Part):
    cases: list[Case]


class Contacts(_Part):
    contacts: list[Contact]


class NewEntry(BaseModel):
    """It is recorded under the login's name. A review settles the learner's whole case."""

    model_config = ConfigDict(extra="forbid")

    learner_id: Text
    action: Action
    result: Annotated[Result | None, Field(description="For `contacted`. The default is `reached`.")] = None
    note: Annotated[str | None, Field(max_length=MAX_NOTE, description="`note` and `refer` need one.")] = None
    until: Annotated[date | None, Field(description="For `snooze`. The default is a week on.")] = None
    course: Annotated[Text | None, Field(description="For `refer`: whose reviewer gets it.")] = None
    entry_id: Annotated[Id | None, Field(description="For `undo`. The default is the learner's last.")] = None
    corrects: Annotated[bool, Field(description="Knowingly overrides another reviewer's entry.")] = False
    seen_entry: Annotated[
        Id | None, Field(description="A list's `last_entry`. The entry is refused if the learner has a later one.")
    ] = None


class NewEntries(BaseModel):
    model_config = ConfigDict(extra="forbid")

    entries: Annotated[list[NewEntry], Field(min_length=1, max_length=MOST_AT_ONCE)]


class Stored(_FromOurs):
    entry_ids: Annotated[list[int], Field(description="In the order sent.")]
    is_repeat: Annotated[bool, Field(description="The key had been used for these entries, so nothing was added.")]


class Problem(BaseModel):
    detail: str
