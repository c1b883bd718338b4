"""Running a night: whole, or a step at a time with only ids passed between the steps. Each question has its own id."""

from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from datetime import date
from typing import Literal, TypedDict

from threshold_core.api.session import Session
from threshold_core.domain.model import Retrained, RetrainedModels
from threshold_core.domain.night import NightResults
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import GRID, SweepReport, Targets
from threshold_core.night import applying, forecasting, steps
from threshold_core.night.running import RunningNight
from threshold_core.policy import gate
from threshold_core.store import decisions

Step = Literal["check_data", "retrain", "sweep_thresholds", "apply_threshold"]


class Shard(TypedDict):
    night_id: int
    shard: list[int]  # keys of partitions


def watched(session: Session, as_of: date | None) -> AbstractContextManager[None]:
    """Keeps the reason for a failure inside it, for `status` and the pages."""
    return steps.watched(session.db, session.settings, as_of)


def run(session: Session, as_of: date | None = None, question: QuestionName | None = None) -> NightResults:
    """By default for every question that is asked."""
    with watched(session, as_of):
        nights = steps.refresh_sources(session.db, session.settings, as_of, question)
        steps.for_each(nights, steps.up_to_scores)
        return applying.apply_threshold(nights)


def train(session: Session, as_of: date | None = None, question: QuestionName | None = None) -> RetrainedModels:
    found = []
    for running in steps.refresh_sources(session.db, session.settings, as_of, question):
        steps.check_data(running)
        model = steps.retrain(running)
        found.append(Retrained(running.night.night_id, model.model_id, model.facts))
    return RetrainedModels(found[0], found)


def refresh_sources(session: Session, as_of: date) -> list[int]:
    return [running.night.night_id for running in steps.refresh_sources(session.db, session.settings, as_of)]


def afresh(session: Session, as_of: date, *, up_to: Step) -> list[int]:
    """Reads the source again, and runs the steps before that one. Each reuses what is still current."""
    before: dict[Step, list[Callable[[RunningNight], object]]] = {
        "check_data": [],
        "retrain": [steps.check_data],
        "sweep_thresholds": [steps.check_data, steps.retrain],
        "apply_threshold": [steps.up_to_scores],
    }
    every = steps.refresh_sources(session.db, session.settings, as_of)
    for step in before[up_to]:
        steps.for_each(every, step)
    return [running.night.night_id for running in every]


def check_data(session: Session, night_ids: Sequence[int]) -> None:
    steps.for_each(RunningNight.resumed(session.db, night_ids), steps.check_data)


def retrain(session: Session, night_ids: Sequence[int]) -> None:
    steps.for_each(RunningNight.resumed(session.db, night_ids), steps.retrain)


def sweep_thresholds(session: Session, night_ids: Sequence[int]) -> tuple[list[SweepReport], list[Shard]]:
    """What each threshold would do at the pace in force, and the shards to score."""
    in_force = decisions.in_force(session.db)
    per_week = gate.smallest_pace(decision.per_week for decision in in_force)
    share = min((decision.comparison_share for decision in in_force), default=0)
    reports: list[SweepReport] = []
    shards: list[Shard] = []

    def sweep(running: RunningNight) -> None:
        grounds = forecasting.grounds(session.db, steps.sweep_thresholds(running), share)
        reports.append(grounds.report(GRID, per_week, Targets()))
        shards.extend(Shard(night_id=running.night.night_id, shard=keys) for keys in steps.plan_shards(running))

    steps.for_each(RunningNight.resumed(session.db, night_ids), sweep)
    return reports, shards


def score(session: Session, night_id: int, shard: Collection[int]) -> None:
    [running] = RunningNight.resumed(session.db, [night_id])
    steps.score(running, shard)


def apply_threshold(session: Session, night_ids: Sequence[int]) -> NightResults:
    return applying.apply_threshold(RunningNight.resumed(session.db, night_ids))
