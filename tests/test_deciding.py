"""What a decision holds for, and what counts as its evidence."""

import numpy as np
import pytest
from support import TODAY, export_on, later, learners_table

from threshold_core.domain.errors import ThresholdError


def reload(college, *options):
    return college("load", college.files / "folder", *options)


@pytest.mark.parametrize(
    "options",
    [("--at-risk", "Fail"), ("--at-risk", "Fail", "--unknown", "Withdrawn")],
    ids=["fewer at risk", "more unknown"],
)
def test_no_decision_is_in_force_once_the_outcome_means_something_else(college, options):
    flags = college.sql("select * from flags order by 1")
    assert "no earlier decision is in force" in reload(college, *options).out
    assert college.export("flags").empty
    college("review", 1, "confirm", "--by", "Ravi", code=3)
    assert "has changed since the last sweep" in college.approve(code=2).err
    assert "another meaning of the outcome" in college("run", "--as-of", TODAY, code=3).err
    with pytest.raises(ThresholdError, match="needs the decision in force"):
        college.sql("update flags set score = 1")
    assert college.sql("select * from flags order by 1") == flags
    college.approve()
    college("run", "--as-of", TODAY)
    assert len(college.export("flags"))


def test_the_same_meaning_in_other_words_keeps_the_decision(college):
    reload(college, "--at-risk", "WITHDRAWN", "--at-risk", "fail", "--unknown", "Incomplete")
    college("run", "--as-of", TODAY)
    assert college.json("status")["decision"]["state"] == "in force"


@pytest.mark.drill
@pytest.mark.parametrize("command", ["run", "sweep", "errors"])
def test_a_replay_is_evidence_only_when_it_is_asked_for_by_date(college, command, tmp_path):
    [tonight] = college.json("sweep", "--as-of", TODAY, "--at", 0.5)["rows"]
    college(command, "--as-of", later(-21))
    assert college.json("errors")["as_of"] == str(TODAY)
    college("report", "--output", tmp_path / "report.html")
    assert "Data as of 10 Mar 2025" in (tmp_path / "report.html").read_text()
    college.approve()
    assert college.json("status")["decision"]["figures"] == tonight

    assert college.json("errors", "--as-of", later(-21))["data"]["days"] == [14]
    asked = college.json("approve", "--record", college.files / "record.json", "--by", "Dana", "--as-of", later(-21))
    assert (asked["days"][0], asked["evidence_as_of"]) == (14, str(later(-21)))


def test_report_and_errors_neither_load_nor_train(college, simulated, tmp_path):
    college.write_folder(export_on(simulated, later(100)))
    before = college.everything()
    college("report", "--output", tmp_path / "report.html")
    assert "threshold sweep --as-of" in college("errors", "--as-of", later(-140), code=2).err
    assert college.everything() == before

    college("erase", "000001A", "--by", "Priya")
    figures = college.json("errors")["figures"]
    college.load_folder(export_on(simulated, later(100)))
    college("report", "--output", tmp_path / "report.html")
    assert college.json("errors")["figures"]["fn"] == figures["fn"]
    assert len(college.sql("select from models")) == 1


def test_report_before_any_sweep_says_what_to_run(threshold):
    threshold.load_table(learners_table())
    assert "threshold sweep" in threshold("errors", code=2).err
    assert threshold.sql("select from models") == []


def test_a_failed_replay_or_a_future_date_raises_no_banner(college):
    college("run", "--as-of", later(-300), code=4)
    college("run", "--as-of", "2999-01-01", code=2)
    assert "The night failed" not in college("status").out


@pytest.mark.parametrize("seed", range(5))
def test_a_model_no_better_than_chance_never_scores(threshold, seed):
    table = learners_table(seed=seed)
    table.loc[:399, "outcome"] = np.random.default_rng(seed).permutation(table["outcome"][:400])
    threshold.load_table(table)
    for command in ("sweep", "run"):
        assert "not clearly better than chance" in threshold(command, code=4).err
    threshold.approve(code=2)
    assert threshold.sql("select from scores") == []


def test_a_terms_first_week_stops_nothing(threshold, simulated):
    threshold.configure("first_day = 0")
    threshold.load_folder(export_on(simulated, later(-35)))
    assert len(threshold.scores_on(later(-35))) == 360
