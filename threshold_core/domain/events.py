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


@dataclass(frozen=True)
class Events:
    """See schemas.py. In a dataset that is not stored yet, the keys are its rows of enrolments and of runs."""

    activity: pd.DataFrame
    assessments: pd.DataFrame
    submissions: pd.DataFrame
    attendance: pd.DataFrame = field(default_factory=lambda: schemas.blank(schemas.ATTENDANCE))

    def of(self, enrolment_keys: "pd.Series[int]", run_keys: "pd.Series[int]") -> "Events":
        return Events(
            _having(self.activity, "enrolment_key", enrolment_keys),
            _having(self.assessments, "run_key", run_keys),
            _having(self.submissions, "enrolment_key", enrolment_keys),
            _having(self.attendance, "enrolment_key", enrolment_keys),
        )

    def keyed(self, key_of_enrolment: Ints, key_of_run: Ints) -> "Events":
        """With stored keys in place of a dataset's rows, and without the rows whose key is 0."""
        return Events(
            _keyed(self.activity, "enrolment_key", key_of_enrolment),
            _keyed(self.assessments, "run_key", key_of_run),
            _keyed(self.submissions, "enrolment_key", key_of_enrolment),
            _keyed(self.attendance, "enrolment_key", key_of_enrolment),
        )

    def handed_on(self, successors: Mapping[int, int]) -> "Events":
        """With those of some enrolments given to others, by their keys."""

        def rekeyed(rows: pd.DataFrame) -> pd.DataFrame:
            keys = rows["enrolment_key"]
            return rows.assign(enrolment_key=keys.map(successors).fillna(keys).astype(int)) if successors else rows

        return Events(rekeyed(self.activity), self.assessments, rekeyed(self.submissions), rekeyed(self.attendance))

    @staticmethod
    def none() -> "Events":
        return Events(*map(schemas.blank, (schemas.ACTIVITY, schemas.ASSESSMENTS, schemas.SUBMISSIONS)))

    @staticmethod
    def join(parts: Sequence["Events"]) -> "Events":
        """One after another, and so no longer in the stored order."""
        return Events(
            pd.concat(with_common_kinds([part.activity for part in parts]), ignore_index=True),
            pd.concat([part.assessments for part in parts], ignore_index=True),
            pd.concat([part.submissions for part in parts], ignore_index=True),
            pd.concat([part.attendance for part in parts], ignore_index=True),
        )


def _having(rows: pd.DataFrame, column: str, keys: "pd.Series[int]") -> pd.DataFrame:
    wanted = np.isin(rows[column].to_numpy(), keys.to_numpy(np.int64))
    return rows if wanted.all() else rows[wanted]


def _keyed(rows: pd.DataFrame, column: str, key_of_row: Ints) -> pd.DataFrame:
    wanted = (key_of_row > 0)[rows[column].to_numpy()]
    rows = rows if wanted.all() else rows[wanted]
    return rows.assign(**{column: key_of_row[rows[column].to_numpy()]})


def with_common_kinds(activities: Sequence[pd.DataFrame]) -> list[pd.DataFrame]:
    """The same tables, in which a kind now has the same code. The codes are of the kinds in use, in their order."""
    kinds = pd.Index(sorted({kind for rows in activities for kind in rows["kind"].unique()}), dtype="str")
    return [rows.assign(kind=rows["kind"].astype("category").cat.set_categories(kinds)) for rows in activities]


def event_numbers(activity: pd.DataFrame, highest_key: int) -> Ints:
    """One number for each date, enrolment and kind, rising in that order."""
    date, enrolment = activity["date"].to_numpy(np.int64), activity["enrolment_key"].to_numpy(np.int64)
    kind = activity["kind"].cat
    return np.asarray((date * (highest_key + 1) + enrolment) * len(kind.categories) + kind.codes.to_numpy())


def per_event(activity: pd.DataFrame, combine: np.ufunc) -> pd.DataFrame:
    """One row for each date, enrolment and kind, in that order, with the amounts of repeated rows combined."""
    event = event_numbers(activity, activity["enrolment_key"].to_numpy().max(initial=0))
    order = np.argsort(event)
    event = event.take(order)
    is_first = np.ones(len(event), bool)
    is_first[1:] = event[1:] != event[:-1]
    firsts = np.flatnonzero(is_first)
    first_rows = order.take(firsts)
    events = {name: activity[name].array.take(first_rows) for name in EVENT}
    amounts = {name: combine.reduceat(activity[name].to_numpy().take(order), firsts) for name in AMOUNTS}
    return pd.DataFrame(events | amounts, copy=False)


def daily_visits(activity: pd.DataFrame) -> Bools:
    """Which rows are an enrolment's first of their date. The activity is in the stored order."""
    date, enrolment = activity["date"].to_numpy(), activity["enrolment_key"].to_numpy()
    first = np.ones(len(activity), bool)
    first[1:] = (date[1:] != date[:-1]) | (enrolment[1:] != enrolment[:-1])
    return first
