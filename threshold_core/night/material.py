"""A stored night, and the examples that it trains on, sweeps and scores."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.errors import BadInput, ThresholdError
from threshold_core.features import calendar, examples
from threshold_core.features.activity import common_kinds
from threshold_core.features.history import all_enrolments
from threshold_core.progress import in_parallel
from threshold_core.settings import Settings
from threshold_core.sources.protected import guarded
from threshold_core.store import blocks, nights
from threshold_core.store.database import Database, Row
from threshold_core.tables import (
    HOLDOUT_SHARE,
    Block,
    Bools,
    Column,
    Examples,
    Ints,
    day_number,
    fingerprint,
    in_holdout,
)

MAX_TRAINING_ROWS = 600_000
CHANGED = "Other data was loaded while this night ran, so it was not published. Run it again."


def feeding(columns: Iterable[Column]) -> list[tuple[str, str | None]]:
    return [(column.key, column.kind) for column in columns if column.feeds]


def columns_of(load: Row) -> list[Column]:
    return [guarded(Column(**column)) for column in load["columns"]]


@dataclass(frozen=True)
class Night:
    db: Database
    load: Row
    as_of: date
    settings: Settings
    blocks: list[Block]
    held: frozenset[int] = frozenset()  # course runs that tonight leaves as they are

    @cached_property
    def columns(self) -> list[Column]:
        return columns_of(self.load)

    @property
    def today(self) -> int:
        return day_number(self.as_of)

    @property
    def dated(self) -> bool:
        return any(block.starts_on is not None for block in self.blocks[:1])

    @cached_property
    def past(self) -> list[Block]:
        """The blocks that give labels."""
        return [block for block in self.blocks if calendar.gives_labels(block, self.today)]

    @cached_property
    def current(self) -> list[Block]:
        """The blocks with somebody to score."""
        return [block for block in self.blocks if block.run_key not in self.held and self.to_score(block).any()]

    @cached_property
    def everyone(self) -> pd.DataFrame:
        return all_enrolments(self.blocks)

    @cached_property
    def active_anywhere(self) -> Ints:
        return np.array(sorted({day for block in self.blocks for day in block.active_on}), int)

    @cached_property
    def sweep_days(self) -> list[int]:
        return calendar.sweep_days(self.blocks, self.today, self.settings.first_day)

    @property
    def lineage(self) -> str:
        """Equal for nights that can use each other's models."""
        known = self.load["meaning"], self.load["era"], self.load["id_scope"], self.settings.mark_delay_days
        return fingerprint(examples.VERSION, self.dated, feeding(self.columns), known)

    def to_score(self, block: Block) -> Bools:
        return calendar.to_score(block, self.today, self.settings.first_day)

    def recipe(self, kinds: Sequence[str] = ()) -> examples.Recipe:
        return examples.Recipe(self.columns, kinds, self.settings.mark_delay_days, self.active_anywhere)

    def _attributes(self, block: Block) -> pd.DataFrame:
        """A stored block never changes, but a load may remove it."""
        if (attributes := blocks.attributes_of(self.db, block.block_key)) is None:
            raise ThresholdError(CHANGED)
        return attributes

    def columns_alone(self, block: Block) -> Examples:
        """The user's own columns, for every enrolment of a block."""
        return examples.undated_examples(block, self._attributes(block), self.recipe())

    def examples(self, block: Block, days: Ints, kinds: Sequence[str]) -> Examples:
        if not (events := blocks.events_of(self.db, block.block_key)):
            return self.columns_alone(block)
        return examples.dated_examples(block, self._attributes(block), events, self.everyone, days, self.recipe(kinds))


def latest_load(db: Database) -> Row:
    if not (load := nights.latest_load(db)):
        raise BadInput("No data has been loaded. Start with `threshold load PATH`.")
    return load


def of_latest_load(db: Database, as_of: date, settings: Settings) -> Night:
    """A night that is not stored. Call it inside a transaction."""
    return Night(db, latest_load(db), as_of, settings, blocks.all_blocks(db))


