"""The pages with the login supplied directly, in a cookie. `test_services.py` and the drills use Airflow's own."""

import html
import re
import threading
import uuid
from contextlib import contextmanager
from functools import cache
from unittest import mock

import uvicorn
from airflow_support import free_port, until
from fastapi.testclient import TestClient
from starlette.applications import Starlette
from starlette.routing import Mount

from threshold_core.domain.staff import Login
from threshold_core.web.app import create_app
from threshold_core.web.login import Airflow


async def _logged_in(request):
    return Login(request.cookies["login"]) if request.cookies.get("login") else None


@cache
def pages_of(threshold):
    with mock.patch.dict("os.environ", threshold.env):
        pages = create_app(Airflow(_logged_in), lambda: threshold.url, secret="test")
    return Starlette(routes=[Mount("/threshold", pages)])


@contextmanager
def served(threshold):
    """Yields the address of the pages, for a browser."""
    server = uvicorn.Server(uvicorn.Config(pages_of(threshold), port=free_port(), log_config=None))
    threading.Thread(target=server.run, daemon=True).start()
    until(lambda: server.started)
    try:
        yield f"http://127.0.0.1:{server.config.port}/threshold/"
    finally:
        server.should_exit = True


def opened(browser, address, name, path="", **options):
    context = browser.new_context(**{"viewport": {"width": 1100, "height": 800}} | options)
    context.add_cookies([{"name": "login", "value": name, "url": address}])
    page = context.new_page()
    page.goto(address + path)
    return page


def words(page):
    """What a reader sees of some HTML."""
    body = re.sub(r"<(style|script).*?</\1>", "", page.text, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"</?(strong|q|s)>", "", body).replace("<", " <")).split())


class Client(TestClient):
    def __init__(self, threshold, name):
        super().__init__(pages_of(threshold), base_url="http://testserver/threshold/", cookies={"login": name or ""})

    def every_page(self, pattern, **query):
        found, page, text = [], 0, ">Next<"
        while ">Next<" in text:
            page += 1
            text = self.get("", params=query | {"page": page}).text
            found += map(int, re.findall(pattern, text))
        return found

    def flags(self, **query):
        return self.every_page(r'data-flag="(\d+)"', **query)

    def cards(self, **query):
        return self.every_page(r'data-learner="(\d+)"', **query)

    def token(self):
        """From a page that has a form."""
        pages = (self.get(path).text for path in ("", "team", "decision", "refer?search=a"))
        return next(found[1] for text in pages if (found := re.search(r'name="token" value="(.*?)"', text)))

    def submit(self, path, **fields):
        return self.post(path, data={"token": fields.get("token") or self.token()} | fields)

    def entries(self, *entries, key=None):
        headers = {"Idempotency-Key": key or uuid.uuid4().hex}
        return self.post("api/v1/entries", json={"entries": entries}, headers=headers)
