"""The demo: the real DAG in Airflow, refused and then approved, on simulated learners."""

import logging
import os
import shlex
import shutil
import sys
import textwrap
from pathlib import Path

import platformdirs

from threshold_core.api import caseloads, data, deciding, operating, staff
from threshold_core.api.session import Session, connect
from threshold_core.demo.simulate import known_before, simulate, write_folder
from threshold_core.domain import display, tables
from threshold_core.domain.caseload import QueueView
from threshold_core.domain.decision import Draft, parse_record
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.settings import Settings
from threshold_core.domain.source import Source
from threshold_core.domain.staff import Login, Role

SAMPLE = Draft(0.5, per_week=40, why="A sample, for simulated learners: the team can follow up 40 a week.")
REFUSAL = "No decision has been recorded"
log = logging.getLogger(__name__)


def _own_home() -> Path:
    """A fresh home, beside the user's own and never the same, whatever the environment points at."""
    path = platformdirs.user_data_path("threshold-demo")
    os.environ["THRESHOLD_HOME"] = str(path)
    for name in ("THRESHOLD_DATABASE_URL", "AIRFLOW_CONN_THRESHOLD", "AIRFLOW_CONN_THRESHOLD_WEBHOOK"):
        os.environ.pop(name, None)
    operating.down()
    shutil.rmtree(path, ignore_errors=True)
    return path


def _run_dag(settings: Settings, *, refused: bool) -> str:
    ran = operating.run_dag(settings)
    if ran.succeeded == refused or (refused and REFUSAL not in ran.output):
        raise ThresholdError(f"The DAG did not do what the demo expects. Its output ends:\n{ran.output[-4000:]}")
    return ran.output


def _results(session: Session) -> str:
    swept = deciding.sweep_on_show(session, [tenths / 10 for tenths in range(2, 9)], SAMPLE.per_week)
    caseload = caseloads.caseload_of(session, staff.admit(session, Login("demo")))
    queue = caseloads.queue(session, caseload, QueueView(), size=5)
    first = [
        [
            story.learner.learner_id,
            ", ".join(flag.course for flag in story.case),
            display.score_beside(story.case[0].score or 0, story.case[0].threshold or 0),
            *(story.case[0].reasons or [""])[:1],
        ]
        for story in queue.stories
    ]
    figures = caseloads.queue_figures(session, caseload)
    return (
        f"What each threshold would do, on simulated learners:\n\n{tables.sweep_tables(swept)}\n\n"
        f"The first of {figures.cases} cases; {figures.waiting_for_a_place} more learners wait for a place. "
        "Nobody is contacted until a reviewer confirms:\n\n"
        + display.table(["learner", "courses", "score", "first reason"], first, text_columns=4)
    )


def run_demo() -> None:
    path = _own_home()
    settings = Settings()
    try:
        with connect() as session:
            folder = write_folder(known_before(simulate(settings.today()), settings.today()), path / "simulated")
            read = data.load(session, Source(path=str(folder), format="folder", at_risk=("Fail", "Withdrawn")))
            print(f"1. Loaded {read.enrolments:,} simulated enrolments from {folder}.", flush=True)
            log.info("Running the DAG in Airflow.")
            said = _run_dag(settings, refused=True)
            refusal = said[said.index(REFUSAL) :].partition("NAME`.")
            print("2. The DAG retrained, swept and scored. Then apply_threshold failed, as it must:")
            print(textwrap.indent(textwrap.fill(refusal[0] + refusal[1], 100), "     "))
            decision = deciding.approve(session, parse_record(vars(SAMPLE)), by="The demo")
            choice = f"threshold {decision.chosen_threshold}, {display.pace(decision.per_week)}"
            print(f"3. Approved a sample record: {choice}.", flush=True)
            _run_dag(settings, refused=False)
            kept = staff.add(session, "demo", [Role.operator, Role.approver], courses=["*"])
            print(f"4. The DAG ran again, and wrote flags.\n\n{_results(session)}\n")
    finally:
        operating.down()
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
