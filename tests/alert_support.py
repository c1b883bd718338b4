"""A real mail server that insists on TLS and a login, and a webhook that keeps what it is sent."""

import email
import email.policy
import json
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from airflow_support import free_port
from proxy_support import make_certificate

MAIL_PASSWORD = "tr0ub4dor and 3"
SECRET_PATH = "/services/T01/B02/s3cr3tT0ken"


@contextmanager
def _mail_server(received, certificate, *, starttls):
    class Mail:
        async def handle_DATA(self, _server, _session, envelope):
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            received.append((envelope.rcpt_tos, message["subject"], message.get_body().get_content()))
            return "250 OK"

    def check(_server, _session, _envelope, _mechanism, given):
        return AuthResult(success=given.password.decode() == MAIL_PASSWORD, handled=False)

    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, certificate.with_suffix(".key"))
    tls = {"tls_context": context, "require_starttls": True, "auth_required": True}
    if not starttls:  # aiosmtpd takes only STARTTLS for a secure connection
        tls = {"ssl_context": context, "auth_require_tls": False}
    server = Controller(Mail(), hostname="127.0.0.1", port=free_port(), authenticator=check, **tls)
    server.start()
    try:
        yield server.port
    finally:
        server.stop()


@contextmanager
def _webhook(received):
    """`/strict` refuses any field but `text`, and `/gone...` is not there."""

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = (
                404
                if self.path.startswith("/gone")
                else 400
                if self.path == "/strict" and message.keys() - {"text"}
                else 202
            )
            if status == 202:
                received.append(SimpleNamespace(path=self.path, headers=self.headers, message=message))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(f"no_service at {self.path}".encode() if status == 404 else b"")

    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def mail_connection(port, password=MAIL_PASSWORD, **extra):
    fields = {"conn_type": "smtp", "host": "127.0.0.1", "port": port, "login": "threshold", "password": password}
    return json.dumps(fields | {"extra": {"from_email": "threshold@college.test", **extra}})


@contextmanager
def inbox_in(folder):
    """With `environment`, which sets both channels up as the docs do."""
    inbox, certificate = SimpleNamespace(mail=[], hooks=[]), make_certificate(folder, "mail")
    with (
        _mail_server(inbox.mail, certificate, starttls=True) as inbox.mail_port,
        _mail_server(inbox.mail, certificate, starttls=False) as inbox.tls_port,
        _webhook(inbox.hooks) as inbox.hook_port,
    ):
        inbox.texts = lambda: [hook.message["text"] for hook in inbox.hooks]
        inbox.environment = {
            "SSL_CERT_FILE": str(certificate),
            "AIRFLOW_CONN_SMTP_DEFAULT": mail_connection(inbox.mail_port),
            "AIRFLOW_CONN_THRESHOLD_WEBHOOK": f"http://127.0.0.1:{inbox.hook_port}{SECRET_PATH}",
        }
        yield inbox
