"""Each way of writing a Connection, against real servers. `test_services.py` has the alerts of a real night."""

import json
import os
import subprocess
import sys

import pytest
from airflow_support import free_port
from alert_support import MAIL_PASSWORD, SECRET_PATH, inbox_in, mail_connection

# Airflow is imported once, in a process of its own. Each case sets some variables, and sends one alert.
SEND = """
import json, os, sys
from unittest import mock
from threshold_plugins import alerts
TEXT = "<!channel> & [a](b) {{ 7 * 7 }}"
found = []
for variables in json.load(sys.stdin):
    with mock.patch.dict(os.environ, variables):
        found.append({each.channel.split()[0]: each.problem for each in alerts.send("late", [TEXT])})
json.dump(found, open(sys.argv[1], "w"))
"""
QUERY = "?api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sig=s3cr3t-Sig_"


@pytest.fixture
def inbox(tmp_path):
    with inbox_in(tmp_path) as inbox:
        yield inbox


def problems(folder, inbox, channel, cases):
    name = {"email": "AIRFLOW_CONN_SMTP_DEFAULT", "webhook": "AIRFLOW_CONN_THRESHOLD_WEBHOOK"}[channel]
    (folder / "threshold.toml").write_text("alert_emails = ['staff@college.test']" * (channel == "email"))
    homes = {"AIRFLOW_HOME": str(folder), "THRESHOLD_HOME": str(folder)}
    ran = subprocess.run(
        [sys.executable, "-c", SEND, folder / "found.json"],
        input=json.dumps([case if isinstance(case, dict) else {name: case} for case in cases]),
        env=os.environ | homes | inbox.environment,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    found = [each[channel] for each in json.loads((folder / "found.json").read_text())]
    for secret in ("s3cr3t", MAIL_PASSWORD, "not-the-password"):
        assert secret not in f"{found} {ran.stdout} {ran.stderr}"
    return found


def test_mail_goes_over_tls_with_a_login_or_says_why_not(tmp_path, inbox):
    working = [
        mail_connection(inbox.mail_port),
        mail_connection(inbox.mail_port, disable_ssl=True),
        mail_connection(inbox.tls_port, disable_tls=True),
    ]
    failing = {
        "535": mail_connection(inbox.mail_port, "not-the-password"),
        "STARTTLS": mail_connection(inbox.mail_port, password=None, disable_ssl=True, disable_tls=True),
        "Connection refused": mail_connection(free_port()),
        "from_email": mail_connection(inbox.mail_port, from_email=None),
        "certificate verify failed": {"SSL_CERT_FILE": os.devnull},
    }
    found = problems(tmp_path, inbox, "email", [*working, *failing.values()])
    assert found[: len(working)] == [None] * len(working)
    for words, problem in zip(failing, found[len(working) :], strict=True):
        assert words in problem
    body = "<p>&lt;!channel&gt; &amp; [a](b) {{ 7 * 7 }}</p>"
    assert inbox.mail == [(["staff@college.test"], "Threshold: late", body)] * len(working)


def test_a_webhook_keeps_its_whole_address_and_gets_both_text_and_a_card(tmp_path, inbox):
    site = f"http://127.0.0.1:{inbox.hook_port}"
    working = {
        f"{site}{SECRET_PATH}": SECRET_PATH,
        f"{site}{SECRET_PATH}{QUERY}": SECRET_PATH + QUERY,
        json.dumps({"conn_type": "http", "host": site + SECRET_PATH + QUERY}): SECRET_PATH + QUERY,
        json.dumps({"host": f"http://127.0.0.1{SECRET_PATH}", "port": inbox.hook_port}): SECRET_PATH,
        json.dumps({"host": "127.0.0.1", "port": inbox.hook_port, "extra": {"X-Key": "k"}}): "/",
        f"{site}/strict": "/strict",
    }
    failing = {
        "404 Not Found. no_service": f"{site}/gone{SECRET_PATH}{QUERY}",
        "Connection refused": f"http://127.0.0.1:{free_port()}{SECRET_PATH}",
        "SSL": f"https://127.0.0.1:{inbox.mail_port}{SECRET_PATH}",
    }
    found = problems(tmp_path, inbox, "webhook", [*working, *failing.values()])
    assert found[: len(working)] == [None] * len(working)
    for words, problem in zip(failing, found[len(working) :], strict=True):
        assert words in problem
    assert [hook.path for hook in inbox.hooks] == list(working.values())
    assert inbox.hooks[4].headers["X-Key"] == "k"
    assert set(inbox.texts()) == {"Threshold: late\n&lt;!channel&gt; &amp; [a](b) {{ 7 * 7 }}"}
    message = inbox.hooks[0].message
    [attachment] = message["attachments"]
    assert (message["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert attachment["content"]["body"][1]["inlines"] == [
        {"type": "TextRun", "text": "<!channel> & [a](b) {{ 7 * 7 }}"}
    ]
