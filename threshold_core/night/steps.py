"""The steps, in order. The DAG and `threshold run` call these same functions, and pass only ids between them.

Each step reuses what is still current, so any of them can be run again.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta

import pandas as pd

from threshold_core.decision import gate
from threshold_core.display import count
from threshold_core.errors import BadInput, Refused, ThresholdError
from threshold_core.evaluation.sweep import sweep, sweep_table
from threshold_core.features.examples import VERSION
from threshold_core.model import classifier
from threshold_core.night import checks, holds, material, models, publication
from threshold_core.night.refresh import refresh
from threshold_core.night.status import IDLE
from threshold_core.progress import in_parallel
from threshold_core.settings import Settings
from threshold_core.store import nights, retention, status
from threshold_core.store.database import Database, Row
from threshold_core.tables import Block, fingerprint

log = logging.getLogger(__name__)


def check_date(settings: Settings, as_of: date | None) -> None:
    if as_of and as_of > settings.today():
        raise BadInput(f"{as_of} is in the future. A night sees only the past, so the latest is {settings.today()}.")


def refresh_sources(db: Database, settings: Settings, as_of: date | None = None) -> int:
    """Read the source again if it has changed, and return the night's id. No later step reads sources or settings."""
    check_date(settings, as_of)
    as_of = as_of or settings.today()
    earlier = material.latest_load(db)
    refresh(db, earlier, as_of)
    load = material.latest_load(db)
    changed = load["load_id"] != earlier["load_id"]
    log.info("Night of %s. The source %s.", as_of, "had changed" if changed else "is as loaded")
    for line in load["news"]:
        log.warning("%s", line)
    return start_night(db, settings, as_of, load)


def start_night(db: Database, settings: Settings, as_of: date, load: Row) -> int:
    stored = settings.model_dump(mode="json", include={"first_day", "mark_delay_days", "seed", "keep_days"})
    return nights.start_night(db, fingerprint(VERSION, as_of, load["load_id"], stored), as_of, load["load_id"], stored)


def check_data(db: Database, night_id: int) -> None:
    with material.reading(db, night_id) as night:
        for block in checks.awaiting_results(night):
            log.warning("%s %s has ended, but gives no labels until its results are posted.", block.course, block.term)
        checked = nights.night(db, night_id)
        population, held, idle = checked["population"], checked["held"], checked["idle"]
        if population is None:
            checks.check_labels(night)
            held = holds.runs_to_hold(night)
            night = replace(night, held=frozenset(run["run_key"] for run in held))
            checks.check_columns(night)
            idle = checks.is_idle(night)
            population = sum(int(night.to_score(block).sum()) for block in night.current)
    nights.record_check(db, night_id, population, held, idle=idle)
    if idle:
        log.warning("%s", IDLE)
    for run in held:
        log.warning("%s", run["message"])
    log.info("Checked the data. %s.", f"{count(population, 'enrolment')} to score" if population else "Nobody to score")


def _night_after(db: Database, night_id: int, needs: str, step: str) -> Row:
    """Marking an Airflow task as done skips its work, and the next step must not go on without it."""
    night = nights.night(db, night_id)
    if night[needs] is None:
        raise ThresholdError(f"The step {step} has not run for this night. Run the night again.")
    return night


def retrain(db: Database, night_id: int) -> int:
    _night_after(db, night_id, "population", "check_data")
    model_id = models.trained(db, night_id)
    models.require_one_to_score(db, night_id, model_id)
    nights.record_model(db, night_id, model_id)
    return model_id


def sweep_thresholds(db: Database, night_id: int) -> int:
    """Return the sweep of the model that scores."""
    _night_after(db, night_id, "model_id", "retrain")
    choice = models.choose(db, night_id, gate.in_force(db))
    warnings = [choice.warning] if choice.warning else []
    nights.record_sweep(db, night_id, choice.sweep["sweep_id"], passed=choice.passed, warnings=warnings)
    for warning in warnings:
        log.warning("%s", warning)
    log.info(
        "Swept model %d on a holdout of %s.", choice.sweep["model_id"], count(len(choice.sweep["holdout"]), "enrolment")
    )
    return int(choice.sweep["sweep_id"])


