"""Triage 6.0.0, the strongest open peer. Its configuration is kept outside this project."""

import json
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psycopg2

from benchmarks.bench import SHARED, Bench, Skipped, timed
from threshold_core.runtime import server

SETUP = Path(os.environ.get("THRESHOLD_TRIAGE_SETUP", SHARED / "peers" / "triage"))
TUNING = "shared_buffers=2GB\nwork_mem=256MB\nmaintenance_work_mem=1GB\nmax_wal_size=8GB\n"


@dataclass(frozen=True)
class Triage:
    seconds: float  # from the CSV files to saved scores
    next_night_seconds: float
    scores: pd.DataFrame  # model_id, score, label


def run_triage(bench: Bench) -> Triage:
    program = shutil.which(os.environ.get("TRIAGE", "triage"))
    if not program or not SETUP.exists():
        raise Skipped("set TRIAGE to Triage's program, and THRESHOLD_TRIAGE_SETUP to its SQL and experiment.yaml")
    url, project = bench.database(on="peer"), bench.path("project")
    with (bench.folder / "peer" / "postgres" / "postgresql.conf").open("a") as file:
        file.write(TUNING)
    server.stop(bench.folder / "peer")
    server.start(bench.folder / "peer")
    project.mkdir()
    env, psql = {"DATABASE_URL": url}, ["psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-v", "shift=3", url]
    whole = timed([*psql, "-f", SETUP / "load.sql", "-f", SETUP / "prepare.sql"], env, cwd=bench.oulad)
    whole += timed([program, "experiment", SETUP / "experiment.yaml", "--project-path", project], env, cwd=project)
    with psycopg2.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("select model_id, score::float8, label_value from test_results.predictions")
        scores = pd.DataFrame(cursor.fetchall(), columns=["model_id", "score", "label"])
    if len(scores) != 3 * 9_214:  # Triage exits 0 after a failed experiment
        raise RuntimeError(f"Triage saved {len(scores)} scores: {json.dumps(whole.out[-2000:])}")
    predict = [program, "predictlist", scores["model_id"].min(), "2014-10-29", "--project-path", project]
    next_night = timed(predict, env, cwd=project)
    server.stop(bench.folder / "peer")
    return Triage(whole.seconds, next_night.seconds, scores)
