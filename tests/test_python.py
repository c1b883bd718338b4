"""The Python interface does what the commands do, and leaves its caller's process alone."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import typer.main
from support import RECORD, TODAY, export_on, learners_table

import threshold_core
from threshold_core import BadInput, CheckFailed, Refused, Threshold
from threshold_core.cli.main import app

ABOUT_SERVICES = {"up", "down", "user", "demo", "alert-test"}
STATE = """
import gc, logging, os, random, signal, sys, threading, warnings

def state():
    loggers = [logging.getLogger(), logging.getLogger("threshold_core")]
    return {
        "logging": [(each.level, list(each.handlers)) for each in loggers],
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "other": (gc.get_threshold(), os.getcwd(), random.getstate(), sys.excepthook, sys.stdout, list(sys.path)),
        "environment": dict(os.environ),
    }
"""


@pytest.fixture
def t(threshold):
    with mock.patch.dict(os.environ, threshold.env), Threshold() as python:
        yield python


def test_the_docs_run_as_written_and_change_nothing_in_the_process(threshold):
    examples = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/python.md").read_text(), re.DOTALL)
    script = f"""{STATE}
before = state(), list(warnings.filters), threading.active_count()
from threshold_core import Threshold
assert (state(), warnings.filters, threading.active_count()) == before
assert not {{"numpy", "pandas", "torch", "psycopg2", "airflow"}} & set(sys.modules)

import numpy, sklearn.linear_model, torch
generators = lambda: (numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist(), torch.get_num_threads())
before = state(), generators()
exec({"".join(examples)!r})
assert (state(), generators()) == before
"""
    ran = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | threshold.env,
        cwd=threshold.files,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert len(threshold.export("contacts")) == 1


def test_every_command_is_a_method_with_its_options_as_keywords():
    for name, command in typer.main.get_command(app).commands.items():
        if name not in ABOUT_SERVICES:
            method = getattr(Threshold, name.replace("-", "_"))
            keywords = {
                *inspect.signature(method).parameters,
                *threshold_core.python.values.LoadOptions.__annotations__,
            }
            options = {each.name for each in command.params if each.param_type_name == "option"} - {"as_json"}
            assert options <= keywords, name


def test_dataframes_give_what_files_give(t, college, simulated):
    tables = export_on(simulated, TODAY)
    tables["enrolments"] = tables["enrolments"].set_index("learner_id").astype({"course": "category"})
    before = {name: table.copy() for name, table in tables.items()}
    assert t.load(tables, at_risk=["Fail", "Withdrawn"])["enrolments"] == len(tables["enrolments"])
    assert all(tables[name].equals(table) for name, table in before.items())
    swept = t.sweep(at=np.array([0.4, 0.6]), as_of=pd.Timestamp(TODAY), per_week=np.int64(20))
    rows = college.json("sweep", "--as-of", TODAY, "--at", 0.4, "--at", 0.6, "--per-week", 20)["rows"]
    assert swept["recall"].tolist() == [row["recall"] for row in rows]
    assert swept["over_term_in_time"].tolist() == [row["over_term"]["in_time"] for row in rows]
    with pytest.raises(Refused, match="No decision"):
        t.run(as_of=TODAY)
    t.approve(RECORD, by="Dana")
    assert t.run(as_of=str(TODAY))["opened"] == len(college.export("flags"))
    columns = ["learner_id", "course", "score"]
    assert t.export("scores")[columns].to_dict("records") == [
        {key: row[key] for key in columns} for row in college.json("export", "scores")["rows"]
    ]
    assert t.backtest(at=0.5)["over_term_recall"].tolist() == [
        college.json("backtest", "--at", 0.5)["rows"][0]["over_term"]["recall"]
    ]


def test_casework_and_errors(t, threshold):
    table = learners_table().assign(learner_id=np.arange(500.0))
    with pytest.raises(BadInput, match="the DataFrame learners, row 3: learner_id is empty"):
        t.load(table.assign(learner_id=table["learner_id"].mask(table.index == 3)), at_risk="Fail")
    with pytest.raises(BadInput, match="There is no table pupils"):
        t.load({"pupils": table})
    assert t.load(table, dry_run=True)["problems"]
    t.load(table[:30], at_risk="Fail")
    with pytest.raises(CheckFailed, match="Training needs"):
        t.train()
    t.load(table, at_risk="Fail")
    threshold("sweep")
    t.approve(RECORD | {"chosen_threshold": np.float32(0.5), "per_week": np.int64(700)}, by="Dana")
    t.run()

    flags = t.export("flags")
    assert t.review(flags["flag_id"][0], "confirm", by="Ravi")["status"] == "confirmed"
    assert t.review("contacted", learner=flags["learner_id"][0], by="Ravi", result="no-reply")["on_contact_list"]
    t.refer(7, by="Tara", note="=1+1")
    assert t.export("history")["note"].iloc[-1] == "=1+1"
    assert t.audit("7") == threshold.json("audit", "7")
    t.erase("7", by="Dana")
    assert t.status(check=True)["data"]["enrolments"] == 499
    for wrong in (
        lambda: t.export("marks"),
        lambda: t.review(1, "approve", by="Ravi"),
        lambda: t.review("confirm", by="Ravi"),
        lambda: t.run(as_of="tomorrow"),
        lambda: t.run(question="fees"),
        lambda: t.sweep(at="high"),
        lambda: t.approve(RECORD | {"why": " "}, by="Dana"),
        lambda: t.load([table]),
        lambda: t.load({"enrolments": table, "Enrollments": table}),
        lambda: t.review(file=table, by="Ravi"),
    ):
        with pytest.raises(BadInput):
            wrong()
