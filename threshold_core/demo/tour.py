"""The demo: the real DAG in Airflow, refused and then approved, on simulated learners."""

import logging
import os
import shlex
import shutil
import sys
import textwrap
from pathlib import Path

import platformdirs

from threshold_core import display
from threshold_core.decision.approval import approve
from threshold_core.decision.record import draft, parse_record
from threshold_core.demo.simulate import known_before, simulate, write_folder
from threshold_core.errors import ThresholdError
from threshold_core.evaluation.sweep import sweep, sweep_table
from threshold_core.night import loading
from threshold_core.services import airflow, components, logins
from threshold_core.settings import Settings
from threshold_core.sources.source import Source
from threshold_core.store import caseloads, nights, reviews
from threshold_core.store.database import Database, connect

SAMPLE_RECORD = draft(0.5) | {"why": "A sample, for simulated learners: the team can review this many flags."}
REFUSAL = "No decision has been recorded"
log = logging.getLogger(__name__)


def _own_home() -> Path:
    """A fresh home, beside the user's own and never the same, whatever the environment points at."""
    path = platformdirs.user_data_path("threshold-demo")
    os.environ["THRESHOLD_HOME"] = str(path)
    for name in ("THRESHOLD_DATABASE_URL", "AIRFLOW_CONN_THRESHOLD", "AIRFLOW_CONN_THRESHOLD_WEBHOOK"):
        os.environ.pop(name, None)
    components.down()
    shutil.rmtree(path, ignore_errors=True)
    return path


def _run_dag(settings: Settings, *, refused: bool) -> str:
    ran = airflow.run(settings, "dags", "test", airflow.DAG_ID)
    if bool(ran.returncode) != refused or (refused and REFUSAL not in ran.stdout):
        raise ThresholdError(f"The DAG did not do what the demo expects. Its output ends:\n{ran.stdout[-4000:]}")
    return ran.stdout


def _results(db: Database) -> str:
    sweep_id = nights.sweep_on_show(db)
    assert sweep_id
    rows = sweep(
        nights.sweep(db, sweep_id)["holdout"], [tenths / 10 for tenths in range(2, 9)], nights.scores(db, sweep_id)
    )
    header, cells = reviews.export(db, "flags")
    flags = [dict(zip(header, row, strict=True)) for row in cells]
    first = [
        [
            str(flag["flag_id"]),
            flag["learner_id"],
            flag["course"],
            display.score_beside(flag["score"], flag["threshold"]),
            flag["reasons"][0],
        ]
        for flag in flags[:5]
    ]
    return (
        f"What each threshold would do, on simulated learners:\n\n{sweep_table(rows)}\n\n"
        f"The first of {len(flags)} flags. Nobody is contacted until a reviewer confirms one:\n\n"
        + display.table(["flag", "learner", "course", "score", "first reason"], first, text_columns=5)
    )


def run_demo() -> None:
    path = _own_home()
    settings = Settings()
    try:
        with connect() as db:
            folder = write_folder(known_before(simulate(settings.today()), settings.today()), path / "simulated")
            read = loading.load(db, Source(path=str(folder), format="folder", at_risk=("Fail", "Withdrawn")))
            print(f"1. Loaded {read['enrolments']:,} simulated enrolments from {folder}.", flush=True)
            airflow.prepare(settings)
            log.info("Running the DAG in Airflow.")
            said = _run_dag(settings, refused=True)
            refusal = said[said.index(REFUSAL) :].partition("NAME`.")
            print("2. The DAG retrained, swept and scored. Then apply_threshold failed, as it must:")
            print(textwrap.indent(textwrap.fill(refusal[0] + refusal[1], 100), "     "))
            decision = approve(db, parse_record(SAMPLE_RECORD), by="The demo", settings=settings)
            print(f"3. Approved a sample record, with threshold {decision['chosen_threshold']}.", flush=True)
            _run_dag(settings, refused=False)
            print(f"4. The DAG ran again, and wrote flags.\n\n{_results(db)}\n")
            kept = logins.add(settings, "demo", operator=True)
            caseloads.save_member(db, "demo", is_approver=True, courses=["*"], reviewers=[])
    finally:
        components.down()
    command = shlex.quote(str(Path(sys.executable).with_name("threshold")))
    print(
        f"With your own data (the command is {command}):\n\n"
        "  threshold load learners.csv --id student_id --outcome result --at-risk Fail --at-risk Withdrawn\n"
        "  threshold sweep\n"
        "  threshold approve --record decision.json --by 'Your Name'\n"
        "  threshold run\n\n"
        f"To open the demo's pages, as the user demo with the password in {kept}:\n\n"
        f"  THRESHOLD_DATABASE_URL= THRESHOLD_HOME={shlex.quote(str(path))} {command} up"
    )
