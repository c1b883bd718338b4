"""The steps, in order. The DAG and `threshold run` call these same functions.

Each step reuses what is still current, so any of them can be run again.
"""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta

from threshold_core.checks import labels
from threshold_core.checks.catalogue import require_sound_data, runs_to_hold
from threshold_core.domain.display import count, holds_in_brief
from threshold_core.domain.errors import BadInput, Refused, ThresholdError
from threshold_core.domain.identity import fingerprint
from threshold_core.domain.load import Load
from threshold_core.domain.model import Model
from threshold_core.domain.night import IDLE, NightResult
from threshold_core.domain.settings import Settings
from threshold_core.domain.sweep import Sweep
from threshold_core.features import catalogue
from threshold_core.night import forecasting, models, publication, scoring
from threshold_core.night.refresh import refresh
from threshold_core.night.running import RunningNight, inspection, latest_load
from threshold_core.policy import gate
from threshold_core.questions.outlook import outlook
from threshold_core.store import clock, decisions, nights, retention, scores, status
from threshold_core.store.database import Database

SHARD = 50_000  # enrolments
log = logging.getLogger(__name__)


def check_date(settings: Settings, as_of: date | None) -> None:
    if as_of and as_of > settings.today():
        raise BadInput(f"{as_of} is in the future. A night sees only the past, so the latest is {settings.today()}.")


def start_night(db: Database, settings: Settings, as_of: date, load: Load) -> RunningNight:
    clock.set_time_zone(db, settings.time_zone)
    kept = settings.for_a_night()
    identity = fingerprint(catalogue.signature(), as_of, load.load_id, vars(kept))
    return RunningNight(db, nights.start(db, identity, as_of, load.load_id, kept))


def refresh_sources(db: Database, settings: Settings, as_of: date | None = None) -> RunningNight:
    """Read the source again if it has changed. No later step reads sources or settings."""
    check_date(settings, as_of)
    as_of = as_of or settings.today()
    earlier = latest_load(db)
    refresh(db, earlier, as_of)
    load = latest_load(db)
    log.info("Night of %s. The source %s.", as_of, "is as loaded" if load.load_id == earlier.load_id else "had changed")
    for line in load.news:
        log.warning("%s", line)
    return start_night(db, settings, as_of, load)


def _inspect(running: RunningNight) -> None:
    with running.db.snapshot():
        inspected = inspection(running.db, running.tonight)
    held = runs_to_hold(inspected)
    tonight = replace(running.tonight, held=frozenset(run.run_key for run in held))
    require_sound_data(replace(inspected, tonight=tonight))
    running.tonight = tonight
    running.night = replace(
        running.night,
        population=len(tonight.current),
        held=held,
        idle=labels.is_idle(tonight),
        outlook=outlook(tonight),
    )
    nights.record_check(running.db, running.night)


def check_data(running: RunningNight) -> None:
    waiting = labels.awaiting_results(running.tonight)
    for course, term in zip(waiting["course"], waiting["term"], strict=True):
        log.warning("%s %s has ended, but gives no labels until its results are posted.", course, term)
    if running.night.population is None:
        _inspect(running)
    night = running.night
    for warning in [IDLE] * night.idle + [run.message for run in night.held]:
        log.warning("%s", warning)
    to_score = f"{count(night.population, 'enrolment')} to score" if night.population else "Nobody to score"
    log.info("Checked the data. %s.", to_score)


def _made_by(step: str, result: int | None) -> int:
    """Marking an Airflow task as done skips its work, and the next step must not go on without it."""
    if result is None:
        raise ThresholdError(f"The step {step} has not run for this night. Run the night again.")
    return result


def retrain(running: RunningNight) -> Model:
    _made_by("check_data", running.night.population)
    model = models.trained(running)
    models.stand_in_for(running, model)
    running.night = replace(running.night, model_id=model.model_id)
    nights.record_model(running.db, running.night)
    return model


def sweep_thresholds(running: RunningNight) -> Sweep:
    """Returns the sweep of the model that scores."""
    new = running.model(_made_by("retrain", running.night.model_id))
    choice = models.choose(running, new, decisions.latest(running.db))
    swept, warnings = choice.sweep, [choice.warning] if choice.warning else []
    forecasting.prepare(running, swept.about)
    running.night = replace(running.night, sweep_id=swept.about.sweep_id, warnings=warnings)
    nights.record_sweep(running.db, running.night, passed=choice.passed)
    for warning in warnings:
        log.warning("%s", warning)
    log.info("Swept model %d on a holdout of %s.", swept.about.model_id, count(len(swept.holdout), "enrolment"))
    return swept


def _sweep(running: RunningNight) -> Sweep:
    return running.sweep(_made_by("sweep_thresholds", running.night.sweep_id))


def plan_shards(running: RunningNight, size: int = SHARD) -> list[list[int]]:
    return scoring.plan_shards(running, _sweep(running).about, size)


def score(running: RunningNight, shard: Collection[int] | None = None) -> None:
    """Store unpublished scores for a shard's partitions, or for all."""
    scored = scoring.score(running, _sweep(running).about, shard)
    log.info("%s", "The stored scores are current." if scored is None else f"Scored {count(scored, 'enrolment')}.")


def apply_threshold(running: RunningNight) -> NightResult:
    """Publish the night, whole or not at all."""
    db, night = running.db, running.night
    decision = gate.require(decisions.latest(db))
    swept = _sweep(running)
    stored = scores.by_enrolment(db, swept.about)
    if stored is None:
        raise ThresholdError("Some of the night's scores are missing, so it was not published. Run it again.")
    model = running.model(swept.about.model_id)
    if problem := models.shortfall(running, model, decision):
        raise Refused(
            f"No model meets the record: model {model.model_id} {problem}. No flags were written. {gate.HOW_TO_DECIDE}"
        )
    published, changed = publication.publish(running, swept, stored, decision)
    if changed and not published.replay:
        retention.prune(db, night.as_of - timedelta(night.settings.keep_days))
    if not published.replay:
        status.clear_failures(db)
    on_decision = gate.warnings(
        decision, inputs_have_changed=decisions.inputs_have_changed(db, decision, night.night_id)
    )
    for warning in on_decision:
        log.warning("%s", warning)
    warnings = [*holds_in_brief(night.held), *night.warnings, *on_decision, *[IDLE] * night.idle]
    return NightResult(published, changed, decision.chosen_threshold, warnings)


@contextmanager
def watched(db: Database, settings: Settings, as_of: date | None) -> Iterator[None]:
    """Keeps the reason why a night failed, for `status` and the pages. A replay or a future date is not the night."""
    counts = not as_of or (as_of <= settings.today() and not publication.is_replay(db, as_of))
    try:
        yield
    except Exception as error:
        message = error.without_data if isinstance(error, ThresholdError) else f"Unexpected {type(error).__name__}."
        if counts and not db.connection.closed:
            status.record_failure(db, message, wants_a_decision=isinstance(error, Refused))
        raise


def up_to_scores(running: RunningNight) -> Sweep:
    check_data(running)
    retrain(running)
    swept = sweep_thresholds(running)
    score(running)
    return swept
