"""Drives a home's real Airflow."""

import json
import os
import socket
import time
import uuid
from unittest import mock

import httpx
import psutil
import psycopg2

from threshold_core.domain.settings import read_settings
from threshold_core.runtime import airflow, server


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.3)
    return found


def command(threshold, *arguments):
    with mock.patch.dict(os.environ, threshold.env):
        return airflow.run(read_settings(), *arguments)


def metadata(threshold, query, *values):
    connection = psycopg2.connect(server.url(threshold.home, "airflow"))
    try:
        cursor = connection.cursor()
        cursor.execute(query, values)
        return cursor.fetchall()
    finally:
        connection.close()


def finished(threshold, run_id):
    """The run's state once it has ended, and each task's state and number of tries."""
    ended = "select state from dag_run where run_id like %s and state in ('success', 'failed')"
    [(state,), *_] = until(lambda: metadata(threshold, ended, run_id))
    tasks = metadata(threshold, "select task_id, state, try_number from task_instance where run_id like %s", run_id)
    return state, {task: (task_state, tries) for task, task_state, tries in tasks}


def trigger(threshold, **conf):
    """A manual run, through the scheduler. Returns its state, its tasks, and its logs."""
    run_id = uuid.uuid4().hex
    triggered = command(threshold, "dags", "trigger", airflow.DAG_ID, "--run-id", run_id, "--conf", json.dumps(conf))
    assert triggered.returncode == 0, triggered.stdout
    state, tasks = finished(threshold, run_id)
    logs = {
        path.parts[path.parts.index(f"run_id={run_id}") + 1].removeprefix("task_id="): path.read_text()
        for path in threshold.home.glob(f"airflow/logs/*/run_id={run_id}/**/*.log")
    }
    return state, tasks, logs


def log_in(url, name, password):
    """An HTTP client with the cookie that Airflow's login gives, or with none."""
    client = httpx.Client(base_url=url, timeout=60, trust_env=False)
    if name:
        token = client.post("auth/token", json={"username": name, "password": password}).json()["access_token"]
        client.cookies.set("_token", token)
    return client


def processes_under(folder):
    """Every live process that works in the folder, PostgreSQL's included."""
    found = psutil.process_iter(["cwd", "status"])
    return [p for p in found if str(p.info["cwd"]).startswith(str(folder)) and p.info["status"] != "zombie"]
