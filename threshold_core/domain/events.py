"""What happened in some course runs: activity, assessed work and attendance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from threshold_core.domain import schemas
from threshold_core.domain.arrays import Bools, Ints
from threshold_core.domain.inputs import AMOUNTS

EVENT = ["enrolment_key", "date", "kind"]
WORK = ["assessment_id", "enrolment_key"]
_STORED_TYPES = {"date": "int32", **dict.fromkeys(AMOUNTS, "float64")}


@dataclass(frozen=True)
class Events:
    """See schemas.py. In a dataset that is not stored yet, the keys are its rows of enrolments and of runs.

    Its activity is also `narrowed` there.
    """

    activity: pd.DataFrame
    assessments: pd.DataFrame
    submissions: pd.DataFrame
    attendance: pd.DataFrame = field(default_factory=lambda: schemas.blank(schemas.ATTENDANCE))

    def of(self, enrolment_keys: pd.Series[int], run_keys: pd.Series[int]) -> Events:
        return Events(
            _having(self.activity, "enrolment_key", enrolment_keys),
            _having(self.assessments, "run_key", run_keys),
            _having(self.submissions, "enrolment_key", enrolment_keys),
            _having(self.attendance, "enrolment_key", enrolment_keys),
        )

    def keyed(self, key_of_enrolment: Ints, key_of_run: Ints) -> Events:
        """With stored keys in place of a dataset's rows, and without the rows whose key is 0."""
        return Events(
            _keyed(self.activity, "enrolment_key", key_of_enrolment).astype(_STORED_TYPES),
            _keyed(self.assessments, "run_key", key_of_run),
            _keyed(self.submissions, "enrolment_key", key_of_enrolment),
            _keyed(self.attendance, "enrolment_key", key_of_enrolment),
        )

    def handed_on(self, successors: Mapping[int, int]) -> Events:
        """With those of some enrolments given to others, by their keys."""

        def rekeyed(rows: pd.DataFrame) -> pd.DataFrame:
            keys = rows["enrolment_key"]
            return rows.assign(enrolment_key=keys.map(successors).fillna(keys).astype(int)) if successors else rows

        return Events(rekeyed(self.activity), self.assessments, rekeyed(self.submissions), rekeyed(self.attendance))

    @staticmethod
    def none() -> Events:
        return Events(*map(schemas.blank, (schemas.ACTIVITY, schemas.ASSESSMENTS, schemas.SUBMISSIONS)))

    @staticmethod
    def join(parts: Sequence[Events]) -> Events:
        """One after another, and so no longer in the stored order."""
        return Events(
            pd.concat(with_common_kinds([part.activity for part in parts]), ignore_index=True),
            pd.concat([part.assessments for part in parts], ignore_index=True),
            pd.concat([part.submissions for part in parts], ignore_index=True),
            pd.concat([part.attendance for part in parts], ignore_index=True),
        )


def _having(rows: pd.DataFrame, column: str, keys: pd.Series[int]) -> pd.DataFrame:
    wanted = np.isin(rows[column].to_numpy(), keys.to_numpy(np.int64))
    return rows if wanted.all() else rows[wanted]


def _keyed(rows: pd.DataFrame, column: str, key_of_row: Ints) -> pd.DataFrame:
    wanted = (key_of_row > 0)[rows[column].to_numpy()]
    rows = rows if wanted.all() else rows[wanted]
    return rows.assign(**{column: pd.Series(key_of_row[rows[column].to_numpy()], rows.index, copy=False)})


def narrowed(activity: pd.DataFrame) -> pd.DataFrame:
    """With two bytes for each date and amount, where that loses nothing. A whole export's are held at once."""
    with np.errstate(invalid="ignore"):
        short = {name: activity[name].to_numpy().astype(np.int16) for name in _STORED_TYPES}
    return activity.assign(**{name: cells for name, cells in short.items() if np.array_equal(cells, activity[name])})


def with_common_kinds(activities: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """The same tables, in which a kind now has the same code. The codes are of the kinds in use, in their order."""
    kinds = pd.Index(sorted({kind for rows in activities for kind in rows["kind"].unique()}), dtype="str")
    return [rows.assign(kind=rows["kind"].astype("category").cat.set_categories(kinds)) for rows in activities]


def event_numbers(activity: pd.DataFrame, highest_key: int) -> Ints:
    """One number for each date, enrolment and kind, rising in that order."""
    kind = activity["kind"].array
    numbers = activity["date"].to_numpy(np.int64, copy=True)
    numbers *= int(highest_key) + 1
    numbers += activity["enrolment_key"].to_numpy()
    numbers *= len(kind.categories)
    numbers += kind.codes
    return numbers


def _in_order(event: Ints) -> tuple[Ints, Bools]:
    """The order of the rows, and which in that order are the first of their event."""
    order = np.argsort(event)
    event = event.take(order)
    is_first = np.ones(len(event), bool)
    is_first[1:] = event[1:] != event[:-1]
    return order, is_first


def per_event(activity: pd.DataFrame, combine: np.ufunc) -> pd.DataFrame:
    """One row for each date, enrolment and kind, in that order, with the amounts of repeated rows combined."""
    order, is_first = _in_order(event_numbers(activity, activity["enrolment_key"].to_numpy().max(initial=0)))
    amounts = {name: activity[name].to_numpy().take(order) for name in AMOUNTS}
    if not is_first.all():
        firsts = np.flatnonzero(is_first)
        amounts = {name: combine.reduceat(cells, firsts) for name, cells in amounts.items()}
        order = order.take(firsts)
    return pd.DataFrame({name: activity[name].array.take(order) for name in EVENT} | amounts, copy=False)


def daily_visits(activity: pd.DataFrame) -> Bools:
    """Which rows are an enrolment's first of their date. The activity is in the stored order."""
    date, enrolment = activity["date"].to_numpy(), activity["enrolment_key"].to_numpy()
    first = np.ones(len(activity), bool)
    first[1:] = (date[1:] != date[:-1]) | (enrolment[1:] != enrolment[:-1])
    return first
