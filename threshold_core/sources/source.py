"""Where data comes from and how to read it. It is stored with each load, so that later nights can read it again."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Spelling(BaseModel):
    """Settles what a file cannot settle by itself."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    encoding: str = "utf-8"
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None


class Source(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    path: str
    format: Literal["table", "folder", "oulad"]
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
    once: bool = False
