"""The morning email: a count of new cases and a link, to each reviewer who has any. It holds no learner's data."""

import html
import logging

from airflow.sdk import conf

from threshold_core.api import mornings
from threshold_core.api.session import connect
from threshold_core.domain.display import count
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.team import Morning
from threshold_plugins.connection import database_url, find_connection

log = logging.getLogger(__name__)


def _send(morning: Morning) -> bool:
    from threshold_plugins import channels

    site = conf.get("api", "base_url", fallback="") or "http://localhost:8080"
    link = html.escape(f"{site.rstrip('/')}/threshold/")
    new = count(morning.new_cases, "new case")
    body = f'<p>You have {new} to review, and {morning.cases:,} in all.</p><p><a href="{link}">{link}</a></p>'
    try:
        channels.mail(morning.email, f"Threshold: {new}", body)
    except channels.NotSent as error:
        log.error("A morning email was not sent. %s", error)
        return False
    return True


def send_all() -> None:
    """It never fails the night."""
    from threshold_plugins.channels import mail_connection

    if not find_connection(mail_connection()):
        log.info("There is no Connection %s, so reviewers get no morning email.", mail_connection())
        return
    try:
        with connect(database_url()) as session:
            mornings.announce(session, _send)
    except ThresholdError as error:
        log.error("The morning email was not sent. %s", error.without_data)
