"""Runs docker-compose.yaml's own commands and settings as plain processes, with folders that nobody shares.

Only the addresses differ: each host name becomes this machine's loopback, and the log servers, which would listen on
every interface, are left off.
"""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
import psutil
from airflow_support import free_port, until
from compose_support import ROOT, compose_config
from support import learners_table

from threshold_core.runtime.programs import fetch


def stop(process):
    with suppress(psutil.NoSuchProcess):
        for member in (*psutil.Process(process.pid).children(recursive=True), process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def test_two_workers_that_share_only_the_database_flag_as_the_command_does(fresh, tmp_path):
    table = learners_table(112_000, current=110_000)  # three shards
    by_command, by_celery = fresh(), fresh()
    by_command.load_table(table)
    by_command.scores_on()
    by_celery.load_table(table.iloc[1:2100], "--once")
    by_celery.decide()
    by_celery.load_table(table, "--once", "--replace")
    (by_celery.files / "learners.csv").unlink()

    by_celery.sql("create role airflow superuser login")
    services, api, redis = compose_config(tmp_path), free_port(), free_port()

    def environment(service, name):
        (tmp_path / name).mkdir(exist_ok=True)
        text = json.dumps(services[service]["environment"])
        text = re.sub(r"@postgres:5432/threshold", by_celery.url[by_celery.url.index("@") :], text)
        text = re.sub(
            r"(api-server|localhost):8080", f"127.0.0.1:{api}", text.replace("redis:6379", f"127.0.0.1:{redis}")
        )
        return json.loads(text) | {
            "PATH": f"{Path(sys.executable).parent}:{os.defpath}",
            "HOME": str(tmp_path / name),
            "THRESHOLD_HOME": str(tmp_path / name / "settings"),
            "THRESHOLD_TRAINING_QUEUE": "gpu",
            "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "dags"),
            "AIRFLOW__CORE__HOSTNAME_CALLABLE": "socket.gethostname",
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(api),
        }

    with ExitStack() as running:

        def start(service, name, *more):
            program, *arguments = services[service]["command"]
            program = fetch("redis-server", 8) / program if service == "redis" else program
            env = environment(service, name)
            log = running.enter_context((tmp_path / f"{name}.log").open("w"))
            process = subprocess.Popen(
                [program, *arguments, *more], env=env, cwd=tmp_path / name, stdout=log, stderr=log
            )
            running.callback(stop, process)
            return process

        def airflow(*arguments):
            return subprocess.run(
                ["airflow", *arguments], env=environment("scheduler", "scheduler"), capture_output=True
            )

        start("redis", "redis", "--bind", "127.0.0.1", "--port", str(redis))
        assert start("migrate", "migrate").wait() == 0
        start("api-server", "api")
        start("dag-processor", "dags")
        until(
            lambda: (
                by_celery.sql("select from public.serialized_dag")
                and "Application startup complete" in (tmp_path / "api.log").read_text()
            )
        )
        for service, name in (("worker", "first"), ("worker", "second"), ("gpu-worker", "gpu")):
            start(
                service,
                name,
                "--skip-serve-logs",
                "--celery-hostname",
                name,
                *(["--concurrency", "1"] if service == "worker" else []),
            )
        until(lambda: all("ready" in (tmp_path / f"{name}.log").read_text() for name in ("first", "second", "gpu")))
        start("scheduler", "scheduler", "--skip-serve-logs")
        ended = "select state from public.dag_run where state in ('success', 'failed')"
        assert until(lambda: by_celery.sql(ended), 400) == [{"state": "success"}]
        for service in ("scheduler", "dag-processor"):
            assert airflow(*services[service]["healthcheck"]["test"][2:]).returncode == 0

    ran = {
        name: {path.name for path in tmp_path.glob(f"{name}/airflow/logs/*/*/task_id=*")}
        for name in ("first", "second", "gpu")
    }
    assert ran["gpu"] == {"task_id=retrain"}
    assert ran["first"] and ran["second"]  # which takes which task is up to Celery
    assert len(list(tmp_path.glob("*/airflow/logs/*/*/task_id=score/map_index=*"))) == 3
    same = ["learner_id", "score", "reasons"]
    pd.testing.assert_frame_equal(by_celery.export("flags")[same], by_command.export("flags")[same], check_exact=True)
