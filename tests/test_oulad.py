"""The whole product on the Open University's real data. 2014J is only ever reported on, never tuned to."""

import re

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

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
