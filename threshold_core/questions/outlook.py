"""Whom a night's forecast is for, and for how long."""

from typing import Literal

import numpy as np
import pandas as pd

from threshold_core.domain.term import Outlook
from threshold_core.questions.days import in_proportion, one_date_each, sweep_days
from threshold_core.questions.tonight import Tonight

LONGEST = 366  # nights
SOON = 14  # days before a term, from when its roster is taken as whole


def _scored_from_the_start(tonight: Tonight, enrolments: pd.DataFrame) -> pd.DataFrame:
    return enrolments[tonight.question.is_scored(enrolments, one_date_each(enrolments, [tonight.settings.first_day]))]


def _of_a_whole_term(of: Literal["next term", "last term"], enrolments: pd.DataFrame, first_day: int) -> Outlook:
    delays = enrolments["starts_on"] - enrolments["starts_on"].min()
    within_a_year = delays < LONGEST
    enrolments, delays = enrolments[within_a_year], delays[within_a_year]
    nights = (enrolments["closes_on"] - enrolments["starts_on"] - first_day + 1).clip(upper=LONGEST)
    return Outlook(
        of=of,
        learners=enrolments["learner_key"].nunique(),
        starting_later=0,
        days=[first_day],
        delays=in_proportion(delays.to_numpy()),
        nights=min(int((delays + nights).max()), LONGEST),
        mean_nights=float(nights.mean()),
    )


def _between_terms(tonight: Tonight, coming: pd.DataFrame) -> Outlook | None:
    """The next term if it is about to start or already the larger, and otherwise the last."""
    first_day, past = tonight.settings.first_day, _scored_from_the_start(tonight, tonight.past)
    last_term = past[past["term"].isin(past.nlargest(1, "ends_on")["term"])]
    next_term = coming[coming["term"].isin(coming.nsmallest(1, "starts_on")["term"])]
    if next_term["starts_on"].min() <= tonight.today + SOON or len(next_term) > len(last_term):
        return _of_a_whole_term("next term", next_term, first_day)
    return _of_a_whole_term("last term", last_term, first_day) if len(last_term) else None


def outlook(tonight: Tonight) -> Outlook | None:
    """Nothing for one undated table."""
    if not tonight.college.dated:
        return None
    everyone = tonight.units
    coming = _scored_from_the_start(
        tonight, everyone[everyone["starts_on"] + tonight.settings.first_day > tonight.today]
    )
    scored = everyone[tonight.in_population]
    if scored.empty:
        return _between_terms(tonight, coming)
    nights_left = (scored["closes_on"] - tonight.today + 1).clip(upper=LONGEST)
    later = coming["learner_key"][coming["term"].isin(scored["term"].unique())]
    return Outlook(
        of="tonight" if tonight.asks == "course" else "term and break",
        learners=scored["learner_key"].nunique(),
        starting_later=len(np.setdiff1d(later, scored["learner_key"])),
        days=sweep_days(tonight),
        delays=[0],
        nights=int(nights_left.max()),
        mean_nights=float(nights_left.mean()),
    )
