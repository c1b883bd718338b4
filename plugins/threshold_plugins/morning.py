"""The morning email: a count of new cases and a link, to each reviewer who has any. It holds no learner's data."""

import html
import logging

from airflow.configuration import conf
from airflow.sdk import Context

from threshold_core.api import mornings
from threshold_core.api.session import connect
from threshold_core.domain.display import count
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.team import Morning
from threshold_plugins import alerts
from threshold_plugins.connection import database_url, find_connection

log = logging.getLogger(__name__)


def _send(context: Context, morning: Morning) -> bool:
    from airflow.providers.smtp.notifications.smtp import SmtpNotifier

    site = conf.get("api", "base_url", fallback="") or "http://localhost:8080"
    link = html.escape(f"{site.rstrip('/')}/threshold/")
    new = count(morning.new_cases, "new case")
    body = f'<p>You have {new} to review, and {morning.cases:,} in all.</p><p><a href="{link}">{link}</a></p>'
    return alerts.deliver(context, SmtpNotifier(to=morning.email, subject=f"Threshold: {new}", html_content=body))


def send_all(context: Context) -> None:
    """It never fails the night."""
    if not find_connection("smtp_default"):
        log.info("There is no Connection smtp_default, so reviewers get no morning email.")
        return
    try:
        with connect(database_url()) as session:
            mornings.announce(session, lambda morning: _send(context, morning))
    except ThresholdError as error:
        log.error("The morning email was not sent. %s", error.without_data)