@contextmanager
def reading(db: Database, night_id: int) -> Iterator[Night]:
    """The night, within one unchanging view of the data that it started from."""
    with db.snapshot():
        row, load = nights.night(db, night_id), nights.latest_load(db)
        if not load or load["load_id"] != row["load_id"]:
            raise ThresholdError(CHANGED)
        held = frozenset(run["run_key"] for run in row["held"])
        yield Night(db, load, row["as_of"], Settings(**row["settings"]), blocks.of_load(db, load["load_id"]), held)


def training_fingerprint(night: Night) -> str:
    """Covers the finished runs, and what else was known of their learners before the last of them ended."""
    context = pd.DataFrame()
    if night.dated:
        end = max(block.ends_on or 0 for block in night.past)
        others = night.everyone[night.everyone["enrolled_on"].fillna(night.everyone["starts_on"]) < end]
        others = others[others["starts_on"] < end]
        context = others[["enrolment_key", "enrolled_on", "starts_on"]].assign(
            withdrawn_on=others["withdrawn_on"].where(others["withdrawn_on"] < end),
            at_risk=others["at_risk"].where(others["ends_on"] < end),
        )
    digests = [block.digest for block in night.past]
    labels = pd.concat([block.roster[["at_risk"]] for block in night.past])
    return fingerprint(night.lineage, digests, labels, context, night.settings.first_day, night.settings.seed)


def training_kinds(night: Night) -> list[str]:
    if not night.dated:
        return []
    events = ((block, blocks.events_of(night.db, block.block_key)) for block in night.past)
    return common_kinds(
        found.activity.loc[found.activity["date"] < block.ends_on, ["kind"]] for block, found in events if found
    )


def training_examples(night: Night, kinds: Sequence[str]) -> Examples:
    """Past MAX_TRAINING_ROWS, a fixed sample: more would cost time and memory, and teach little."""
    rows_each = calendar.TRAINING_DAYS if night.dated else 1
    share = MAX_TRAINING_ROWS / ((1 - HOLDOUT_SHARE) * rows_each * sum(len(block.roster) for block in night.past))

    def of(block: Block) -> Examples:
        found = night.examples(block, calendar.training_days(block, night.settings.first_day), kinds)
        rows = found.rows
        sampled = (rows["lot"] * 2**10 + rows["day"].fillna(0) * 0.618034) % 1 < share
        return found.where((rows["label"].notna() & sampled).to_numpy() & ~in_holdout(rows))

    return Examples.join(in_parallel(of, night.past, "Building features"))


def past_examples(night: Night, kinds: Sequence[str], days: Sequence[int]) -> Iterator[Examples]:
    """Block by block, each enrolment with an outcome, on one of the course `days`."""

    def of(block: Block) -> Examples:
        day_of = pd.Series(calendar.holdout_days(block, days), index=block.roster["enrolment_key"])
        found = night.examples(block, np.unique(day_of), kinds)
        rows = found.rows
        on_its_day = rows["day"].isna() | (rows["day"] == rows["enrolment_key"].map(day_of))
        return found.where((rows["label"].notna() & on_its_day).to_numpy())

    return in_parallel(of, night.past, "Building the holdout")


def holdout_of(parts: Iterable[Examples]) -> Examples:
    return Examples.join(part.where(in_holdout(part.rows) & part.rows["label"].notna().to_numpy()) for part in parts)


def tonights_examples(night: Night, block: Block, kinds: Sequence[str]) -> Examples:
    found = night.examples(block, np.array([night.today - (block.starts_on or 0)]), kinds)
    return still_scored(found, block)


def still_scored(found: Examples, block: Block) -> Examples:
    """Without the rows of days on which the enrolment's result had been posted."""
    roster = block.roster.set_index("enrolment_key")
    posted_on = roster["posted_on"][roster["at_risk"].notna()].dropna()
    if posted_on.empty:
        return found
    dates = found.rows["day"] + (block.starts_on or 0)
    return found.where(~(found.rows["enrolment_key"].map(posted_on) <= dates).to_numpy())
