"""Running a night: whole, or a step at a time with only its id passed between the steps."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from datetime import date

from threshold_core.api.session import Session
from threshold_core.domain.model import Retrained
from threshold_core.domain.night import NightResult
from threshold_core.domain.sweep import GRID, SweepReport, Targets
from threshold_core.night import forecasting, steps
from threshold_core.night.running import RunningNight
from threshold_core.store import decisions


def watched(session: Session, as_of: date | None) -> AbstractContextManager[None]:
    """Keeps the reason for a failure inside it, for `status` and the pages."""
    return steps.watched(session.db, session.settings, as_of)


def run(session: Session, as_of: date | None = None) -> NightResult:
    with watched(session, as_of):
        running = steps.refresh_sources(session.db, session.settings, as_of)
        steps.up_to_scores(running)
        return steps.apply_threshold(running)


def train(session: Session, as_of: date | None = None) -> Retrained:
    running = steps.refresh_sources(session.db, session.settings, as_of)
    steps.check_data(running)
    model = steps.retrain(running)
    return Retrained(running.night.night_id, model.model_id, model.facts)


def refresh_sources(session: Session, as_of: date) -> int:
    return steps.refresh_sources(session.db, session.settings, as_of).night.night_id


def check_data(session: Session, night_id: int) -> None:
    steps.check_data(RunningNight.resumed(session.db, night_id))


def retrain(session: Session, night_id: int) -> None:
    steps.retrain(RunningNight.resumed(session.db, night_id))


def sweep_thresholds(session: Session, night_id: int) -> tuple[SweepReport, list[list[int]]]:
    """What each threshold would do at the pace in force, and the shards to score."""
    running, decision = RunningNight.resumed(session.db, night_id), decisions.latest(session.db)
    grounds = forecasting.grounds(session.db, steps.sweep_thresholds(running))
    per_week = decision.per_week if decision and decision.in_force else None
    return grounds.report(GRID, per_week, Targets()), steps.plan_shards(running)


def score(session: Session, night_id: int, shard: Collection[int]) -> None:
    steps.score(RunningNight.resumed(session.db, night_id), shard)


def apply_threshold(session: Session, night_id: int) -> NightResult:
    return steps.apply_threshold(RunningNight.resumed(session.db, night_id))
