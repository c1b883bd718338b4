"""The pages and the DAG, through real Airflow. The reviewers are threads on the same machine."""

import http.client
import io
import json
import random
import re
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
import pandas as pd

from benchmarks.bench import Bench, Figure, Product

REVIEWERS = 20
FIELDS = ("token", "learner_key", "case", "focus")


class Answer(NamedTuple):
    milliseconds: float
    text: str
    location: str


class Client:
    def __init__(self, port: int, name: str, password_file: Path) -> None:
        self.port, self.cookie = port, ""
        login = json.dumps({"username": name, "password": password_file.read_text().strip()})
        token = json.loads(self.ask("/auth/token", login, "application/json").text)["access_token"]
        self.cookie = f"_token={token}"

    def ask(self, path: str, body: str | None = None, kind: str = "application/x-www-form-urlencoded") -> Answer:
        began = time.perf_counter()
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request("POST" if body else "GET", path, body, {"Cookie": self.cookie, "Content-Type": kind})
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        if response.status >= 400:
            raise RuntimeError(f"{path} answered {response.status}")
        return Answer(1000 * (time.perf_counter() - began), text, response.getheader("Location", ""))

    def work(self, cases: int, pause: float) -> list[tuple[float, float]]:
        """Confirm the queue's first case and open the page that this leads to, again and again."""
        times, page = [], self.ask("/threshold/").text
        for _ in range(cases):
            time.sleep(random.uniform(0, 2 * pause))
            form = {name: re.search(f'name="{name}" value="(.*?)"', page)[1] for name in FIELDS}
            action = self.ask("/threshold/", urlencode(form | {"action": "confirm"}))
            shown = self.ask(action.location)
            times.append((shown.milliseconds, action.milliseconds))
            page = shown.text
        return times


def _fill(product: Product, flags: int) -> None:
    rng, size = np.random.default_rng(0), flags + 2_000
    table = pd.DataFrame(rng.normal(50, 15, (size, 4)).round(), columns=["grade", "attendance", "credits", "logins"])
    at_risk = (110 - table["grade"] - table["attendance"]) / 15 + rng.logistic(size=size) > 0
    table = table.assign(
        learner_id=table.index,
        name=[f"Simulated learner {number}" for number in range(size)],
        reviewer=[f"reviewer{number % REVIEWERS}" for number in range(size)],
        outcome=at_risk.astype("Int64").where(table.index >= flags),
    )
    table.to_csv(product.home / "learners.csv", index=False)
    product("load", product.home / "learners.csv")
    product.to_flags(threshold=0)


def _casework(product: Product, port: int) -> Iterator[Figure]:
    """The lead's page and the commands, with the 100,000 flags."""
    product("user", "add", "lead", "--role=approver")
    lead = Client(port, "lead", product.home / "passwords" / "lead")
    team = [lead.ask("/threshold/team") for _ in range(5)]
    yield Figure("Team page, 100,000 open flags", f"{np.median([each.milliseconds for each in team]):.0f} ms")
    move = {"token": re.search('name="token" value="(.*?)"', team[0].text)[1], "source": "reviewer0", "to": "reviewer1"}
    yield Figure("Moving 5,000 learners", f"{lead.ask('/threshold/team', urlencode(move)).milliseconds:.0f} ms")

    cases = product("export", "cases")
    yield Figure("`export cases`, 100,000 open flags", f"{cases.seconds:.1f} s")
    entries = pd.read_csv(io.StringIO(cases.out), usecols=["learner_id"]).tail(5_000).assign(action="confirm")
    entries.to_csv(product.home / "entries.csv", index=False)
    stored = product("review", "--file", product.home / "entries.csv", "--by", "The benchmark")
    yield Figure("`review --file`, 5,000 rows", f"{stored.seconds:.1f} s")
    yield Figure("`export contacts`, over 5,000 learners", f"{product('export', 'contacts').seconds:.1f} s")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def demo(bench: Bench) -> Iterator[Figure]:
    """The demo, the `up` that it prints, a login and the queue."""
    product, port = Product(bench.path("data"), ""), _free_port()
    product.env["XDG_DATA_HOME"] = str(product.home)
    began = time.perf_counter()
    tour = product("demo")
    product.home = Path(re.search(r"THRESHOLD_HOME=(\S+)", tour.out)[1])
    product.env["THRESHOLD_HOME"] = str(product.home)
    product.configure(f"port = {port}")
    try:
        product("up")
        Client(port, "demo", product.home / "passwords" / "demo").ask("/threshold/")
        seconds = time.perf_counter() - began
    finally:
        product("down")
    shown = f"{seconds:.0f} s, of which the demo {tour.seconds:.0f} s"
    yield Figure("`make demo` once installed, to the first page", shown, "", "under a minute", seconds < 60)


def pages(bench: Bench) -> Iterator[Figure]:
    product, port = bench.product(), _free_port()
    product.configure(f"port = {port}\nschedule = '0 0 29 2 *'")
    _fill(product, 100_000)
    names = [f"reviewer{number}" for number in range(REVIEWERS)]
    try:
        for name in names:
            product("user", "add", name, "--role=reviewer")
        yield Figure("`up`", f"{product('up').seconds:.0f} s")
        clients = [Client(port, name, product.home / "passwords" / name) for name in names]
        with ThreadPoolExecutor(REVIEWERS) as pool:
            list(pool.map(lambda client: client.work(1, 0), clients))
            for pace, pause, cases in (("each a case every 2 s", 2, 15), ("with no pause at all", 0, 60)):
                times = np.concatenate(list(pool.map(Client.work, clients, [cases] * REVIEWERS, [pause] * REVIEWERS)))
                page, action = np.percentile(times, 95, axis=0)
                measure = f"100,000 open flags, 20 reviewers, {pace}: 95th percentile"
                yield Figure(
                    measure, f"queue {page:.0f} ms; action {action:.0f} ms", "", "200 ms", max(page, action) < 200
                )
        learner = re.search(r"learners/\d+", clients[0].ask("/threshold/").text)[0]
        for name, path in {
            "Queue": "",
            "Search": "?search=777",
            "Learner": learner,
            "Contact list": "contacts",
            "JSON API": "api/v1/cases",
            "Decision": "decision",
            "A move of the slider on the Decision": "decision/answer?threshold=0.6&per_week=100",
        }.items():
            yield Figure(
                f"{name} page, 100,000 open flags",
                f"{np.median([clients[0].ask(f'/threshold/{path}').milliseconds for _ in range(5)]):.0f} ms",
            )

        yield from _casework(product, port)

        admin, began = Client(port, "admin", product.home / "passwords" / "admin"), time.perf_counter()
        product.approve(0.9)
        runs = "/api/v2/dags/threshold_nightly/dagRuns"
        admin.ask(runs, json.dumps({"dag_run_id": "timed", "logical_date": None}), "application/json")
        while (state := json.loads(admin.ask(f"{runs}/timed").text)["state"]) in ("queued", "running"):
            time.sleep(0.5)
        yield Figure(
            "The DAG, applying a new decision to 100,000 flags", f"{time.perf_counter() - began:.0f} s, {state}"
        )
    finally:
        product("down")
