"""The shapes in which data moves between the parts of the product.

Dates in frames are day numbers, counted from 1970-01-01, with NaN for a blank.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating]
Ints: TypeAlias = NDArray[np.integer]
Bools: TypeAlias = NDArray[np.bool_]
Cells: TypeAlias = "pd.Series[Any]"  # a column of numbers or of categories

EPOCH = date(1970, 1, 1)
HOLDOUT_SHARE = 0.2
EARLIEST_DAY = -366  # of a course run. Activity before it has a wrong date
STRAY_BLANKS = 0.05  # the share of a finished run that may never get a result


def day_number(day: date) -> int:
    return (day - EPOCH).days


def day_date(number: float) -> date:
    return EPOCH + timedelta(days=int(number))


def lots(learner_ids: Iterable[str]) -> Floats:
    """Each learner's lot: a fixed hash of the id, spread evenly over [0, 1).

    The lot orders learners and settles who is in the holdout. Changing this hash would put learners that stored
    models were trained on into the holdout.
    """
    hashes = b"".join([hashlib.blake2b(text.encode(), digest_size=8).digest() for text in learner_ids])
    return np.asarray((np.frombuffer(hashes, ">u8") >> 11) / 2.0**53)


def in_holdout(rows: pd.DataFrame) -> Bools:
    return np.asarray(rows["lot"].to_numpy() < HOLDOUT_SHARE)


def per_event(activity: pd.DataFrame, combine: np.ufunc) -> pd.DataFrame:
    """One row for each date, enrolment and kind, in that order, with the counts of repeated rows combined."""
    date, who = (activity[name].to_numpy(np.int64) for name in ("date", "enrolment_key"))
    kind = activity["kind"].cat
    event = (date * (who.max(initial=0) + 1) + who) * len(kind.categories) + kind.codes.to_numpy()
    order = np.argsort(event)
    firsts = np.flatnonzero(np.diff(event[order], prepend=event.min(initial=0) - 1))
    counts = combine.reduceat(activity["count"].to_numpy()[order], firsts)
    return activity.drop(columns="count").iloc[order[firsts]].assign(count=counts)


def says_left(outcomes: "pd.Series[str]") -> Bools:
    return np.asarray(outcomes.str.match(r"withdr|drop|left|unenrol|discontinu|w[fp]?$").to_numpy())


def results_posted(roster: pd.DataFrame) -> bool:
    """Withdrawals are recorded long before results, and passes often before fails. Alone, either would mislead.

    So a run waits until most who stayed have a result, and its blanks could not hide more fails than it shows.
    """
    stayed = roster[roster["withdrawn_on"].isna().to_numpy() & ~says_left(roster["outcome"])]
    blanks, fails = stayed["outcome"].isna().sum(), stayed["at_risk"].eq(1).sum()
    if stayed.empty:
        return bool(roster["at_risk"].notna().any())
    return bool(stayed["at_risk"].notna().mean() > 0.5 and blanks <= max(fails, STRAY_BLANKS * len(stayed)))


def loosely(ids: "pd.Series[str]") -> "pd.Series[str]":
    """An id without what a spreadsheet or a new export changes: letter case, leading zeros and a trailing .0."""
    return ids.str.lower().str.replace(r"\.0+$", "", regex=True).str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def fingerprint(*parts: object) -> str:
    """A hash of frames, bytes and JSON-like values, to tell whether work is still current."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            digest.update(pd.util.hash_pandas_object(part, index=False).to_numpy().tobytes())
        else:
            digest.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True, default=str).encode())
    return digest.hexdigest()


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

    @property
    def title(self) -> str:
        return self.name if self.protected.lower() in self.name.lower() else f"{self.name} ({self.protected})"


