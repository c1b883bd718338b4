"""Where data comes from and how to read it. It is stored with each load, so that later nights can read it again."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from threshold_core.domain.formats import Format
from threshold_core.domain.settings import TableSettings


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
    id: str | None = None
    row_ids: bool = False
    outcome: str = "outcome"
    at_risk: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    feature: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    spelling: Spelling = Spelling()
    parts: Literal["add", "overlap"] | None = None  # of activity that comes in several files
    tables: dict[str, TableSettings] = {}
    time_zone: str = "UTC"  # in which PostgreSQL turns a moment into a date
    once: bool = False

    def command(self) -> list[str]:
        """The command that loads it."""
        words = ["threshold", "load", self.path]
        options = self.model_dump(exclude={"path", "tables", "time_zone", "spelling"}, exclude_defaults=True)
        for name, value in (options | self.spelling.model_dump(exclude_defaults=True)).items():
            option = f"--{name.replace('_', '-')}"
            for one in value if isinstance(value, tuple) else [value]:
                words += [option] if one is True else [option, one]
        return words


def is_url(path: str) -> bool:
    return "://" in path
