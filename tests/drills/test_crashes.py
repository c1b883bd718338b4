"""Kills the night, and PostgreSQL under it, at seeded random moments."""

import os
import random
import signal
import time

import psutil
import pytest
from support import TODAY, later

from threshold_core.demo.simulate import known_before, simulate, write_folder

FLAGS = ["learner_id", "course", "term", "score", "as_of", "opened_on", "status", "reasons"]


def visible(threshold):
    flags = threshold.sql(f"select {', '.join(FLAGS)} from flag_details order by 1, 2, 3, opened_on")
    return flags, threshold("export", "scores").out


def kill_postgres(threshold):
    postmaster = psutil.Process(int((threshold.home / "postgres" / "postmaster.pid").read_text().split()[0]))
    family = [postmaster, *postmaster.children()]
    for process in family:
        os.kill(process.pid, signal.SIGKILL)
    psutil.wait_procs(family, timeout=10)


def test_no_crash_shows_part_of_a_night_or_loses_a_review(private, fresh):
    tables = simulate(TODAY, learners=400, terms=3)
    calm, chance = fresh(), random.Random(0)
    for threshold in (calm, private):
        threshold.load_folder(known_before(tables, TODAY))
        threshold.scores_on(TODAY)
    interrupted = 0
    for day, victim in enumerate(chance.sample(["run"] * 20 + ["postgres"] * 5, 25), start=1):
        flag = calm.export("flags").iloc[0]
        for threshold in (calm, private):
            own = threshold.export("flags").merge(flag[["learner_id", "course"]].to_frame().T)
            threshold("review", own["flag_id"][0], "confirm", "--by", "Ravi")
            threshold.configure(f"seed = {day % 3}")  # so that some nights train
            write_folder(known_before(tables, later(day)), threshold.files / "folder")
        before, started = visible(private), time.monotonic()
        assert calm.spawn("run", "--as-of", later(day)).wait() == 0
        takes = time.monotonic() - started

        night = private.spawn("run", "--as-of", later(day))
        time.sleep(takes * chance.uniform(0.1, 0.95))
        night.kill() if victim == "run" else kill_postgres(private)
        assert "Traceback" not in night.communicate()[1]
        interrupted += night.returncode != 0
        assert visible(private) in (before, visible(calm))
        private("run", "--as-of", later(day))
        assert visible(private) == visible(calm)
        assert len(private.sql("select * from reviews")) == day
    assert interrupted >= 15


@pytest.mark.parametrize("meddling", ["run", "revoke", "load"])
def test_a_night_ends_consistently_whatever_happens_beside_it(fresh, simulated, meddling):
    calm = fresh()
    calm.load_folder(simulated)
    calm.scores_on(TODAY)
    for delay in (0, 0.5, 1, 1.5, 2, 2.5):
        threshold = fresh()
        threshold.load_folder(simulated)
        threshold.decide(later(-1))
        night = threshold.spawn("run", "--as-of", TODAY)
        time.sleep(delay)
        if meddling == "run":
            threshold("run", "--as-of", TODAY)
        elif meddling == "revoke":
            threshold("revoke", "--by", "Dana", "--why", "Stop")
        else:
            threshold(
                "load",
                write_folder(known_before(simulated, TODAY), threshold.files / "other"),
                "--at-risk",
                "Fail",
                "--at-risk",
                "Withdrawn",
            )
        assert night.wait() in {"run": [0], "revoke": [0, 3], "load": [0, 1]}[meddling]
        assert len(threshold.sql("select * from publications")) == (night.returncode == 0)
        assert visible(threshold)[0] == (visible(calm)[0] if night.returncode == 0 else [])
        assert meddling != "revoke" or threshold.export("flags").empty
