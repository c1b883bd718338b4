"""The shapes in which data moves between the parts of the product.

Dates in frames are day numbers, counted from 1970-01-01, with NaN for a blank.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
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


def results_posted(roster: pd.DataFrame) -> bool:
    """Withdrawals are recorded long before results, and alone they would teach that everybody is at risk."""
    labels = roster["at_risk"]
    stayed = labels[roster["withdrawn_on"].isna()]
    return bool(labels.notna().all() or (stayed.notna().mean() > 0.5 and labels.eq(0).any()))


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


@dataclass(frozen=True)
class Dataset:
    """A source, read and checked. One undated table is a single course run with no name, dates or events."""

    runs: pd.DataFrame  # course, term, starts_on, ends_on
    enrolments: pd.DataFrame  # learner_id, run (a row of runs), at_risk, enrolled_on, withdrawn_on, has_left, contacts
    attributes: pd.DataFrame  # row for row with enrolments, by column key
    columns: list[Column]
    events: dict[int, Events]  # by row of runs; empty for one table
    outcomes: list[tuple[str, int, str]]  # value, count, class
    notes: list[str]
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
    roster: pd.DataFrame  # enrolment_key, learner_key, lot, at_risk, enrolled_on, withdrawn_on; ordered by lot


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
