"""
### Threshold's night

Retrains the model, sweeps thresholds on the holdout, scores every current learner, and writes flags for people to
review. Nothing is sent to any learner.

- **`apply_threshold` fails until a person has approved a threshold.** The earlier tasks still succeed, so that there
  is evidence to decide on: read the log of `sweep_thresholds`, then run `threshold approve --record FILE --by NAME`.
  Each question has its own decision, and one that lacks it does not keep the other from being published.
  Marking the task as a success writes no flags.
- **`as_of`** runs the night for an earlier date. A date before the latest published night leaves the queue alone.
- **Any task can be cleared and run again.** Only a database that cannot be reached is retried by itself.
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

from airflow.sdk import CronTriggerTimetable, Param, dag, get_current_context, task
from airflow.sdk.exceptions import AirflowFailException
from threshold_plugins import alerts, morning
from threshold_plugins.connection import database_url

from threshold_core.api import nights
from threshold_core.api.session import Session, connect
from threshold_core.domain import display, tables
from threshold_core.domain.errors import ThresholdError, Unavailable
from threshold_core.domain.settings import read_settings

log = logging.getLogger(__name__)
settings = read_settings()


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
        with connect(database_url()) as session, nights.watched(session, night_date()):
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


@task
def refresh_sources() -> list[int]:
    """Each question has a night of its own."""
    with connected() as session:
        return nights.refresh_sources(session, night_date())


@task
def check_data(night_ids: list[int]) -> list[int]:
    with connected() as session:
        nights.check_data(session, night_ids)
    return night_ids


@task(queue=os.environ.get("THRESHOLD_TRAINING_QUEUE") or "default")
def retrain(night_ids: list[int]) -> list[int]:
    with connected() as session:
        nights.retrain(session, night_ids)
    return night_ids


@task
def sweep_thresholds(night_ids: list[int]) -> list[nights.Shard]:
    with connected() as session:
        sweeps, shards = nights.sweep_thresholds(session, night_ids)
    for swept in sweeps:
        log.info("%s.\n%s", swept.words.title, tables.sweep_tables(swept))
    return shards


@task
def score(night_id: int, shard: list[int]) -> None:
    with connected() as session:
        nights.score(session, night_id, shard)


@task
def apply_threshold(night_ids: list[int]) -> None:
    try:
        with connected() as session:
            results = nights.apply_threshold(session, night_ids)
    finally:
        morning.send_all(get_current_context())  # referrals need no decision, so a refused night may have news too
    warnings = list(dict.fromkeys(line for night in results.questions if night.changed for line in night.warnings))
    if warnings:
        alerts.send(get_current_context(), f"The night of {results.first.publication.as_of} needs attention", warnings)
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
    night_ids = refresh_sources()
    shards = sweep_thresholds(retrain(check_data(night_ids)))  # type: ignore[arg-type]
    score.expand_kwargs(shards) >> apply_threshold(night_ids)  # type: ignore[arg-type]


nightly = threshold_nightly()
