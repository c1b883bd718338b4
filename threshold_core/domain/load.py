"""A load as it is stored, and what it says of the data that it read."""

from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from threshold_core.domain.form import Form
from threshold_core.domain.source import Source

ATTRIBUTE = "column:"  # before the key of a user's column, where it is a feature beside the built ones
OutcomeClass = Literal["at risk", "not at risk", "not known yet", "not classed"]
StatusClass = Literal["present", "absent", "excused"]


@dataclass(frozen=True)
class Column:
    """What becomes of one attribute column of the user's table."""

    name: str  # as the file spells it
    key: str  # the same for every spelling of the name
    kind: Literal["number", "category"] | None = None  # None: left out, and not stored
    feeds: bool = False
    protected: str = ""  # if it is, what it is about, such as "deprivation"
    named: bool = False  # by --feature, or by --ignore if it is left out
    why_not: str = ""  # why it does not feed the model
    filled: float = 0.0  # the share of rows with a value, if it is stored
    of_learners: bool = False  # it is in that table, beside dated ones

    @property
    def title(self) -> str:
        return self.name if self.protected.lower() in self.name.lower() else f"{self.name} ({self.protected})"


@dataclass(frozen=True)
class Load:
    load_id: int
    source: Source
    stamp: str  # changes whenever the source may have
    id_scope: str
    columns: list[Column]
    form: Form
    meaning: int  # goes up whenever the outcome comes to mean something else
    at_risk_means: list[str]  # as the source spells them
    news: list[str]  # what a night left out, because no person has loaded it
    era: int  # the last load that started afresh


@dataclass(frozen=True)
class ValueCount:
    value: str
    count: int
    class_: OutcomeClass | StatusClass


@dataclass(frozen=True)
class TermCoverage:
    term: str
    course_runs: int
    with_activity: int
    activity: float
    submissions: int
    attendance: int  # rows
    first: date | None  # day of activity
    last: date | None


@dataclass(frozen=True)
class LoadReport:
    enrolments: int
    learners: int
    awards: int
    outcomes: list[ValueCount]
    statuses: list[ValueCount]  # of attendance
    declared: list[str]  # columns of enrolments that feed the model without being named
    columns: list[Column]
    terms: list[TermCoverage]
    notes: list[str]


@dataclass
class ColumnReading:
    header: str
    use: str
    read_as: str = "text"
    groups: dict[str, int] = field(default_factory=dict)  # if it is protected and has few values, the rows of each


@dataclass(frozen=True)
class TableReading:
    name: str
    rows: int
    columns: list[ColumnReading]


@dataclass(frozen=True)
class DryRun:
    tables: list[TableReading]
    problems: list[str]
    mapping: str  # a guess at what would mend them, with a word on it
    report: LoadReport | None = field(default=None, metadata={"inline": True})  # only if there is no problem
