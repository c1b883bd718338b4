"""Data that would mislead stops the night, and says which column does."""

import numpy as np
import pytest
from support import TODAY, later, learners_table

from threshold_core.demo.simulate import known_before
from threshold_core.domain.settings import Settings
from threshold_core.features import examples
from threshold_core.night import steps

TABLE = learners_table()
CURRENT = TABLE["outcome"] == ""
NOISE = np.random.default_rng(1).normal(size=len(TABLE))


@pytest.mark.parametrize(
    ("cells", "finding"),
    [
        (TABLE["outcome"].replace("", "Pass"), "gives the outcome away"),
        ((TABLE["outcome"] == "Fail") + NOISE / 10, "gives the outcome away"),
        (np.where(TABLE["outcome"] == "Fail", NOISE, np.nan), "gives the outcome away"),
        (np.where(CURRENT, np.nan, NOISE), "for 0% of tonight's"),
        (np.exp(NOISE / 2) * np.where(CURRENT, 30, 300), "is typically"),
        (np.where(CURRENT, "c", np.where(NOISE > 0, "a", "b")), "never seen before"),
    ],
)
def test_evidence_that_does_not_apply_stops_the_night_until_it_is_answered(threshold, cells, finding):
    table = TABLE.assign(**{"Odd One": cells})
    threshold.load_table(table)
    _, named, _ = threshold("train", code=4).err.split("tonight's learners:")[1].split("\n", 2)
    assert named.startswith("  Odd One ")
    assert finding in named
    assert threshold.sql("select * from models") == []
    for option in ("--feature", "--ignore"):
        threshold.load_table(table, option, "odd one")
        threshold("train")


@pytest.mark.drill
def test_new_categories_are_counted_against_every_past_learner(threshold):
    rng, past, size = np.random.default_rng(0), 100_000, 101_000
    table = learners_table(size, size - past)[["learner_id", "grade", "outcome"]]
    school = np.r_[np.arange(past) // 2, rng.integers(0, past // 2, size - past)]
    for new_share, code in ((0.12, 0), (0.77, 4)):
        new = np.arange(size) >= size - new_share * (size - past)
        threshold.load_table(table.assign(school=np.where(new, 0, school) - new), "--category", "school")
        said = threshold("train", code=code).err
    assert "school has values never seen before for 77%" in said


def test_a_model_that_is_simply_very_good_is_not_stopped(threshold):
    parts = np.random.default_rng(2).normal(size=(3, len(TABLE)))
    outcome = np.where(CURRENT, "", np.where(parts.sum(axis=0) > 0, "Fail", "Pass"))
    threshold.load_table(TABLE.assign(a=parts[0], b=parts[1], c=parts[2], outcome=outcome))
    [row] = threshold.json("sweep", "--at", 0.5)["rows"]
    assert min(row["recall"], row["precision"]) > 0.9


@pytest.mark.parametrize(
    "table",
    [TABLE.drop(columns="grade"), TABLE.assign(grade=np.nan), TABLE.assign(grade=TABLE["grade"].where(NOISE > 1))],
    ids=["gone", "empty", "mostly empty"],
)
def test_a_feature_that_vanishes_or_empties_stops_the_night(flagged, table):
    table.to_csv(flagged.files / "learners.csv", index=False)
    for _ in range(2):
        assert "\n  grade " in flagged("run", code=4).err
    flagged.load_table(table, "--ignore", "grade")
    flagged("run")


@pytest.mark.parametrize("table", [TABLE.tail(105), TABLE.replace("Pass", "Fail")], ids=["five rows", "one outcome"])
def test_too_few_labels_say_how_many_are_needed(threshold, table):
    threshold.load_table(table)
    assert "at least 20 learners who were at risk and 20 who were not" in threshold("run", code=4).err


def test_withdrawals_give_no_labels_until_the_run_has_ended_and_results_are_posted(threshold, simulated):
    threshold.load_folder(known_before(simulated, later(70)))
    assert threshold.json("train", "--as-of", later(70))["terms"] == ["T1", "T2"]
    assert threshold.json("train", "--as-of", later(100))["terms"] == ["T1", "T2"]
    assert threshold.json("status")["awaiting_results"] == ["BIO101 T3", "HIS110 T3", "MAT120 T3"]
    threshold.load_folder(simulated)
    assert threshold.json("train", "--as-of", later(77))["terms"] == ["T1", "T2"]
    assert threshold.json("train", "--as-of", later(78))["terms"] == ["T1", "T2", "T3"]


def test_activity_that_no_export_covers_is_unknown_and_never_zero(threshold, simulated):
    activity = simulated["activity"]
    said = threshold.load_folder(simulated | {"activity": activity[activity["term"] == "T3"]}).out
    assert [line.split()[:3] for line in said.splitlines() if line.startswith("T")] == [
        ["T1", "3", "0"],
        ["T2", "3", "0"],
        ["T3", "3", "3"],
    ]
    with threshold.connected() as db:
        features = examples.for_training(steps.refresh_sources(db, Settings(), TODAY)[0].tonight, []).features
    assert features.filter(regex="activ|silent").isna().all(axis=None)
    assert len(threshold.scores_on(TODAY)) > 300


def test_courses_and_enrolments_alone_are_scored_if_they_tell_something(threshold, simulated):
    enrolments = simulated["enrolments"]
    tables = {"courses": simulated["courses"], "enrolments": enrolments}
    threshold.load_folder(tables)
    assert "not clearly better than chance" in threshold("sweep", "--as-of", TODAY, code=4).err
    entry = np.random.default_rng(0).normal(enrolments["outcome"] == "Pass").round(1)
    threshold.load_folder(tables | {"enrolments": enrolments.assign(entry=entry)}, "--feature", "entry")
    assert len(threshold.scores_on(TODAY)) > 300
