"""The question `return` on a real university's records, and beside `course` in real Airflow."""

import tarfile

import pandas as pd
from airflow_support import finished, free_port, trigger
from sklearn.metrics import roc_auc_score
from support import CAMPUS

from threshold_core.demo.campus import campus_before, simulate_campus
from threshold_core.domain.settings import Settings

AT_ENTRY = [f"--feature={name}" for name in ("entry", "hours_transfer", "sat_math", "sat_verbal", "act_comp")]
NIGHT = "2002-09-22"  # day 28 of 20021


def test_on_midfield_nothing_after_the_night_changes_a_score(fresh, real_data, tmp_path):
    with tarfile.open(real_data / "midfield.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    tables = {path.stem: pd.read_csv(path, dtype=str) for path in (tmp_path / "midfield").glob("*.csv")}
    enrolments, awards = tables["enrolments"], tables["awards"]
    final = {
        name: enrolments[name].mask(enrolments["term"] == "20021") for name in ("grade", "credits_earned", "outcome")
    }
    that_morning = tables | {
        "enrolments": enrolments.assign(**final).query("term <= '20021'"),
        "awards": awards.query("awarded_on < @NIGHT"),
    }
    found = []
    for export in (tables, that_morning):
        threshold = fresh()
        threshold("load", threshold.write_folder(export), "--question", "return", *AT_ENTRY)
        found.append(threshold.scores_on(NIGHT))
    assert found[0].equals(found[1])

    scores = found[0].xs(20021, level="term").droplevel("course")
    assert sorted(scores.index) == sorted(enrolments.query("term == '20021'")["learner_id"])
    back = enrolments.query("term in ('20023', '20024')")["learner_id"]
    graduated = awards.query("'2002-08-25' <= awarded_on <= '2003-06-16'")["learner_id"]
    assert roc_auc_score(~scores.index.isin({*back, *graduated}), scores) > 0.65


def test_both_questions_run_in_the_dag_and_one_without_a_decision_fails_only_the_last_task(private):
    settings, today = f"port = {free_port()}\n", Settings().today()
    private.configure(settings)
    private("load", private.write_folder(campus_before(simulate_campus(today), today)), *CAMPUS)
    private("sweep", "--question", "return")
    private.approve(question="return", chosen_threshold=0.3)
    private("up")
    assert finished(private, "scheduled%")[0] == "failed"

    state, tasks, logs = trigger(private, as_of=str(today))
    assert state == "failed"
    assert {task: state for task, (state, _) in tasks.items()} == {
        **dict.fromkeys(["refresh_sources", "check_data", "retrain", "sweep_thresholds", "score"], "success"),
        "apply_threshold": "failed",
    }
    assert "Who will not come back" in logs["sweep_thresholds"]
    assert "For the question course: No decision has been recorded" in logs["apply_threshold"]
    assert set(private.export("flags")["question"]) == {"return"}

    private.approve(question="course")
    assert trigger(private, as_of=str(today))[0] == "success"
    assert set(private.export("flags")["question"]) == {"course", "return"}

    private.configure(f"{settings}return_days = 1000")
    private.approve(question="course", chosen_threshold=0.1)
    before = len(private.export("flags").query("question == 'course'"))
    state, tasks, logs = trigger(private, as_of=str(today))
    assert (state, tasks["score"][0]) == ("failed", "success")
    assert "For the question return: Training needs" in logs["apply_threshold"]
    assert len(private.export("flags").query("question == 'course'")) > before
