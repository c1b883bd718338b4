"""What a load accepts, refuses and keeps."""

import numpy as np
import pandas as pd
import pytest
from support import TODAY, later, learners_table

from threshold_core.demo.simulate import known_before

TABLE = learners_table()


def with_cell(table, row, column, value):
    changed = table.astype({column: object}).reset_index(drop=True)
    changed.loc[row - 2, column] = value
    return changed


def test_a_load_says_what_becomes_of_each_column(threshold):
    size = len(TABLE)
    extra = {
        "Student Number": np.arange(size) % 400,
        "ref": np.arange(size) * 7919 + 10_000_000,
        "contact": [f"p{n % 5}@example.org" for n in range(size)],
        "who": [f"Person {n}" for n in range(size)],
        "Surname": "Smith",
        "left_on": "2024-05-01",
        "course_name": "Biology",
        "average": 3,
        "page_views": 2,
        "AgeAtEntry": 20,
        "IMD band": "low",
        "hobby": "chess",
    }
    TABLE.assign(**extra).to_csv(threshold.files / "t.csv", index=False)
    columns = threshold.json("load", threshold.files / "t.csv", "--at-risk", "fail", "--protected", "HOBBY")["columns"]
    assert {c["name"] for c in columns if c["feeds"]} == {
        "grade",
        "absences",
        "mode",
        "course_name",
        "average",
        "page_views",
    }
    assert {c["name"] for c in columns if c["protected"]} == {"gender", "AgeAtEntry", "IMD band", "hobby"}
    assert {c["name"] for c in columns if not c["kind"]} == {
        "Student Number",
        "ref",
        "contact",
        "who",
        "Surname",
        "left_on",
    }


@pytest.mark.parametrize("column", ["name", "email", "learner_id", "outcome", "nonesuch"])
def test_identities_cannot_be_made_features(threshold, column):
    assert column in threshold.load_table(TABLE, "--feature", column, code=2).err


def test_outcomes_are_listed_with_count_and_class(threshold):
    grades = ["A", "b", "B ", "F", "W", "I", "AU", "", "F", "W"]
    pd.DataFrame({"id": range(10), "outcome": grades}).to_csv(threshold.files / "t.csv", index=False)
    options = ("--at-risk", "f", "--at-risk", "W", "--unknown", "I", "--unknown", "AU")
    assert [tuple(o.values()) for o in threshold.json("load", threshold.files / "t.csv", *options)["outcomes"]] == [
        ("A", 1, "not at risk"),
        ("AU", 1, "not known yet"),
        ("B", 2, "not at risk"),
        ("F", 2, "at risk"),
        ("I", 1, "not known yet"),
        ("W", 2, "at risk"),
        ("(blank)", 1, "not known yet"),
    ]
    assert len(threshold.sql("select * from enrolments where at_risk is null")) == 3
    assert "--at-risk" in threshold("load", threshold.files / "t.csv", code=2).err


def test_ids_are_text(threshold):
    threshold.load_table(with_cell(with_cell(TABLE, 500, "learner_id", "007"), 501, "learner_id", "7"))
    assert {"007", "7"} < set(threshold.scores_on().index.get_level_values(0))


def test_a_bad_table_is_refused_by_row_and_column_and_loses_nothing(flagged):
    before = flagged.everything()
    for table, options, message in [
        (with_cell(TABLE, 412, "learner_id", ""), (), "learners.csv, row 412: learner_id is empty."),
        (with_cell(TABLE, 9, "learner_id", "L0001"), (), "row 9: learner_id repeats row 3"),
        (with_cell(TABLE, 7, "grade", "absent"), (), "row 7: grade is 'absent', which is not a number"),
        (with_cell(TABLE, 7, "absences", "1e999"), (), "row 7: absences is '1e999', which is too large"),
        (TABLE.assign(do_not_contact="perhaps"), (), "row 2: do_not_contact is 'perhaps'"),
        (TABLE.drop(columns="learner_id"), (), "--row-ids"),
        (TABLE.drop(columns="outcome"), (), "no column named outcome"),
        (TABLE.assign(GRADE=1), (), "two columns named grade"),
        (TABLE.head(0), (), "no rows"),
        (TABLE.replace("Fail", "Failed"), (), "--at-risk fail: no row"),
        (TABLE, ("--id", "name", "--row-ids"), "not both"),
    ]:
        said = flagged.load_table(table, *options, code=2).err
        assert message in said
        assert said.endswith("Nothing was loaded.\n")
    assert "cannot be read" in flagged("load", flagged.files / "absent.csv", code=2).err
    assert flagged.everything() == before


