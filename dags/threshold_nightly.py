"""
### Threshold's night

Retrains the model, sweeps thresholds on the holdout, scores every current learner, and writes flags for people to
review. Nothing is sent to any learner.

- **`apply_threshold` fails until a person has approved a threshold.** The earlier tasks still succeed, so that there
  is evidence to decide on: read the log of `sweep_thresholds`, then run `threshold approve --record FILE --by NAME`.
  Each question has its own decision, and one that lacks it does not keep the other from being published.
  Marking the task as a success writes no flags.
- **`as_of`** runs the night for an earlier date. A date before the latest published night leaves the queue alone.
- **After mending the cause, clear the task that failed.** It reads the source and the settings again, and repeats any
  earlier step that they change. Only a database that cannot be reached is retried by itself.
- **A published night updates the Asset `threshold_night`.** A replay does not.
- **Alerts** go to `alert_emails` in `threshold.toml`, and to the HTTP Connection `threshold_webhook` if there is one.
- **Reviewers who have new cases** get an email from `apply_threshold`, through the Connection `smtp_default`.
- The database is the Airflow Connection `threshold`, else `THRESHOLD_DATABASE_URL`, else the private server that
  already exists in `THRESHOLD_HOME`.
"""

import logging
import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from typing import TypedDict

from airflow.sdk import Asset, AssetAlias, CronTriggerTimetable, Param, conf, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException
from threshold_plugins import alerts, morning
from threshold_plugins.connection import database_url

from threshold_core.api import nights, operating
from threshold_core.api.session import Session, connect
from threshold_core.domain import display, tables
from threshold_core.domain.errors import ThresholdError, Unavailable
from threshold_core.domain.settings import read_settings

log = logging.getLogger(__name__)
settings = read_settings()

NIGHT = Asset("threshold_night")
IF_PUBLISHED = AssetAlias("threshold_night_if_published")  # an outlet that is an Asset would announce replays too


class Nights(TypedDict):
    """What each task hands to the next."""

    ids: list[int]  # one for each question
    times_cleared: int | None  # the run, when its source was read


def night_date() -> date:
    context = get_current_context()
    if asked := context["params"]["as_of"]:
        return date.fromisoformat(asked)
    # A manual run has no logical date, so the night's date comes from when the run was due.
    due: date = context["dag_run"].run_after.astimezone(settings.time_zone).date()
    return due


@contextmanager
def connected() -> Iterator[Session]:
    """Lets Airflow retry an unreachable database, and nothing else."""
    try:
        with (
            alerts.if_late(get_current_context(), settings.late_after_minutes),
            connect(database_url()) as session,
            nights.watched(session, night_date()),
        ):
            yield session
    except Unavailable:
        raise
    except ThresholdError as error:
        problem = error.without_data
    except Exception as error:  # where it happened, but not its message, which might quote data
        problem = f"Unexpected {type(error).__name__}. `threshold run` shows more."
        log.error("%s", "".join(traceback.format_tb(error.__traceback__)))
    else:
        return
    log.error("%s", problem)
    raise AirflowFailException(problem) from None


def handed_on(night_ids: list[int]) -> Nights:
    return Nights(ids=night_ids, times_cleared=get_current_context()["dag_run"].clear_number)


def current(session: Session, handed: Nights | None, step: nights.Step) -> list[int]:
    """Somebody who clears a task has mended something, so the night starts from the source again."""
    if not handed:
        raise ThresholdError(f"The step before {step} has not run for this night. Run the night again.")
    if handed == handed_on(handed["ids"]):
        return handed["ids"]
    return nights.afresh(session, night_date(), up_to=step)


@task(multiple_outputs=False)
def refresh_sources() -> Nights:
    operating.tidy_if_own_airflow(settings)
    with connected() as session:
        return handed_on(nights.refresh_sources(session, night_date()))


@task(multiple_outputs=False)
def check_data(handed: Nights) -> Nights:
    with connected() as session:
        night_ids = current(session, handed, "check_data")
        nights.check_data(session, night_ids)
    return handed_on(night_ids)


@task(
    multiple_outputs=False, queue=os.environ.get("THRESHOLD_TRAINING_QUEUE") or conf.get("operators", "default_queue")
)
def retrain(handed: Nights) -> Nights:
    with connected() as session:
        night_ids = current(session, handed, "retrain")
        nights.retrain(session, night_ids)
    return handed_on(night_ids)


@task
def sweep_thresholds(handed: Nights) -> list[nights.Shard]:
    with connected() as session:
        night_ids = current(session, handed, "sweep_thresholds")
        sweeps, shards = nights.sweep_thresholds(session, night_ids)
    for swept in sweeps:
        log.info("%s.\n%s", swept.words.title, tables.sweep_tables(swept))
    get_current_context()["ti"].xcom_push("nights", handed_on(night_ids))
    return shards


@task
def score(night_id: int, shard: list[int]) -> None:
    with connected() as session:
        nights.score(session, night_id, shard)


@task(outlets=[IF_PUBLISHED])
def apply_threshold() -> None:
    context = get_current_context()
    try:
        with connected() as session:
            handed = context["ti"].xcom_pull("sweep_thresholds", key="nights")
            results = nights.apply_threshold(session, current(session, handed, "apply_threshold"))
    finally:
        morning.send_all()  # referrals need no decision, so a refused night may have news too
    publication = results.first.publication
    if not publication.replay:
        context["outlet_events"][IF_PUBLISHED].add(NIGHT, extra={"as_of": str(publication.as_of)})
    warnings = list(dict.fromkeys(line for night in results.questions if night.changed for line in night.warnings))
    if warnings:
        alerts.send(f"The night of {publication.as_of} needs attention", warnings)
    for night in results.questions:
        log.info("%s", display.night_summary(night))


@dag(
    schedule=CronTriggerTimetable(settings.schedule, timezone=str(settings.time_zone)),
    start_date=datetime(2000, 1, 1, tzinfo=UTC),
    catchup=False,
    max_active_runs=1,
    params={
        "as_of": Param(None, type=["null", "string"], format="date", description="The night's date. Blank is today.")
    },
    default_args={
        "retries": 3,
        "retry_delay": timedelta(minutes=2),
        "execution_timeout": timedelta(hours=3),
        "on_failure_callback": alerts.on_failure,
    },
    doc_md=__doc__,
    tags=["threshold"],
)
def threshold_nightly() -> None:
    shards = sweep_thresholds(retrain(check_data(refresh_sources())))  # type: ignore[arg-type]
    score.expand_kwargs(shards) >> apply_threshold()


nightly = threshold_nightly()
