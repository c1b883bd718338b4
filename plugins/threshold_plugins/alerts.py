"""Tells staff about a bad night. An alert holds no learner's data."""

import html
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from threshold_core.domain.delivery import Delivery
from threshold_core.domain.display import count
from threshold_core.domain.errors import Unavailable
from threshold_core.domain.night import PUBLISHED_FOR
from threshold_core.domain.settings import read_settings
from threshold_plugins.connection import find_connection

SAID_LATE = "said_late"  # the key of an XCom
log = logging.getLogger(__name__)


def send(subject: str, lines: Sequence[str]) -> list[Delivery]:
    """Through each channel that is set up, whatever becomes of the others."""
    from threshold_plugins import channels  # the providers are slow to import

    subject = f"Threshold: {subject}"
    body = "".join(f"<p>{html.escape(line)}</p>" for text in lines for line in text.splitlines())
    senders: dict[str, Callable[[], None]] = {
        f"email to {address}": partial(channels.mail, address, subject, body)
        for address in read_settings().alert_emails
    }
    if find_connection(channels.WEBHOOK):
        senders["webhook"] = partial(channels.post, [subject, *lines])
    deliveries = []
    for channel, sender in senders.items():
        try:
            sender()
            deliveries.append(Delivery(channel, None))
        except channels.NotSent as error:
            deliveries.append(Delivery(channel, str(error)))
            log.error("%s", deliveries[-1])
    return deliveries


def on_failure(context: Context) -> None:
    error = context.get("exception")
    why = str(error) if isinstance(error, AirflowFailException | Unavailable) else "It was killed or timed out."
    lines = [why] if PUBLISHED_FOR in why else [why, "Nothing of this night was published."]
    send(f"the night failed in {context['ti'].task_id}", lines)


@contextmanager
def if_late(context: Context, minutes: int) -> Iterator[None]:
    """Alerts once in a run, from whichever task is at work when the time is up, or starts after it.

    Airflow's own DeadlineAlert needs one of two executors, and makes `airflow dags test` fail.
    """
    run, task, began = context["dag_run"], context["ti"], context["dag_run"].start_date or datetime.now(UTC)

    def alert() -> None:
        is_a_further_shard = (task.map_index or 0) > 0
        if not is_a_further_shard and not any(task.xcom_pull(list(context["dag"].task_ids), key=SAID_LATE) or ()):
            task.xcom_push(SAID_LATE, True)
            line = f"The run {run.run_id} has taken over {count(minutes, 'minute')}, and is in {task.task_id}."
            send("the night is running late", [line, "Until it ends, reviewers see the last night's queue."])

    timer = threading.Timer((began + timedelta(minutes=minutes) - datetime.now(UTC)).total_seconds(), alert)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