@dataclass(frozen=True)
class Events:
    """What happened in one course run. `enrolment_key` is a row of the dataset until the load is stored."""

    activity: pd.DataFrame  # enrolment_key, date, kind, count: one row per enrolment, date and kind
    assessments: pd.DataFrame  # assessment_id, due_on, weight, kind
    submissions: pd.DataFrame  # enrolment_key, assessment_id, submitted_on, score, graded_on, graded_is_given

    def digest(self, lot_of_row: Floats) -> str:
        """The same for the same events of the same learners, wherever they stand in the dataset."""
        parts: list[object] = [self.activity["kind"].astype("category").cat.categories.tolist()]
        for table in (self.activity, self.assessments, self.submissions):
            for name, cells in table.items():
                values = np.asarray(cells.cat.codes if cells.dtype == "category" else cells)
                values = lot_of_row[values] if name == "enrolment_key" else values
                parts.append(values.tolist() if values.dtype == object else values.tobytes())
        return fingerprint(*parts)

    def keyed(self, key_of_row: Ints) -> "Events":
        """With stored keys in place of the dataset's rows, and without the rows whose key is 0."""

        def of(rows: pd.DataFrame) -> pd.DataFrame:
            rows = rows.assign(enrolment_key=key_of_row[rows["enrolment_key"].to_numpy()])
            return rows if rows["enrolment_key"].all() else rows[rows["enrolment_key"] > 0]

        return Events(of(self.activity), self.assessments, of(self.submissions))


@dataclass(frozen=True)
class Corrections:
    """What a load does to the stored history beside adding to it, so that nothing is lost or counts twice."""

    known_before: dict[str, int] = field(default_factory=dict)  # from a new id to the key of the learner who has it
    renamed_runs: dict[int, int] = field(default_factory=dict)  # from a row of the dataset's runs to a stored key
    superseded_assessments: list[str] = field(default_factory=list)  # stored ids that the export has other ids for
    restates_activity: bool = False


@dataclass(frozen=True)
class Outcomes:
    """What a source's outcome column holds, and what the options say of it. Values are folded to one spelling."""

    header: str
    rows: dict[str, int]  # how many have each value
    spelt: dict[str, str]  # each value as the source spells it
    at_risk: list[str]
    unknown: list[str]
    declared: list[str]  # values that the format can give


@dataclass(frozen=True)
class Dataset:
    """A source, read and checked. One undated table is a single course run with no name, dates or events."""

    runs: pd.DataFrame  # course, term, starts_on, ends_on
    enrolments: pd.DataFrame  # learner_id, run (a row of runs), outcome, enrolled_on, withdrawn_on, contacts
    attributes: pd.DataFrame  # row for row with enrolments, by column key
    columns: list[Column]
    events: dict[int, Events]  # by row of runs; empty for one table
    outcomes: Outcomes
    tables: dict[str, list[str]] = field(default_factory=dict)  # the keys of each table's columns
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)  # see Form
    notes: list[str] = field(default_factory=list)
    news: list[str] = field(default_factory=list)  # what a night left out, because no person has loaded it
    event_digests: dict[int, str] = field(default_factory=dict)  # by row of runs
    id_scope: str = ""  # for --row-ids, the file's contents: row 7 of another file is another learner


@dataclass(frozen=True)
class Block:
    """The unit of storage, feature building and sharding: a course run, or a slice of one table."""

    block_key: int
    run_key: int
    course: str
    term: str
    starts_on: int | None
    ends_on: int | None
    digest: str
    # enrolment_key, learner_key, lot, outcome, at_risk, posted_on, enrolled_on, withdrawn_on; ordered by lot
    roster: pd.DataFrame
    results_posted: bool
    active_on: list[int]  # the dates that have any activity
    last_export: str | None  # the `digest` of the events that the last load brought


@dataclass(frozen=True)
class Examples:
    """Enrolments as they stood on some day, in whichever shape they were loaded."""

    rows: pd.DataFrame  # enrolment_key, lot, course, term, day (NaN if undated), label (NaN if unknown)
    features: pd.DataFrame  # row for row
    protected: pd.DataFrame  # row for row; for audits only
    facts: pd.DataFrame  # row for row; real values, for reasons only

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: Bools) -> "Examples":
        return Examples(*(frame.loc[keep].reset_index(drop=True) for frame in self.frames()))

    def frames(self) -> tuple[pd.DataFrame, ...]:
        return self.rows, self.features, self.protected, self.facts

    @staticmethod
    def join(parts: Iterable["Examples"]) -> "Examples":
        stacks = zip(*(part.frames() for part in parts), strict=True)
        return Examples(*(pd.concat(stack, ignore_index=True) for stack in stacks))
