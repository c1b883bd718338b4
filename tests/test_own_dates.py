"""Rolling starts, and a learner's own deadlines and excusals."""

import re

import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import TODAY, export_on, later, with_cells

from threshold_core.demo.rolling import rolling_before, simulate_rolling

NOW = pd.Timestamp(TODAY)


@pytest.fixture(scope="module")
def whole():
    return simulate_rolling(TODAY, learners=700)


@pytest.mark.drill
def test_learners_who_start_in_different_months_are_scored_and_told_about_from_their_own_start(threshold, whole):
    threshold.load_folder(rolling_before(whole, TODAY))
    threshold.decide(TODAY, chosen_threshold=0.0)
    threshold("run", "--as-of", TODAY)
    everyone = whole["enrolments"].set_index("learner_id").assign(day=lambda rows: (NOW - rows["starts_on"]).dt.days)
    studying = everyone[everyone["day"].between(7, 112) & ~(everyone["withdrawn_on"] < NOW)]
    flags = threshold.export("flags").set_index("learner_id").join(studying[["day", "outcome"]])
    assert sorted(flags.index) == sorted(studying.index)
    assert roc_auc_score(flags["outcome"] != "Pass", flags["score"]) > 0.8

    due = whole["submissions"].query("due_on < @NOW").groupby("learner_id").size()
    counted = 0
    for who, flag in flags.iterrows():
        for days in re.findall(r"(?:for|of the(?: last)?) (\d+) days", flag["reasons"]):
            assert int(days) <= flag["day"] + 7, flag["reasons"]  # a learner may look in a week early
        for owed in re.findall(r"of (\d+) assessments? due", flag["reasons"]):
            assert int(owed) <= due[who]
            counted += 1
    assert counted > 5
    assert flags.query("day < 20")["reasons"].str.contains("days since joining").any()

    ending = flags["day"].idxmax()
    threshold("review", "--learner", ending, "confirm", "--by", "Ravi")
    assert threshold.export("contacts")["learner_id"].tolist() == [ending]
    day_after = later(113 - int(flags["day"].max()))
    threshold.night(rolling_before(whole, day_after), day_after)
    assert threshold.export("contacts").empty


def test_dates_that_cannot_be_true_are_refused_by_row(threshold, whole):
    tables = rolling_before(whole, TODAY)
    said = threshold.load_folder(with_cells(tables, "enrolments", [3], ends_on="2020-01-01"), code=2).err
    assert "enrolments.csv, row 5: ends_on is '2020-01-01', which is before the learner starts" in said


def test_an_extension_or_an_excusal_is_not_missed_work(threshold, simulated):
    tables = export_on(simulated, later(4))
    task = "BIO101-T3-2"
    class_list = tables["enrolments"].query("course == 'BIO101' and term == 'T3' and withdrawn_on.isna()")
    handed = tables["submissions"].groupby("assessment_id")["learner_id"].agg(set)
    extended, excused, lapsed, late, *_ = sorted(set(class_list["learner_id"]) & handed["BIO101-T3-1"] - handed[task])
    own = pd.DataFrame({"learner_id": [extended, excused, lapsed], "assessment_id": task})
    own = own.assign(due_on=[later(3), None, later(-1)], excused=[None, "Yes", "No"])
    threshold.configure("[rules]\nmissed_work = 1")

    def missed():
        scores = threshold.scores().xs("BIO101", level="course").droplevel("term")
        return scores[[extended, excused, lapsed, late]].tolist()

    threshold.load_folder(tables | {"submissions": pd.concat([tables["submissions"], own])})
    threshold.scores_on(TODAY)
    assert missed() == [0, 0, 1, 1]
    threshold("run", "--as-of", later(4))
    assert missed() == [1, 0, 1, 1]
    handed_in = own[:1].assign(submitted_on=later(2))
    threshold.night(tables | {"submissions": pd.concat([tables["submissions"], handed_in])}, later(4))
    assert missed() == [0, 0, 1, 1]
