"""The examples that a night learns from, is tried on, and scores."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints, places_in
from threshold_core.domain.college import by_partition
from threshold_core.domain.examples import Examples
from threshold_core.domain.identity import HOLDOUT_SHARE, in_holdout
from threshold_core.features.building import Builder
from threshold_core.features.own_columns import from_columns
from threshold_core.features.peers import with_groups
from threshold_core.features.term_building import TermBuilder
from threshold_core.process import release_memory
from threshold_core.questions import days
from threshold_core.questions.tonight import Tonight

MAX_TRAINING_ROWS = 600_000
MAX_PATHS = 10_000  # enrolments. More would slow every forecast, and narrow no range
KINDS = 10

type Wanted = tuple[Ints, Ints]  # places in `tonight.units`, and a date for each


def builder(
    tonight: Tonight, kinds: Sequence[str], *, for_scores_only: bool = False, only: Collection[str] | None = None
) -> Builder | TermBuilder:
    return (TermBuilder if tonight.asks == "return" else Builder)(tonight, kinds, for_scores_only, only)


def intakes(tonight: Tonight, units: pd.DataFrame) -> list[pd.DataFrame]:
    return [intake for _, intake in with_groups(units, tonight.college.runs).groupby("intake")]


def _kinds_of_outcome(tonight: Tonight) -> Counter[str]:
    enrolments = tonight.college.enrolments
    outcomes = enrolments["outcome"][enrolments["term"].isin(tonight.past["term"].unique())]
    return Counter() if tonight.load.form.at_risk_below is not None else Counter(outcomes.dropna().tolist())


def _kinds_of_activity(tonight: Tonight) -> Counter[str]:
    rows_of_kind: Counter[str] = Counter()
    for partition_key, past in by_partition(tonight.past) if tonight.college.dated else ():
        events = tonight.college.archive.events(partition_key)
        activity = events.of(past["enrolment_key"], past["run_key"]).activity
        kinds = activity["kind"].iloc[: np.searchsorted(activity["date"], int(tonight.past["ends_on"].max()))]
        rows_of_kind += Counter({str(kind): rows for kind, rows in kinds.value_counts().items()})
    return rows_of_kind


def common_kinds(tonight: Tonight) -> list[str]:
    """Those that get features of their own."""
    rows_of_kind = _kinds_of_outcome(tonight) if tonight.asks == "return" else _kinds_of_activity(tonight)
    in_use = set(rows_of_kind) - set(tonight.load.form.retired_kinds)  # or everybody would seem to have stopped
    commonest = sorted(in_use, key=lambda kind: (-rows_of_kind[kind], kind))
    return sorted(commonest[:KINDS]) if len(commonest) > 1 else []


def _share_that_teaches(tonight: Tonight) -> float:
    """Past MAX_TRAINING_ROWS, a fixed sample: more would cost time and memory, and teach little."""
    rows_each = days.TRAINING_DAYS if tonight.college.dated else 1
    return MAX_TRAINING_ROWS / ((1 - HOLDOUT_SHARE) * rows_each * len(tonight.past))


def _in_sample(learner_hash: Floats, share: float, turn: Ints | int = 0) -> Bools:
    """On each turn others are in it, so that all get about as many turns."""
    return np.asarray((learner_hash * 2**10 + turn * 0.618034) % 1 < share)


def as_they_count(tonight: Tonight, past: Examples) -> Examples:
    """Each as many times as its unit has `copies`. The rows gain that column, and `was_reached`."""
    units = tonight.past[["copies", "was_reached"]].astype(float)
    theirs = units.take(places_in(past.rows["enrolment_key"], tonight.past["enrolment_key"]))
    past = replace(past, rows=past.rows.join(theirs.reset_index(drop=True)))
    copies = past.rows["copies"].to_numpy(int)
    return past if (copies == 1).all() else past.take(np.repeat(np.arange(len(past)), copies))


def _teach(past: pd.DataFrame) -> Bools:
    return ~in_holdout(past) & (past["copies"].to_numpy() > 0)


def _to_teach(tonight: Tonight, past: list[pd.DataFrame]) -> list[Wanted]:
    wanted, share = [], _share_that_teaches(tonight)
    for intake in past:
        teachers, dates = intake[_teach(intake)], days.training_dates(intake, tonight.settings.first_day)
        turn, row = np.nonzero(_in_sample(teachers["learner_hash"].to_numpy(), share, np.arange(len(dates))[:, None]))
        wanted.append((teachers.index.to_numpy()[row], dates[turn]))
    return wanted


def _through_their_terms(tonight: Tonight, past: list[pd.DataFrame], *, every_night: bool) -> list[Wanted]:
    sampled_below = min(HOLDOUT_SHARE, (MAX_PATHS / 4 if every_night else MAX_PATHS) / len(tonight.past))
    wanted = []
    for intake in past:
        sample = intake[(intake["learner_hash"] < sampled_below) & (intake["copies"] > 0)]
        nights = (days.every_night if every_night else days.path_dates)(intake, tonight.settings.first_day)
        night, row = np.nonzero(tonight.question.is_scored(sample, nights[:, None]))
        wanted.append((sample.index.to_numpy()[row], nights[night]))
    return wanted


def _for_scores(
    tonight: Tonight, kinds: Sequence[str], wanted: list[Wanted], only: Collection[str] | None = None
) -> Examples:
    places, dates = map(np.concatenate, zip(*wanted, strict=True))
    built = builder(tonight, kinds, for_scores_only=True, only=only).on_dates(places, dates, "Building features")
    release_memory()
    return built


def for_training(tonight: Tonight, kinds: Sequence[str]) -> Examples:
    if tonight.college.dated:
        return as_they_count(tonight, _for_scores(tonight, kinds, _to_teach(tonight, intakes(tonight, tonight.past))))
    teaches = _teach(tonight.past) & _in_sample(tonight.past["learner_hash"].to_numpy(), _share_that_teaches(tonight))
    return as_they_count(tonight, from_columns(tonight, tonight.past[teaches]))


def holdout_through_its_terms(tonight: Tonight, kinds: Sequence[str], only: Collection[str] | None) -> Examples:
    """On some of the dates on which it would have been scored or, for `only` a few features, on all."""
    wanted = _through_their_terms(tonight, intakes(tonight, tonight.past), every_night=bool(only))
    return _for_scores(tonight, kinds, wanted, only)


def for_training_and_forecast(tonight: Tonight, kinds: Sequence[str]) -> tuple[Examples, Examples]:
    """Both of the last two, from one look at the past."""
    past = intakes(tonight, tonight.past)
    both = _for_scores(
        tonight, kinds, _to_teach(tonight, past) + _through_their_terms(tonight, past, every_night=False)
    )
    is_held_out = in_holdout(both.rows)
    return as_they_count(tonight, both.where(~is_held_out)), both.where(is_held_out)


def of_the_past(tonight: Tonight, past: pd.DataFrame, kinds: Sequence[str], course_days: Sequence[int]) -> Examples:
    """Some of `tonight.past`, each on one of the course days."""
    if not tonight.college.dated:
        return from_columns(tonight, past)
    dates = days.on_few_dates(past, days.one_date_each(past, course_days))
    return builder(tonight, kinds).on_dates(past.index.to_numpy(), dates, "Building the holdout")


def holdout(tonight: Tonight, kinds: Sequence[str], course_days: Sequence[int]) -> Examples:
    return as_they_count(tonight, of_the_past(tonight, tonight.holdout, kinds, course_days))


def to_score(tonight: Tonight, kinds: Sequence[str]) -> Examples:
    """For dated tables."""
    places = tonight.current.index.to_numpy()
    return builder(tonight, kinds).on_dates(places, np.full(len(places), tonight.today), "Building features")
