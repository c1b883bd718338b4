"""A night, from its start to its publication."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Literal

from threshold_core.domain.question import QuestionName
from threshold_core.domain.term import Outlook

Device = Literal["auto", "cpu", "cuda"]
Rule = Literal["days_silent", "missed_work", "absences"]

PUBLISHED_FOR = "The night was published for the question"
IDLE = "Course runs are under way, and nobody in them is left to score. Check the export's outcomes and dates."


@dataclass(frozen=True)
class NightSettings:
    """The settings that a night keeps from its start, so that all its steps work with the same."""

    first_day: int
    mark_delay_days: int
    seed: int
    keep_days: int
    return_days: int = 183
    rules: dict[Rule, int] = field(default_factory=dict)  # each one's least number. With any, they score
    device: Device = "auto"


@dataclass(frozen=True)
class Hold:
    """A course run whose data cannot be believed tonight. It keeps its flags as they are, and gains none."""

    run_key: int
    course: str
    term: str
    message: str


@dataclass(frozen=True)
class Night:
    """Of one question. A field is None until the step that fills it has run."""

    night_id: int
    question: QuestionName
    as_of: date
    load_id: int
    settings: NightSettings
    last_entry: int  # of the history when it started. It takes no account of later contacts
    population: int | None  # how many units it has to score
    held: list[Hold]
    idle: bool  # a term is running, with nobody to score
    outlook: Outlook | None  # always None for one undated table
    model_id: int | None  # retrained for this night
    sweep_id: int | None  # of the model that scores
    warnings: list[str]
    stopped_because: str | None  # a check stopped this question, and the night went on with another


@dataclass(frozen=True)
class QueuePreview:
    """The queue as it would stand if a night were published now. Flags that have been reviewed are not in it."""

    new_flags: int
    flags: int
    learners: int
    learners_waiting: int  # for a place
    learners_held_back: int  # whose flags go to the comparison group tonight


@dataclass(frozen=True)
class Publication:
    publication_id: int
    night_id: int
    sweep_id: int
    decision_id: int
    replay: bool
    opened: int  # flags that reached the queue
    kept: int
    closed: int
    waiting: int  # flags that the pace left without a place
    comparison: int  # flags that went to the comparison group
    drift: list[str]
    published_at: datetime
    as_of: date
    population: int
    held: list[Hold]
    model_id: int
    question: QuestionName


@dataclass(frozen=True)
class NightResult:
    publication: Publication = field(metadata={"inline": True})
    changed: bool  # not if the night was already published
    threshold: float
    warnings: list[str]


@dataclass(frozen=True)
class NightResults:
    first: NightResult = field(metadata={"inline": True})
    questions: list[NightResult]
