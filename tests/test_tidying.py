"""Old logs of the home's Airflow. `drills/test_unattended.py` has its tables."""

import os
import time

from threshold_core.domain.settings import Settings
from threshold_core.runtime import airflow, tidying
from threshold_core.store import cluster


def test_old_logs_go_and_a_components_own_is_cut_while_it_is_open(tmp_path, monkeypatch):
    monkeypatch.setenv("THRESHOLD_HOME", str(tmp_path))
    monkeypatch.setattr(cluster, "airflow_has_rows_from_before", lambda *_: False)
    logs = airflow.folder() / "logs"
    for run, days_ago in (("old", 61), ("recent", 59)):
        (path := logs / "dag" / run / "task" / "attempt=1.log").parent.mkdir(parents=True)
        path.write_text("A line")
        os.utime(path, (time.time() - days_ago * 86_400,) * 2)
    with (airflow.folder() / "scheduler.log").open("ab", buffering=0) as output:
        output.write(b"x" * (tidying.LARGEST_LOG + 1))
        tidying.tidy(Settings())
        output.write(b"next")
    assert [path.name for path in (logs / "dag").iterdir()] == ["recent"]
    assert (airflow.folder() / "scheduler.log").read_bytes() == b"next"
    assert (airflow.folder() / "scheduler.old").stat().st_size > tidying.LARGEST_LOG
