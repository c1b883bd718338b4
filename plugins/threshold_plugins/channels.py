"""Sends a message by mail or to the webhook, through Airflow's Connections. A failure says why, and holds no secret."""

import html
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import quote, urlencode, urlsplit, urlunsplit

from airflow.providers.http.hooks.http import HttpHook
from airflow.providers.smtp.hooks.smtp import SmtpHook
from airflow.sdk import Connection, conf
from pydantic import JsonValue

from threshold_plugins.connection import find_connection

WEBHOOK = "threshold_webhook"
TLS_FROM_THE_FIRST_BYTE = 465  # a port
PATIENCE = 30  # seconds


class NotSent(Exception):
    pass


def _first_cause(error: BaseException) -> BaseException:
    cause = error.__cause__ or error.__context__
    return _first_cause(cause) if cause else error


@contextmanager
def _explained(host: str, *secrets: str | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = _first_cause(error)
        why = str(error) if isinstance(error, NotSent) else f"{type(cause).__name__}: {cause}"
        for secret in filter(None, secrets):
            why = why.replace(secret, "***")
        raise NotSent(f"{host}: {' '.join(why.split())[:300].rstrip('.')}.") from None


def mail_connection() -> str:
    return str(conf.get("email", "email_conn_id", fallback="smtp_default"))


class _MailServer(SmtpHook):
    """Unless told otherwise, Airflow's hook tries both kinds of TLS at once, which no server accepts."""

    @property
    def use_ssl(self) -> bool:
        return super().use_ssl and (self.port in (None, TLS_FROM_THE_FIRST_BYTE) or not super().smtp_starttls)

    @property
    def smtp_starttls(self) -> bool:
        return super().smtp_starttls and not self.use_ssl


def mail(to: str, subject: str, html_body: str) -> None:
    """To one address, since Airflow says nothing when a server refuses one of several."""
    connection = find_connection(mail_connection())
    if not connection:
        raise NotSent(f"Airflow has no Connection {mail_connection()}.")
    with _explained(f"{connection.host}, port {connection.port or TLS_FROM_THE_FIRST_BYTE}", connection.password):
        sender = connection.extra_dejson.get("from_email") or connection.login or ""
        if "@" not in sender:
            raise NotSent("The Connection needs a `from_email` among its extras")
        with _MailServer(connection.conn_id) as server:
            server.send_email_smtp(to=to, from_email=sender, subject=subject, html_content=html_body)


def _whole(connection: Connection) -> Connection:
    """With all of its address as the host. Airflow files a URL's path as the schema, and its query as the extras."""
    host, schema, extra = connection.host or "", connection.schema or "", connection.extra
    has_path = schema not in ("", "http", "https")
    scheme = "https" if "https" in (schema, connection.conn_type) else "http"
    url = urlsplit(host if "://" in host else f"{scheme}://{host}")
    if connection.port and not url.port:
        url = url._replace(netloc=f"{url.netloc}:{connection.port}")
    if has_path:
        url = url._replace(path=f"{url.path.rstrip('/')}/{quote(schema.lstrip('/'), safe='/@:')}")
    if (has_path or connection.conn_type == "https") and not url.query:
        url, extra = url._replace(query=urlencode(connection.extra_dejson)), None
    return Connection(
        conn_id=WEBHOOK, host=urlunsplit(url), login=connection.login, password=connection.password, extra=extra
    )


class _Webhook(HttpHook):
    @classmethod
    def get_connection(cls, conn_id: str) -> Connection:
        return _whole(Connection.get(conn_id))


def _card(lines: Sequence[str]) -> dict[str, JsonValue]:
    """For Teams. A TextRun, unlike a TextBlock, is not read as Markdown."""
    body: JsonValue = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines]
    card: JsonValue = {"type": "AdaptiveCard", "version": "1.2", "body": body}
    attachment: JsonValue = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def post(lines: Sequence[str]) -> None:
    """As text, which Slack reads, and as a card. A receiver that refuses the card gets the text alone."""
    text = {"text": html.escape("\n".join(lines), quote=False)}  # to Slack, <...> is a link or a mention
    with _explained(WEBHOOK):
        connection = _Webhook.get_connection(WEBHOOK)
        url = urlsplit(str(connection.host))
    secrets = [url.query, url.path if len(url.path) > 1 else None, connection.password]
    with _explained(str(url.hostname), *secrets), _Webhook(http_conn_id=WEBHOOK).get_conn() as session:
        for message in (text | _card(lines), text):
            answer = session.post(url.geturl(), json=message, timeout=PATIENCE, allow_redirects=False)
            if answer.status_code not in (400, 422):
                break
        if answer.status_code >= 300:
            raise NotSent(f"It answered {answer.status_code} {answer.reason}. {answer.text}")
