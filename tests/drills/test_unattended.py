"""The real scheduler, left to itself."""

import os
from contextlib import closing
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import psycopg2
import pytest
from airflow_support import finished, free_port, log_in, metadata, trigger, until
from alert_support import inbox_in
from support import learners_table

from threshold_core.runtime import airflow, server

ZONE = ZoneInfo("UTC" if 1 <= datetime.now(UTC).hour < 23 else "Asia/Tokyo")  # far from its midnight


@pytest.fixture
def inbox(tmp_path, private):
    with inbox_in(tmp_path) as inbox:
        private.env |= inbox.environment
        yield inbox


def change_metadata(threshold, statement):
    with closing(psycopg2.connect(server.url(threshold.home, "airflow"))) as connection, connection:
        connection.cursor().execute(statement)


def announced(threshold):
    query = "select e.extra ->> 'as_of' from asset_event e, asset a where a.id = asset_id and name = 'threshold_night'"
    return [as_of for (as_of,) in metadata(threshold, f"{query} order by e.id")]


def after_clearing(threshold, run_id, task):
    """As the button Clear does: the task, and those after it."""
    operator = log_in(
        threshold.json("up")["airflow"], "admin", (threshold.home / "passwords" / "admin").read_text().strip()
    )
    which = {"dag_run_id": run_id, "task_ids": [task], "include_downstream": True, "only_failed": False}
    assert operator.post(f"api/v2/dags/{airflow.DAG_ID}/clearTaskInstances", json=which | {"dry_run": False}).is_success
    return finished(threshold, run_id)


def test_two_nights_with_a_bad_export_between_them(private, inbox):
    table, export = learners_table(), private.files / "learners.csv"
    private.configure(f"time_zone = '{ZONE}'")
    private.load_table(table)
    yesterday = datetime.now(ZONE).date() - timedelta(1)
    private.decide(yesterday)
    due = datetime.now(ZONE) + timedelta(minutes=2, seconds=30)
    schedule = f"schedule = '{due.minute} {due.hour} * * *'"
    private.configure(f"time_zone = '{ZONE}'\n{schedule}\nport = {free_port()}\nalert_emails = ['staff@college.test']")
    private("up")
    assert finished(private, "scheduled%")[0] == "success"
    assert announced(private) == [str(yesterday)]
    queue = private.export("flags")

    table.assign(absences=table["absences"].astype(str).mask(table.index == 7, "see Ann's note")).to_csv(
        export, index=False
    )
    [(second,)] = until(lambda: metadata(private, "select run_id from dag_run order by id offset 1"), 300)
    state, tasks = finished(private, second)
    assert (state, tasks["refresh_sources"]) == ("failed", ("failed", 1))
    [text], [(_, _, body)] = until(inbox.texts), until(lambda: inbox.mail)
    for said in (text, body):
        assert "learners.csv, row 9: absences has a value which is not a number" in said
        assert "Ann" not in said
    assert private.export("flags").equals(queue)

    newcomers = learners_table(1_000, 500, seed=1)[500:]
    without_grades = newcomers.assign(grade=None)
    for rows, task, then in ((without_grades, "refresh_sources", "failed"), (newcomers, "check_data", "success")):
        table.to_csv(export, index=False)
        rows.to_csv(export, index=False, header=False, mode="a")
        state, tasks = after_clearing(private, second, task)
        assert (state, tasks["refresh_sources"], tasks["check_data"][0]) == (then, ("success", 2), then)
    assert len(private.export("scores")) == 600
    assert announced(private) == [str(yesterday), str(due.date())]
    private("status", "--check")

    assert trigger(private, as_of=str(yesterday))[0] == "success"
    assert len(announced(private)) == 2
    assert metadata(private, "select count(*) from dag_version") == [(1,)]

    old_log = next(private.home.glob("airflow/logs/dag_id=*/run_id=scheduled*/*/*.log"))
    os.utime(old_log, (0, 0))
    change_metadata(private, "update log set dttm = dttm - interval '100 days'")
    change_metadata(private, "update dag_run set start_date = start_date - interval '100 days'")
    assert trigger(private)[0] == "success"
    assert metadata(private, "select count(*) from log where dttm < now() - interval '1 day'") == [(0,)]
    assert metadata(private, "select count(*) from dag_run") == [(2,)]
    assert not old_log.exists()


def test_a_night_that_runs_late_is_announced_once_and_its_tasks_use_the_default_queue(private, inbox):
    private.configure(f"late_after_minutes = 1\nport = {free_port()}")
    private.load_table(learners_table())
    private.decide()
    private.env["AIRFLOW__OPERATORS__DEFAULT_QUEUE"] = "theirs"
    with private.connected() as db, db.transaction():
        db.run("lock table nights")
        private("up")
        [text] = until(inbox.texts, 120)
        assert "the night is running late" in text
    assert finished(private, "scheduled%")[0] == "success"
    assert len(inbox.hooks) == 1
    assert metadata(private, "select distinct queue from task_instance") == [("theirs",)]
