"""A home behind the documented proxy, and what a person does in its login page."""

import re
import socket
from contextlib import contextmanager, suppress
from pathlib import Path

from airflow_support import free_port
from compose_support import ROOT
from playwright.sync_api import expect
from proxy_support import proxy
from support import Threshold, learners_table

PASSWORD = "correct horse battery"


def documented(language, containing):
    """A block of docs/logins.md."""
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / "logins.md").read_text(), re.DOTALL)
    [block] = [block for block in blocks if containing in block]
    return block


def write_secret(path: Path, secret):
    path.touch(mode=0o600)
    path.write_text(secret + "\n")


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def site_behind_proxy(folder):
    """With flags, of which half name `ravi` as their reviewer, and `local`, who has a password. It is not up yet."""
    site, inner, outer = Threshold(folder / "home", None), free_port(), free_port()
    site.address, site.inner = f"https://127.0.0.1:{outer}", f"http://127.0.0.1:{inner}/"
    site.settings = f"port = {inner}\npublic_url = '{site.address}'\nschedule = '0 0 29 2 *'\n"
    site.env["AIRFLOW__FAB__AUTH_RATE_LIMIT"] = "1000 per second"
    site.configure(site.settings)
    try:
        site.load_table(learners_table().assign(reviewer=["ravi", "Mei Lin"] * 250))
        site.scores_on()
        site("user", "add", "local", "--role", "reviewer", "--reviewer", "ravi", "--password-stdin", given=PASSWORD)
        with proxy(folder, outer=outer, inner=inner):
            yield site
    finally:
        site("down")


def type_login(page, name, password=PASSWORD):
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def assert_on(page, url, name):
    expect(page).to_have_url(url)
    expect(page.get_by_role("link", name=f"Log out {name}")).to_be_visible()


def listed(site):
    return {row["username"]: row for row in site.json("user", "list")["rows"]}


def written_by_airflow(site):
    files = [*site.home.glob("airflow/**/*.log"), *site.home.glob("airflow/*.cfg")]
    return "".join(path.read_text() for path in files)
