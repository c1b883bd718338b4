"""The whole product on the Open University's real data. 2014J is only ever reported on, never tuned to."""

import re

import pandas as pd
import pytest
from airflow_support import free_port, trigger
from sklearn.metrics import roc_auc_score
from support import Threshold

DAY_28 = "2014-10-29"
KEYS = {"id_student": "learner_id", "code_module": "course", "code_presentation": "term"}


@pytest.fixture(scope="module")
def night(fresh, oulad):
    threshold = fresh()
    threshold("load", oulad, "--format", "oulad")
    threshold.scores_on(DAY_28)
    return threshold


def test_day_28_of_2014j(night, oulad):
    results = pd.read_csv(oulad / "studentInfo.csv", dtype=str).rename(columns=KEYS)
    scored = night.export("scores").merge(results)
    at_risk = scored["final_result"].isin(["Fail", "Withdrawn"])
    assert (len(scored), at_risk.sum()) == (9_214, 3_758)
    assert roc_auc_score(at_risk, scored["score"]) >= 0.776


def test_the_report_shows_the_gaps_by_disability_and_deprivation(night, tmp_path):
    night("report", "--output", tmp_path / "report.html")
    gaps = re.findall(r"<h3>By (.*)</h3>\s*<p>Recall gap: \d+ point", (tmp_path / "report.html").read_text())
    assert {"disability", "imd_band (deprivation)"} < set(gaps)


def test_the_scheduler_fails_without_a_record_and_then_flags_as_the_command_does(night, oulad, tmp_path):
    threshold = Threshold(tmp_path / "home", None)
    threshold.configure(f"port = {free_port()}\nschedule = '0 0 29 2 *'")
    try:
        threshold("load", oulad)
        threshold("up")
        state, tasks, logs = trigger(threshold, as_of=DAY_28)
        assert (state, tasks.pop("apply_threshold")) == ("failed", ("failed", 1))
        assert tasks == dict.fromkeys(
            ["refresh_sources", "check_data", "retrain", "sweep_thresholds", "score"], ("success", 1)
        )
        assert "threshold approve --record FILE --by NAME" in logs["apply_threshold"]
        assert "false alarms" in logs["sweep_thresholds"]
        assert threshold.sql("select * from flags") == []

        threshold.approve()
        assert trigger(threshold, as_of=DAY_28)[0] == "success"
        pd.testing.assert_frame_equal(threshold.export("flags"), night.export("flags"), check_exact=True)
    finally:
        threshold("down")
