"""Everything that has been loaded."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from threshold_core.domain import inputs, schemas
from threshold_core.domain.arrays import Ints
from threshold_core.domain.events import Events


@dataclass(frozen=True)
class Partition:
    """Many course runs of one term, or a slice of one table. No score depends on where partitions are cut."""

    partition_key: int
    term: str
    digest: str  # of all that it holds
    active_on: list[int]  # the dates that have any activity
    last_export: str | None  # the digest of the term's events in the last load that had them
    tables: list[str]  # of events, that it has rows of


class Archive(Protocol):
    """The parts of the stored data that are too large, or too personal, to hold for everybody at once."""

    def attributes(self, partition_key: int) -> pd.DataFrame:
        """Row for row with the partition's roster."""

    def events(self, partition_key: int, until: float = np.inf) -> Events:
        """Activity is by far the largest table, so that which is dated `until` or later may be left out."""

    def all_but_activity(self, partition_key: int) -> Events: ...

    def details(self, enrolment_keys: Iterable[int]) -> pd.DataFrame:
        """`enrolment_key`, `learner_id`, the personal details and the reviewer."""

    def recently_scored(self, enrolment_keys: Iterable[int]) -> pd.Series[int]:
        """Those of them that have a score on one of their course run's last seven nights."""


@dataclass(frozen=True)
class College:
    """`runs` has the columns of schemas.RUNS, with a subject for each.

    `enrolments` has those of schemas.ROSTER and of `with_runs`; under the latest load, `at_risk`, which is 1, 0 or NaN,
    and `is_result`; and its `partition_key` and `place` on that partition's roster. They stand in the order of term,
    course and hash.
    """

    partitions: list[Partition]
    runs: pd.DataFrame  # indexed by run_key
    enrolments: pd.DataFrame
    archive: Archive
    awards: pd.DataFrame = field(default_factory=lambda: schemas.blank(schemas.AWARDS))

    @property
    def dated(self) -> bool:
        return bool(self.runs["starts_on"].notna().any())

    @cached_property
    def active_on(self) -> Ints:
        """The dates on which any course run has activity."""
        return np.array(sorted({day for partition in self.partitions for day in partition.active_on}), int)

    @cached_property
    def filled(self) -> set[str]:
        """The tables of events and the columns of enrolments that hold anything, and "events" if any table does."""
        optional = [column.key for column in inputs.ENROLMENTS.columns if not column.required]
        columns = {key for key in optional if self.enrolments[key].notna().any()}
        tables = {table for partition in self.partitions for table in partition.tables}
        return columns | tables | ({"events"} if tables else set())

    def attributes_of(self, enrolments: pd.DataFrame) -> list[pd.DataFrame]:
        """Partition by partition, since each may have its own columns. The rows keep the index of `enrolments`."""
        found = [
            self.archive.attributes(partition_key).reindex(pd.Index(rows["place"])).set_axis(rows.index)
            for partition_key, rows in by_partition(enrolments)
        ]
        return found or [enrolments[[]]]


def with_subjects(runs: pd.DataFrame) -> pd.DataFrame:
    """A run with no subject has its course as one. Each subject has one spelling, whatever its letter case."""
    subject = runs["subject"].fillna(runs["course"]).sort_values()
    return runs.assign(subject=subject.groupby(subject.str.lower()).transform("first"))


def with_runs(enrolments: pd.DataFrame, runs: pd.DataFrame, *, on: str) -> pd.DataFrame:
    """With their course runs' columns. A learner's own dates take the place of the run's."""
    rows = enrolments.join(runs, on=on)
    return rows.assign(
        run_starts_on=rows["starts_on"],
        starts_on=rows["own_starts_on"].fillna(rows["starts_on"]),
        ends_on=rows["own_ends_on"].fillna(rows["ends_on"]),
    )


def by_partition(enrolments: pd.DataFrame) -> list[tuple[int, pd.DataFrame]]:
    return [(int(rows["partition_key"].iloc[0]), rows) for _, rows in enrolments.groupby("partition_key", sort=False)]
