"""On which course days the past is looked at, to learn from it and to try the model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.domain.dates import WEEK
from threshold_core.domain.identity import hash_ids
from threshold_core.questions.tonight import Tonight

TRAINING_DAYS = 10
STANDARD_DAYS = (14, 28, 56, 112)
SWEEP_DAYS = 20
WEEKS = np.array([1, 2, 4, 6, 8, 12, 16, 24, 32, 44])  # of a course, in which the report shows its errors
LONGEST_GAP = 0.1  # of an intake's nights, between two on which the holdout is scored


def training_dates(intake: pd.DataFrame, first_day: int) -> Ints:
    """Dates across an intake's runs, closer together early on. Each intake has its own, so that more days are seen."""
    offset = hash_ids([f"{intake['term'].iloc[0]}\n{intake['starts_on'].min():.0f}"])[0]
    last = int(intake["closes_on"].max())
    first = min(int(intake["starts_on"].min()) + first_day, last)
    spread = ((np.arange(TRAINING_DAYS) + offset) / TRAINING_DAYS) ** 2
    return np.unique(first + np.floor(spread * (last - first + 1)).astype(int))


def path_dates(intake: pd.DataFrame, first_day: int) -> Ints:
    """On which the holdout is scored for the forecast. Each costs a look at the whole intake, so training's serve.

    To those it adds both ends, a date in each of WEEKS, and the middle of any long gap.
    """
    start, last = int(intake["starts_on"].min()), int(intake["closes_on"].max())
    first, late_by = start + first_day, min(int(intake["starts_on"].max()) - start, WEEK - 1)
    dates = np.union1d([first, last], training_dates(intake, first_day))
    week, weekday = np.divmod(dates - start, WEEK)
    lacking = np.setdiff1d(WEEKS, week[weekday >= late_by])  # then that week has begun for every run
    dates = np.union1d(dates, (start + WEEK * lacking + late_by).clip(min(first, last), last))
    is_too_long = np.diff(dates) > max(1, LONGEST_GAP * (last - first))
    return np.union1d(dates, ((dates[:-1] + dates[1:]) // 2)[is_too_long])


def every_night(intake: pd.DataFrame, first_day: int) -> Ints:
    return np.arange(int(intake["starts_on"].min()) + first_day, int(intake["closes_on"].max()) + 1)


def in_proportion(values: Floats) -> list[int]:
    """A few of the values, each repeated about in proportion to how common it is."""
    places = (np.arange(SWEEP_DAYS) + 0.5) / SWEEP_DAYS * len(values)
    return [int(value) for value in np.sort(values)[places.astype(int)]]


def sweep_days(tonight: Tonight) -> list[int]:
    """The course days of tonight's population, each repeated in proportion to the units that stand on it.

    One in the break after its term counts as on the last day. A later day would be early in one past term's break and
    late in another's, where those who are left are all but known to be at risk.
    """
    if not tonight.college.dated:
        return []
    scored = tonight.units[tonight.in_population]
    days = (scored["ends_on"].clip(upper=tonight.today) - scored["starts_on"]).to_numpy()
    if not len(days):
        return [max(day, tonight.settings.first_day) for day in STANDARD_DAYS]
    return in_proportion(days)


def on_few_dates(units: pd.DataFrame, dates: Ints) -> Ints:
    """Each date costs a look at a whole intake, so those with starts of their own go by the week."""
    in_whole_weeks = np.minimum(dates + -dates % WEEK, np.maximum(units["ends_on"], dates))
    return np.where(units["starts_on"] == units["run_starts_on"], dates, in_whole_weeks).astype(int)


def one_date_each(enrolments: pd.DataFrame, days: Sequence[int]) -> Ints:
    """The date of one of the course `days` for each enrolment of a finished run, so that nobody is counted twice.

    A run too short for all of them is taken on its last day.
    """
    rising = np.sort(days)
    length = (enrolments["ends_on"] - enrolments["starts_on"]).to_numpy()
    fitting = np.searchsorted(rising, length, side="right")
    drawn = (enrolments["learner_hash"].to_numpy() * 2**40).astype(np.int64) % np.maximum(fitting, 1)
    return np.asarray(enrolments["starts_on"].to_numpy() + np.where(fitting > 0, rising[drawn], length), int)
