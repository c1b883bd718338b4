"""A home that ran on release 0.1.0, with that release's own Python, Airflow and libraries, goes on with today's."""

import io
import json
import os
import shutil
import subprocess

import pandas as pd
import pytest
from airflow_support import finished, free_port, log_in, metadata, trigger
from compose_support import ROOT
from support import RECORD, Threshold

from threshold_core.demo.simulate import known_before, simulate
from threshold_core.domain.settings import Settings

RELEASE_0_1_0 = "af32470"
PASSWORD = "correct horse battery"


def run(*command, given=None, **env):
    ran = subprocess.run(command, env=os.environ | env, input=given, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-3000:]
    return ran.stdout


@pytest.fixture
def released(tmp_path):
    """The release's program, installed as its README said."""
    if not shutil.which("python3.11"):
        pytest.skip("there is no python3.11 on PATH")
    checkout = tmp_path / "release"
    run("git", "clone", "--quiet", "--no-checkout", ROOT, checkout)
    run("git", "-C", checkout, "checkout", "--quiet", RELEASE_0_1_0)
    run("make", "-C", checkout, "install")
    yield checkout / ".venv/bin/threshold"
    shutil.rmtree(checkout)


def test_logins_past_runs_and_flags_outlive_the_upgrade(released, tmp_path):
    home, today = Threshold(tmp_path / "home", None), Settings().today()
    home.configure(f"port = {free_port()}")
    folder = home.write_folder(known_before(simulate(today, learners=120, terms=3), today))
    (tmp_path / "record.json").write_text(json.dumps(RECORD))

    def old(*arguments, given=None):
        return run(released, *arguments, given=given, **home.env)

    try:
        old("load", folder, "--at-risk", "Fail", "--at-risk", "Withdrawn")
        old("sweep")
        old("approve", "--record", tmp_path / "record.json", "--by", "Dana")
        old("up")
        old("user", "add", "mei", "--role", "reviewer", "--course", "*", "--password-stdin", given=PASSWORD)
        assert finished(home, "scheduled%")[0] == "success"
        flags = pd.read_csv(io.StringIO(old("export", "flags")), keep_default_na=False)
        runs = metadata(home, "select run_id, state from dag_run")
        old("down")

        url = home.json("up")["airflow"]
        assert len(flags)
        assert home.export("flags")[flags.columns].equals(flags)
        assert metadata(home, "select run_id, state from dag_run") == runs
        assert "Simulated learner" in log_in(url, "mei", PASSWORD).get("threshold/").text
        assert trigger(home)[0] == "success"
    finally:
        home("down")