def plan_shards(db: Database, night_id: int, size: int = 50_000) -> list[list[int]]:
    """Groups of blocks with about `size` enrolments each. There is always a shard, so that no task is skipped."""
    shards: list[list[int]] = [[]]
    filled = 0
    with material.reading(db, night_id) as night:
        for block in night.current:
            if filled >= size:
                shards.append([])
                filled = 0
            shards[-1].append(block.block_key)
            filled += len(block.roster)
    return shards


def score(db: Database, night_id: int, shard: Sequence[int] | None = None) -> None:
    """Store unpublished scores for a shard's blocks, or for all."""
    sweep_id = _night_after(db, night_id, "sweep_id", "sweep_thresholds")["sweep_id"]
    model = nights.model(db, nights.sweep(db, sweep_id)["model_id"])
    done = nights.scored_blocks(db, sweep_id)
    with material.reading(db, night_id) as night:
        mine = [block for block in night.current if shard is None or block.block_key in shard]

    # Outside the snapshot, so that each block's scores are written while the next is worked out.
    def scores_of(block: Block) -> tuple[str, pd.DataFrame]:
        examples = material.tonights_examples(night, block, model["facts"]["kinds"])
        scores = classifier.score(models.usable(model), examples)
        return block.digest, examples.rows[["enrolment_key"]].assign(score=scores)

    fresh = 0
    for digest, scores in in_parallel(scores_of, [block for block in mine if block.digest not in done], "Scoring"):
        nights.save_scores(db, sweep_id, digest, scores)
        fresh += len(scores)
    log.info("%s", f"Scored {count(fresh, 'enrolment')}." if fresh or not mine else "The stored scores are current.")


def apply_threshold(db: Database, night_id: int) -> Row:
    """Publish the night, whole or not at all."""
    decision = gate.require(db)
    night = _night_after(db, night_id, "sweep_id", "sweep_thresholds")
    swept = nights.sweep(db, night["sweep_id"])
    if not swept["is_scored"]:
        raise ThresholdError("Some of the night's scores are missing, so it was not published. Run it again.")
    if problem := models.shortfall(db, night_id, swept["model_id"], decision):
        raise Refused(
            f"No model meets the record: model {swept['model_id']} {problem}. No flags were "
            f"written. {gate.HOW_TO_DECIDE}"
        )
    published = publication.publish(db, swept, decision)
    if published["changed"] and not published["replay"]:
        retention.prune(db, swept["as_of"] - timedelta(night["settings"]["keep_days"]))
    if not published["replay"]:
        status.clear_failures(db)
    on_decision = [
        found for found in (gate.expiry_warning(decision), gate.stale_warning(db, decision, night_id)) if found
    ]
    for warning in on_decision:
        log.warning("%s", warning)
    warnings = [*(run["message"] for run in swept["held"]), *night["warnings"], *on_decision]
    if night["idle"]:
        warnings.append(IDLE)
    return published | {"warnings": warnings}


@contextmanager
def watched(db: Database, settings: Settings, as_of: date | None) -> Iterator[None]:
    """Keeps the reason why a night failed, for `status` and the pages. A replay or a future date is not the night."""
    counts = not as_of or (as_of <= settings.today() and not publication.is_replay(db, as_of))
    try:
        yield
    except Exception as error:
        message = error.without_data if isinstance(error, ThresholdError) else f"Unexpected {type(error).__name__}."
        if counts and not db.connection.closed:
            status.record_failure(db, message)
        raise


def sweep_text(db: Database, sweep_id: int) -> str:
    return sweep_table(sweep(nights.sweep(db, sweep_id)["holdout"]))


def up_to_training(db: Database, settings: Settings, as_of: date | None) -> tuple[int, int]:
    night_id = refresh_sources(db, settings, as_of)
    check_data(db, night_id)
    return night_id, retrain(db, night_id)


def up_to_scores(db: Database, settings: Settings, as_of: date | None) -> tuple[int, int]:
    night_id, _ = up_to_training(db, settings, as_of)
    sweep_id = sweep_thresholds(db, night_id)
    score(db, night_id)
    return night_id, sweep_id


def whole_night(db: Database, settings: Settings, as_of: date | None) -> Row:
    with watched(db, settings, as_of):
        return apply_threshold(db, up_to_scores(db, settings, as_of)[0])
