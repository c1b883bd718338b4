"""Where data comes from and how to read it. It is stored with each load, so that later nights can read it again."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from threshold_core.domain.formats import Format
from threshold_core.domain.question import QuestionName
from threshold_core.domain.settings import QUERY_SECONDS, TableSettings

FRAMES = "DataFrames"  # the path of a source that was handed over in Python


class Spelling(BaseModel):
    """Settles what a file cannot settle by itself."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    encoding: str = "utf-8"
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    path: str  # a file, a folder, or a database's URL without its password
    format: Format
    question: tuple[QuestionName, ...] = ("course",)
    id: str | None = None
    row_ids: bool = False
    outcome: str = "outcome"
    at_risk: tuple[str, ...] = ()
    at_risk_below: Annotated[float, Field(allow_inf_nan=False)] | None = None
    unknown: tuple[str, ...] = ()
    absent: tuple[str, ...] = ()
    excused: tuple[str, ...] = ()
    score: str | None = None  # the column that has the college's own model's
    ignore: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    feature: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    spelling: Spelling = Spelling()
    parts: Literal["add", "overlap"] | None = None  # of activity that comes in several files
    tables: dict[str, TableSettings] = {}
    time_zone: str = "UTC"  # in which PostgreSQL turns a moment into a date
    once: bool = False
    has_rules: bool = False  # in threshold.toml

    @property
    def learns_from_outcomes(self) -> bool:
        return "course" in self.question and not self.has_rules and not self.score

    @property
    def needs_outcomes(self) -> bool:
        """As a column, which may be blank."""
        is_named = self.outcome != "outcome" or self.at_risk or self.at_risk_below is not None
        return self.learns_from_outcomes or bool(is_named)

    def command(self) -> list[str]:
        """The command that loads it."""
        words = ["threshold", "load", self.path]
        no_options = {"path", "tables", "time_zone", "spelling", "has_rules"}
        options = self.model_dump(exclude=no_options, exclude_defaults=True)
        for name, value in (options | self.spelling.model_dump(exclude_defaults=True)).items():
            option = f"--{name.replace('_', '-')}"
            for one in value if isinstance(value, tuple) else [value]:
                words += [option] if one is True else [option, str(one)]
        return words


@dataclass(frozen=True)
class Asking:
    """How a database is asked this time."""

    seconds: int = QUERY_SECONDS  # for each query
    since: date | None = None  # earlier events are stored already. A person's load asks for all


def is_url(path: str) -> bool:
    return "://" in path
