"""Tells staff about a bad night, through Airflow's notifiers. An alert holds no learner's data."""

import html
import logging
from collections.abc import Sequence

from airflow.sdk import BaseNotifier, Context
from airflow.sdk.exceptions import AirflowFailException

from threshold_core.domain.errors import Unavailable
from threshold_core.domain.night import PUBLISHED_FOR
from threshold_core.domain.settings import read_settings
from threshold_plugins.connection import find_connection

WEBHOOK = "threshold_webhook"
log = logging.getLogger(__name__)


def deliver(context: Context, notifier: BaseNotifier) -> bool:
    """Says whether it could."""
    try:
        notifier.notify(context)  # calling the notifier itself would run course and column names as templates
    except Exception as error:  # the message may hold the webhook's secret address
        log.error("%s could not send its message: %s.", type(notifier).__name__, type(error).__name__)
        return False
    return True


def send(context: Context, subject: str, lines: Sequence[str]) -> None:
    from airflow.providers.http.notifications.http import HttpNotifier
    from airflow.providers.smtp.notifications.smtp import SmtpNotifier

    subject = f"Threshold: {subject}"
    notifiers: list[BaseNotifier] = []
    if emails := read_settings().alert_emails:
        body = "".join(f"<p>{html.escape(line)}</p>" for line in lines)
        notifiers.append(SmtpNotifier(to=emails, subject=subject, html_content=body))
    if find_connection(WEBHOOK):
        notifiers.append(
            HttpNotifier(
                http_conn_id=WEBHOOK, json={"text": "\n".join([subject, *lines])}, extra_options={"timeout": 30}
            )
        )
    for notifier in notifiers:
        deliver(context, notifier)


def on_failure(context: Context) -> None:
    error = context.get("exception")
    why = str(error) if isinstance(error, AirflowFailException | Unavailable) else "It was killed or timed out."
    lines = [why] if PUBLISHED_FOR in why else [why, "Nothing of this night was published."]
    send(context, f"the night failed in {context['ti'].task_id}", lines)