def test_a_bad_folder_is_refused_by_file_row_and_column_and_loses_nothing(threshold, simulated):
    small = {name: table.head(200) for name, table in simulated.items()}
    threshold.load_folder(small)
    before = threshold.everything()
    for name, row, column, value, message in [
        ("enrolments", 5, "term", "T9", "'T9' of course 'BIO101' is not in courses.csv"),
        ("enrolments", 5, "withdrawn_on", "soon", "not a date"),
        ("courses", 3, "ends_on", "1999-01-01", "before the run starts"),
        ("courses", 3, "starts_on", "", "is empty"),
        ("activity", 77, "date", "2024-02-30", "not a date"),
        ("activity", 77, "learner_id", " ", "is empty"),
        ("activity", 8, "count", -1, "below zero"),
        ("submissions", 4, "assessment_id", "X", "not in assessments.csv"),
        ("submissions", 4, "score", "B+", "not a number"),
    ]:
        said = threshold.load_folder(small | {name: with_cell(small[name], row, column, value)}, code=2).err
        assert f"{name}.csv, row {row}: {column} " in said
        assert message in said
    assert "has no courses.csv" in threshold.load_folder({"enrolments": small["enrolments"]}, code=2).err
    assert threshold.everything() == before


def test_a_changed_file_of_row_ids_closes_its_flags_and_drops_its_contacts(threshold):
    table = TABLE.drop(columns="learner_id")
    threshold.load_table(table, "--row-ids")
    threshold.scores_on()
    threshold("review", 1, "confirm", "--by", "Ravi")
    flags = set(threshold.export("flags")["flag_id"])
    threshold.load_table(table.iloc[:, ::-1], "--row-ids")
    assert not threshold.json("run")["changed"]
    threshold.load_table(table.iloc[1:], "--row-ids")
    assert threshold.json("run")["closed"] == len(flags)
    assert threshold.export("contacts").empty


def test_an_enrolments_attribute_feeds_only_when_named(threshold, simulated):
    tables = simulated | {"enrolments": simulated["enrolments"].assign(gpa=3.5)}
    assert "Left out: gpa (not named by --feature" in threshold.load_folder(tables).out
    assert (
        "gpa" in threshold.load_folder(tables, "--feature", "gpa").out.partition("Feeds")[2].partition("Protected")[0]
    )


@pytest.mark.drill
def test_repeats_add_up_within_a_load_and_overlapping_loads_equal_one(fresh, simulated):
    whole, weekly = fresh(), fresh()
    whole.load_folder(simulated)
    weekly.load_folder(known_before(simulated, later(-21)))
    for day in (-14, -7, 0):
        now = known_before(simulated, later(day))
        since = pd.Timestamp(later(day - 10))
        recent = now["activity"][now["activity"]["date"] >= since]
        handed = now["submissions"]
        weekly.load_folder(
            now
            | {
                "enrolments": now["enrolments"].query("term == 'T3'"),
                "activity": recent.loc[recent.index.repeat(recent["count"])].drop(columns="count"),
                "submissions": handed[(handed["submitted_on"] >= since) | (handed["graded_on"] >= since)],
            }
        )
    assert weekly.scores_on(TODAY).equals(whole.scores_on(TODAY))


def test_replace_starts_the_history_afresh(threshold, simulated):
    threshold.load_folder(simulated)
    threshold.load_folder(simulated | {"enrolments": simulated["enrolments"].query("term != 'T1'")}, "--replace")
    assert threshold.json("train", "--as-of", TODAY)["terms"] == ["T2"]


def test_a_learner_missing_from_tonights_roster_is_not_scored_and_the_flag_closes(threshold, simulated):
    threshold.load_folder(simulated)
    threshold.scores_on(TODAY)
    gone = threshold.export("flags")["learner_id"].iloc[0]
    roster = simulated["enrolments"].query("term == 'T3'")
    roster[roster["learner_id"] != gone].to_csv(threshold.files / "folder" / "enrolments.csv", index=False)
    threshold("run", "--as-of", later(1))
    assert gone not in {*threshold.export("scores")["learner_id"], *threshold.export("flags")["learner_id"]}


def test_one_table_replaces_dated_history_only_when_told_to(threshold, simulated):
    threshold.load_folder(simulated)
    before = threshold.everything()
    assert "--replace" in threshold.load_table(TABLE, code=2).err
    assert threshold.everything() == before
    threshold.load_table(TABLE, "--replace")
    assert len(threshold.scores_on()) == 100
