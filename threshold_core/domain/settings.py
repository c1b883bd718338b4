"""The home folder and its `threshold.toml`."""

import os
import tomllib
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Self
from zoneinfo import ZoneInfo

import platformdirs
import tzlocal
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from threshold_core.domain.dates import calendar_date
from threshold_core.domain.directory import LdapSettings, OidcSettings
from threshold_core.domain.errors import BadInput
from threshold_core.domain.night import Device, NightSettings, Rule

QUERY_SECONDS = 1_800
Constant = Annotated[str, BeforeValidator(lambda given: str(given) if isinstance(given, int | float | date) else given)]


class TableSettings(BaseModel):
    """Where one table is, and what its columns are called there. A load keeps a copy for the nights that follow."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    file: Annotated[str, Field(min_length=1)] | None = Field(
        default=None, description="The file's name in the loaded folder, in any letter case, or a pattern with `*`."
    )
    sheet: str | None = Field(default=None, description="The sheet of a workbook, if more than one has the header.")
    query: str | None = Field(default=None, description="The table's SQL, when the source is a database.")
    columns: dict[str, str | tuple[str, ...]] = Field(
        default={},
        description="Threshold's name on the left, and yours on the right. Each of yours must be present. "
        "`name` may be a list of columns, which are joined with spaces.",
    )
    constants: dict[str, Constant] = Field(
        default={}, description="One value for every row, in a column that the source lacks."
    )
    outcomes: tuple[str, ...] = Field(
        default=(), description="Values that the outcome can take, though no row may have them yet."
    )

    @field_validator("columns", mode="before")
    @classmethod
    def _only_a_name_has_parts(cls, columns: object) -> object:
        for ours, theirs in columns.items() if isinstance(columns, dict) else ():
            are_parts = isinstance(theirs, list | tuple) and theirs and all(isinstance(part, str) for part in theirs)
            if not isinstance(theirs, str) and not (are_parts and ours == "name"):
                raise ValueError(f"{ours} must be one column's name, in quotes. Only name may be a list of them")
        return columns

    @property
    def single_columns(self) -> dict[str, str]:
        return {ours: theirs for ours, theirs in self.columns.items() if isinstance(theirs, str)}

    @property
    def name_parts(self) -> tuple[str, ...]:
        """The columns that are joined into `name`, if any are."""
        theirs = self.columns.get("name", ())
        return () if isinstance(theirs, str) else theirs


class Settings(BaseModel):
    """Holds no secret. A night stores those that can change its scores."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    time_zone: ZoneInfo = Field(
        default_factory=lambda: ZoneInfo(tzlocal.get_localzone_name() or "UTC"),
        description="The college's time zone, as in `Europe/Dublin`. Nights, snoozes and the times shown follow it.",
    )
    schedule: str = Field(default="0 2 * * *", description="When Airflow runs the night, as a cron expression.")
    port: int = Field(default=8080, ge=1, le=65535, description="The port on which `up` serves Airflow and the pages.")
    public_url: Annotated[str, Field(pattern=r"^https://[^/@\s]+$")] | None = Field(
        default=None, description="The `https://` address of your proxy. Links in emails lead there."
    )
    alert_emails: tuple[str, ...] = Field(default=(), description="A list of addresses that hear about a bad night.")
    late_after_minutes: int = Field(
        default=120, ge=1, le=10_000, description="A night that is still running after this long raises an alert."
    )
    keep_days: int = Field(default=400, ge=1, le=36_500, description="How many days a night's scores are kept.")
    query_seconds: int = Field(
        default=QUERY_SECONDS, ge=1, le=86_400, description="How long each query of a source database may run."
    )
    first_day: int = Field(default=7, ge=0, le=365, description="The day of a course run on which scoring begins.")
    mark_delay_days: int = Field(
        default=14, ge=0, le=365, description="With no `graded_on`, a mark counts this many days after submission."
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="The seed of training's random numbers.")
    device: Device = Field(default="auto", description="Where to train: `auto`, `cpu` or `cuda`.")
    return_days: int = Field(
        default=183, ge=1, le=1_000, description="How many days after a term's end a learner has to come back."
    )
    rules: Annotated[dict[Rule, Annotated[int, Field(ge=1, le=10_000, strict=True)]], Field(min_length=1)] | None = (
        Field(default=None, description="Rules that score in place of a model.")
    )
    tables: dict[str, TableSettings] = Field(
        default={}, description="The mapping: where each table is, and what its columns are called."
    )
    ldap: LdapSettings | None = Field(default=None, description="Logins through LDAP. Not together with `[oidc]`.")
    oidc: OidcSettings | None = Field(default=None, description="Logins through OpenID Connect.")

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
