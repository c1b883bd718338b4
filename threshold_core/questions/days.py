"""On which course days the past is looked at, to learn from it and to try the model."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Ints
from threshold_core.domain.identity import hash_ids
from threshold_core.domain.term import Outlook
from threshold_core.questions.tonight import Tonight

TRAINING_DAYS = 10
STANDARD_DAYS = (14, 28, 56, 112)
SWEEP_DAYS = 20
PATH_DAYS = 20
LONGEST_FORECAST = 366  # nights


def training_dates(intake: pd.DataFrame, first_day: int) -> Ints:
    """Dates across an intake's runs, closer together early on. Each intake has its own, so that more days are seen."""
    offset = hash_ids([f"{intake['term'].iloc[0]}\n{intake['starts_on'].min():.0f}"])[0]
    last = int(intake["ends_on"].max())
    first = min(int(intake["starts_on"].min()) + first_day, last)
    spread = ((np.arange(TRAINING_DAYS) + offset) / TRAINING_DAYS) ** 2
    return np.unique(first + np.floor(spread * (last - first + 1)).astype(int))


def path_dates(intake: pd.DataFrame, first_day: int) -> Ints:
    """The dates on which the holdout is scored for the term's forecast. Scores move fastest early on."""
    first, last = int(intake["starts_on"].min()) + first_day, int(intake["ends_on"].max())
    spread = np.linspace(0, 1, PATH_DAYS) ** 1.5
    return np.unique(first + np.rint(spread * (last - first)).astype(int))


def outlook(tonight: Tonight) -> Outlook | None:
    """With nobody to score, the last finished term from its first night stands for the next."""
    if not tonight.college.dated:
        return None
    ahead, first_day = tonight.college.enrolments[tonight.in_population], tonight.settings.first_day
    if len(ahead):
        days, nights_left = sweep_days(tonight), ahead["ends_on"] - tonight.today + 1
    else:
        past = tonight.past[tonight.question.is_scored(tonight.past, one_date_each(tonight.past, [first_day]))]
        if past.empty:
            return None
        ahead = past[past["term"] == past["term"].iloc[past["ends_on"].argmax()]]
        days, nights_left = [first_day], ahead["ends_on"] - ahead["starts_on"] - first_day + 1
    nights_left = nights_left.clip(upper=LONGEST_FORECAST)
    return Outlook(ahead["learner_key"].nunique(), days, int(nights_left.max()), float(nights_left.mean()))


def sweep_days(tonight: Tonight) -> list[int]:
    """The course days of tonight's population, each repeated in proportion to the enrolments that stand on it."""
    if not tonight.college.dated:
        return []
    days = np.sort(tonight.today - tonight.college.enrolments["starts_on"].to_numpy()[tonight.in_population])
    if not len(days):
        return [max(day, tonight.settings.first_day) for day in STANDARD_DAYS]
    places = (np.arange(SWEEP_DAYS) + 0.5) / SWEEP_DAYS * len(days)
    return [int(day) for day in days[places.astype(int)]]


def one_date_each(enrolments: pd.DataFrame, days: Sequence[int]) -> Ints:
    """The date of one of the course `days` for each enrolment of a finished run, so that nobody is counted twice.

    A run too short for all of them is taken on its last day.
    """
    rising = np.sort(days)
    length = (enrolments["ends_on"] - enrolments["starts_on"]).to_numpy()
    fitting = np.searchsorted(rising, length, side="right")
    drawn = (enrolments["learner_hash"].to_numpy() * 2**40).astype(np.int64) % np.maximum(fitting, 1)
    return np.asarray(enrolments["starts_on"].to_numpy() + np.where(fitting > 0, rising[drawn], length), int)
