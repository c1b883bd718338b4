"""The steps, in order. The DAG and `threshold run` call these same functions, and then `applying.py`.

Each step reuses what is still current, so any of them can be run again.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date

from threshold_core.checks import labels
from threshold_core.checks.catalogue import require_sound_data, runs_to_hold
from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput, CheckFailed, Refused, ThresholdError
from threshold_core.domain.identity import fingerprint
from threshold_core.domain.load import Load
from threshold_core.domain.model import Model
from threshold_core.domain.night import IDLE
from threshold_core.domain.question import WORDS, QuestionName, among, scorer_name
from threshold_core.domain.settings import Settings
from threshold_core.domain.sweep import Sweep
from threshold_core.features import catalogue
from threshold_core.night import forecasting, models, publication, scoring
from threshold_core.night.refresh import refresh
from threshold_core.night.running import RunningNight, as_one_error, inspection, latest_load, made_by
from threshold_core.questions.outlook import outlook
from threshold_core.store import clock, decisions, learner_terms, nights, status
from threshold_core.store.database import Database

SHARD = 50_000  # enrolments
log = logging.getLogger(__name__)


def check_date(settings: Settings, as_of: date | None) -> None:
    if as_of and as_of > settings.today():
        raise BadInput(f"{as_of} is in the future. A night sees only the past, so the latest is {settings.today()}.")


def _new_night(question: QuestionName, settings: Settings, as_of: date, load: Load) -> nights.NewNight:
    kept = settings.for_a_night()
    basis = [f"{rule} {least}" for rule, least in kept.rules.items() if not load.source.score]
    basis += [f"return_days {kept.return_days}"] if question == "return" else []
    identity = fingerprint(question, catalogue.signature(question), as_of, load.load_id, vars(kept))
    return nights.NewNight(question, as_of, load.load_id, kept, ", ".join(basis), identity)


def start_nights(
    db: Database, settings: Settings, as_of: date, load: Load, question: QuestionName | None
) -> list[RunningNight]:
    """For that question, or for each that is asked."""
    clock.set_time_zone(db, settings.time_zone)
    asked = among(load.source.question, question)
    return RunningNight.together(db, [nights.start(db, _new_night(each, settings, as_of, load)) for each in asked])


def refresh_sources(
    db: Database, settings: Settings, as_of: date | None = None, question: QuestionName | None = None
) -> list[RunningNight]:
    """Read the source again if it has changed. No later step reads sources or settings."""
    check_date(settings, as_of)
    as_of = as_of or settings.today()
    earlier = latest_load(db)
    refresh(db, earlier, as_of, settings.query_seconds)
    load = latest_load(db)
    log.info("Night of %s. The source %s.", as_of, "is as loaded" if load.load_id == earlier.load_id else "had changed")
    for line in load.news:
        log.warning("%s", line)
    return start_nights(db, settings, as_of, load, question)


def for_each(every: Sequence[RunningNight], step: Callable[[RunningNight], object]) -> None:
    """A check that stops one question lets another go on, and fails the night when that is applied."""
    problems: dict[QuestionName, ThresholdError] = {}
    for running in every:
        if running.is_one_of_several:
            log.info("The question %s:", running.night.question)
        try:
            if running.night.stopped_because:
                raise CheckFailed(running.night.stopped_because)
            step(running)
        except CheckFailed as problem:
            problems[running.night.question] = problem
    if len(problems) == len(every):
        raise as_one_error(every, problems)
    for running in (each for each in every if each.night.question in problems):
        running.night = replace(running.night, stopped_because=problems[running.night.question].without_data)
        nights.record_stop(running.db, running.night)
        log.error("The question %s is stopped. %s", running.night.question, running.night.stopped_because)


def _inspect(running: RunningNight) -> None:
    with running.db.snapshot():
        inspected = inspection(running.db, running.tonight)
    held = runs_to_hold(inspected)
    tonight = running.tonight.holding(frozenset(run.run_key for run in held))
    require_sound_data(replace(inspected, tonight=tonight))
    running.tonight = tonight
    running.night = replace(
        running.night,
        population=len(tonight.current),
        held=held,
        idle=labels.is_idle(tonight),
        outlook=outlook(tonight),
    )
    if tonight.asks == "return" and not publication.is_replay(running.db, tonight.as_of):
        learner_terms.save(running.db, tonight.units, tonight.units["term"][tonight.in_population].unique().tolist())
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
    for warning in labels.rules_without_data(running.tonight):
        log.warning("%s", warning)
    to_score = (
        f"{count(night.population, WORDS[night.question].unit)} to score" if night.population else "Nobody to score"
    )
    log.info("Checked the data. %s.", to_score)


def retrain(running: RunningNight) -> Model:
    made_by("check_data", running.night.population)
    model = models.for_the_night(running)
    running.night = replace(running.night, model_id=model.model_id)
    nights.record_model(running.db, running.night)
    return model


def sweep_thresholds(running: RunningNight) -> Sweep:
    """Returns the sweep of the model that scores."""
    new = running.model(made_by("retrain", running.night.model_id))
    choice = models.choose(running, new, decisions.latest(running.db, running.night.question))
    swept, warnings = choice.sweep, [choice.warning] if choice.warning else []
    forecasting.prepare(running, swept.about)
    running.night = replace(running.night, sweep_id=swept.about.sweep_id, warnings=warnings)
    nights.record_sweep(running.db, running.night, passed=choice.passed)
    for warning in warnings:
        log.warning("%s", warning)
    holdout = count(len(swept.holdout), WORDS[running.night.question].past_unit)
    log.info("Swept %s on a holdout of %s.", scorer_name(swept.about.scorer, swept.about.model_id), holdout)
    return swept


def plan_shards(running: RunningNight, size: int = SHARD) -> list[list[int]]:
    return scoring.plan_shards(running, running.chosen_sweep().about, size)


def score(running: RunningNight, shard: Collection[int] | None = None) -> None:
    """Store unpublished scores for a shard's partitions, or for all."""
    scored, unit = scoring.score(running, running.chosen_sweep().about, shard), WORDS[running.night.question].unit
    log.info("%s", "The stored scores are current." if scored is None else f"Scored {count(scored, unit)}.")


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
