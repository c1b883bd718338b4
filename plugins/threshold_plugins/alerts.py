"""Tells staff about a bad night. An alert holds no learner's data."""

import html
import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypedDict

from airflow.sdk import Context
from airflow.sdk.exceptions import AirflowFailException

from threshold_core.domain.delivery import Delivery
from threshold_core.domain.display import count
from threshold_core.domain.errors import Unavailable
from threshold_core.domain.night import PUBLISHED_FOR
from threshold_core.domain.settings import read_settings
from threshold_plugins.connection import find_connection

log = logging.getLogger(__name__)


def send(subject: str, lines: Sequence[str]) -> list[Delivery]:
    """Through each channel that is set up, whatever becomes of the others."""
    from threshold_plugins import channels  # the providers are slow to import

    subject = f"Threshold: {subject}"
    senders: dict[str, Callable[[], None]] = {}
    if emails := read_settings().alert_emails:
        body = "".join(f"<p>{html.escape(line)}</p>" for text in lines for line in text.splitlines())
        senders["email"] = partial(channels.mail, emails, subject, body)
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


class _Run(TypedDict):
    run_id: str
    state: str


class _DeadlineContext(TypedDict):
    dag_run: _Run


def on_running_late(context: _DeadlineContext, minutes: int) -> None:
    """Airflow also calls this for a run that has failed, which has had its own alert."""
    run = context["dag_run"]
    if run["state"] in ("queued", "running"):
        line = f"The run {run['run_id']} is still {run['state']} after {count(minutes, 'minute')}."
        send("the night is running late", [line, "Until it ends, reviewers see the last night's queue."])
