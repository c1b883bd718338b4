"""The home folder and its `threshold.toml`."""

import os
import tomllib
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import platformdirs
import tzlocal
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from threshold_core.domain.dates import calendar_date
from threshold_core.domain.directory import LdapSettings, OidcSettings
from threshold_core.domain.errors import BadInput
from threshold_core.domain.night import Device, NightSettings, Rule

QUERY_SECONDS = 1_800
Constant = Annotated[str, BeforeValidator(lambda given: str(given) if isinstance(given, int | float | date) else given)]


class TableSettings(BaseModel):
    """Where one table is, and what its columns are called there. A load keeps a copy for the nights that follow."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    file: Annotated[str, Field(min_length=1)] | None = None
    sheet: str | None = None
    query: str | None = None
    columns: dict[str, str] = {}  # the product's name for a column, and the source's
    constants: dict[str, Constant] = {}  # for columns that the source lacks
    outcomes: tuple[str, ...] = ()  # values that the table can give, though no row may have them yet


class Settings(BaseModel):
    """Holds no secret. A night stores those that can change its scores."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    time_zone: ZoneInfo = Field(default_factory=lambda: ZoneInfo(tzlocal.get_localzone_name() or "UTC"))
    schedule: str = "0 2 * * *"
    port: Annotated[int, Field(ge=1, le=65535)] = 8080
    public_url: Annotated[str, Field(pattern=r"^https://[^/@\s]+$")] | None = None
    alert_emails: tuple[str, ...] = ()
    late_after_minutes: Annotated[int, Field(ge=1, le=10_000)] = 120
    keep_days: Annotated[int, Field(ge=1, le=36_500)] = 400
    query_seconds: Annotated[int, Field(ge=1, le=86_400)] = QUERY_SECONDS
    first_day: Annotated[int, Field(ge=0, le=365)] = 7
    mark_delay_days: Annotated[int, Field(ge=0, le=365)] = 14
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: Device = "auto"
    return_days: Annotated[int, Field(ge=1, le=1_000)] = 183
    rules: Annotated[dict[Rule, Annotated[int, Field(ge=1, le=10_000, strict=True)]], Field(min_length=1)] | None = None
    tables: dict[str, TableSettings] = {}
    ldap: LdapSettings | None = None
    oidc: OidcSettings | None = None

    @model_validator(mode="after")
    def _has_one_directory_at_most(self) -> Self:
        if self.ldap and self.oidc:
            raise ValueError("Airflow can use [ldap] or [oidc], and not both")
        return self

    def today(self) -> date:
        return calendar_date(self.time_zone)

    def next_night(self) -> datetime | None:
        from croniter import croniter

        if not croniter.is_valid(self.schedule):
            return None
        found: datetime = croniter(self.schedule, datetime.now(self.time_zone)).get_next(datetime)
        return found

    def for_a_night(self) -> NightSettings:
        rules = dict(sorted((self.rules or {}).items()))
        return NightSettings(
            self.first_day, self.mark_delay_days, self.seed, self.keep_days, self.return_days, rules, self.device
        )


def home() -> Path:
    return Path(os.environ.get("THRESHOLD_HOME") or platformdirs.user_data_dir("threshold")).expanduser().resolve()


def read_settings() -> Settings:
    path = home() / "threshold.toml"
    if not path.exists():
        return Settings()
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise BadInput(f"{path}: {problems(error)}.") from None
    except (ValueError, OSError) as error:
        raise BadInput(f"{path}: {error}.") from None


def problems(error: ValidationError) -> str:
    """Pydantic's findings on one line, without the offending values."""

    def place(steps: tuple[int | str, ...]) -> str:
        steps = tuple(step for step in steps if step != "[key]")
        return ".".join(map(str, steps if steps and steps[0] in ("tables", "rules", "ldap", "oidc") else steps[:1]))

    return "; ".join(
        ": ".join(filter(None, [place(found["loc"]), found["msg"].removeprefix("Value error, ")]))
        for found in error.errors()
    )
