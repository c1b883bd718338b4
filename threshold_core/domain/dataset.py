"""A source as it has been read and checked, before it is stored."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Cells, Ints, Texts
from threshold_core.domain.events import Events
from threshold_core.domain.load import Column


@dataclass(frozen=True)
class Tally:
    """What a column of outcomes or of statuses holds. Values are folded to one spelling."""

    header: str = ""
    rows: dict[str, int] = field(default_factory=dict)  # how many have each value
    spelt: dict[str, str] = field(default_factory=dict)  # each value as the source spells it

    def __str__(self) -> str:
        return ", ".join(f"{self.spelt[value]} ({number:,})" for value, number in self.rows.items())


@dataclass(frozen=True)
class Outcomes(Tally):
    """With what the options say of them. Under --at-risk-below, the tally is of those that are no numbers."""

    at_risk: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    declared: list[str] = field(default_factory=list)  # values that the format can give


@dataclass(frozen=True)
class Dataset:
    """One undated table is a single course run with no name, dates or events.

    On its way to the store each enrolment gains a `learner_hash`, and says whether it is `erased`, whether it `is_kept`
    from the stored history and not exported, and whether it `is_live`: in a running course of a platform.
    """

    runs: pd.DataFrame  # the columns of inputs.COURSES
    enrolments: pd.DataFrame  # those of inputs.ENROLMENTS and any of inputs.CONTACT; `run` is a row of runs
    attributes: pd.DataFrame  # row for row with enrolments, by column key
    columns: list[Column]
    events: dict[str, Events]  # by term; empty for one table
    outcomes: Outcomes
    statuses: Tally = field(default_factory=Tally)  # of attendance
    # These two have `learner_id`, and may name learners whose enrolments came with an earlier load.
    awards: pd.DataFrame = field(default_factory=pd.DataFrame)  # and `awarded_on`
    other_learners: pd.DataFrame = field(default_factory=pd.DataFrame)  # with no enrolment here; any of inputs.CONTACT
    tables: dict[str, list[str]] = field(default_factory=dict)  # the keys of each table's columns
    termless: dict[str, str] = field(default_factory=dict)  # from a course to a file that names it with no term
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)  # see Form
    notes: list[str] = field(default_factory=list)
    news: list[str] = field(default_factory=list)  # what a night left out, because no person has loaded it
    event_digests: dict[str, str] = field(default_factory=dict)  # by term
    id_scope: str = ""  # for --row-ids, the file's contents: row 7 of another file is another learner
    # These three are for a platform's export. See checks/continuity.py.
    known_runs: dict[int, int] = field(default_factory=dict)  # from a row of runs to a stored key
    moved_enrolments: dict[int, int] = field(default_factory=dict)  # from a row to its key under another run or id
    merged_learners: dict[str, int] = field(default_factory=dict)  # from an id to the key of an account merged into it

    @property
    def dated(self) -> bool:
        return bool(self.events)

    def stored_keys(self, enrolments: pd.DataFrame) -> tuple[Ints, Ints]:
        """What `Events.keyed` takes, to keep only these enrolments. They have a `row`, a `run` and both keys."""
        key_of_row, key_of_run = np.zeros(len(self.enrolments), int), np.zeros(len(self.runs), int)
        key_of_row[enrolments["row"]] = enrolments["enrolment_key"]
        key_of_run[enrolments["run"]] = enrolments["run_key"]
        return key_of_row, key_of_run


@dataclass(frozen=True)
class Corrections:
    """What a load does to the stored history beside adding to it, so that nothing is lost or counts twice."""

    known_before: dict[str, int] = field(default_factory=dict)  # from a new id to the key of the learner who has it
    renamed_runs: dict[int, int] = field(default_factory=dict)  # from a row of the dataset's runs to a stored key
    superseded_assessments: list[str] = field(default_factory=list)  # stored ids that the export has other ids for
    restates_activity: bool = False


def says_left(outcomes: Texts) -> Bools:
    codes, values = pd.factorize(outcomes, use_na_sentinel=False)
    left = pd.Series(values, dtype="str").str.match(r"withdr|drop|left|unenrol|discontinu|w[fp]?$")
    return np.asarray(left.to_numpy()[codes])


def as_categories(cells: Cells) -> Texts:
    return cells.astype("str").str.removesuffix(".0") if cells.dtype.kind == "f" else cells.astype("str")


def as_kind(cells: Cells, *, numbers: bool) -> Cells:
    return pd.to_numeric(cells, errors="coerce").astype(float) if numbers else as_categories(cells)


def conformed(attributes: pd.DataFrame, column: Column) -> Cells:
    """Course runs kept from earlier loads may lack a column, or have read it as the other kind."""
    cells = attributes[column.key] if column.key in attributes else pd.Series(np.nan, index=attributes.index)
    return as_kind(cells, numbers=column.kind == "number")
