"""A college's exports load as they are: tables about learners, marks as outcomes, constants, and a guessed mapping."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from support import CAMPUS, REGISTER, TODAY, learners_table, with_cells

from threshold_core.demo.campus import campus_before, simulate_campus


@pytest.fixture(scope="module")
def small():
    return campus_before(simulate_campus(TODAY, entrants=25, terms=4), TODAY)


def stored(threshold):
    """All that scores are made from, and the learners' details."""
    return {
        "partitions": threshold.sql("select digest from partitions order by part"),
        **{name: threshold.everything()[name] for name in ("awards", "learners", "enrolments")},
    }


def as_in_europe(tables, folder):
    for name, table in tables.items():
        dates = {
            key: pd.to_datetime(cells).dt.strftime("%d.%m.%Y")
            for key, cells in table.items()
            if key.endswith(("_on", "date"))
        }
        text = table.assign(**dates).rename(columns=lambda key: key.replace("_", " ").title())
        lines = text.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
        (folder / f"{name.title()}.CSV").write_text(f"Export of {name}\r\n\r\n{lines};;\r\n", "utf-8-sig", newline="")


def as_workbooks(tables, folder):
    for name, table in tables.items():
        shouted = table.assign(**{key: table[key].str.upper() + " " for key in ("status", "programme") if key in table})
        shouted = shouted if name in ("courses", "enrolments") else shouted.sample(frac=1, random_state=0)
        shouted[list(reversed(shouted.columns))].to_excel(folder / f"{name}.xlsx", index=False, startrow=2)


def as_parts(tables, folder):
    for name, table in tables.items():
        (folder / name).mkdir()
        table[: len(table) // 2].to_parquet(folder / name / "1.parquet")
        table[len(table) // 2 :].to_csv(folder / name / "2.tsv.gz", sep="\t", index=False, na_rep="NULL")


@pytest.mark.drill
def test_the_new_tables_as_people_save_them_are_stored_as_the_clean_ones_are(fresh, small, tmp_path):
    clean = fresh()
    clean("load", clean.write_folder(small), *CAMPUS)
    assert stored(clean)["awards"]
    for save in (as_in_europe, as_workbooks, as_parts):
        (tmp_path / save.__name__).mkdir()
        save(small, tmp_path / save.__name__)
        other = fresh()
        other("load", tmp_path / save.__name__, *CAMPUS, "--dates", "day-first")
        assert stored(other) == stored(clean), save.__name__


def test_learners_columns_are_treated_as_on_enrolments(threshold, small):
    learners = small["learners"].assign(reviewer="Mei", postcode="AB1", hobby="chess")
    enrolments = small["enrolments"].assign(
        email="old@example.org", reviewer=np.where(small["enrolments"].index % 2, "Ravi", None)
    )
    read = threshold.json(
        "load", threshold.write_folder(small | {"learners": learners, "enrolments": enrolments}), *CAMPUS
    )
    uses = {column["key"]: column["why_not"] for column in read["columns"]}
    assert uses == {
        "entry_test": "",
        "gender": "protected",
        "postcode": "protected",
        "hobby": "not named by --feature as known at enrolment",
    }
    assert threshold.json("audit", "C000001")["email"] == "c000001@example.org"
    assert {row["reviewer"] for row in threshold.sql("select reviewer from enrolments")} == {"Mei", "Ravi"}


def test_a_learner_between_terms_can_opt_out_move_and_graduate_in_an_export_of_the_current_term(threshold, small):
    threshold("load", threshold.write_folder(small), *CAMPUS)
    now = {name: table.query("term == 'T4'") if "term" in table else table for name, table in small.items()}
    who = min(
        set(small["learners"]["learner_id"]) - set(now["enrolments"]["learner_id"]) - set(small["awards"]["learner_id"])
    )
    now = with_cells(now, "learners", f"learner_id == '{who}'", do_not_contact="yes", email="new@example.org")
    now["awards"] = pd.DataFrame({"learner_id": [who, "nobody"], "awarded_on": "2025-01-20"})
    assert "left out 1 row of learners with no enrolment" in threshold("load", threshold.write_folder(now), *CAMPUS).out
    audit = threshold.json("audit", who)
    assert (audit["do_not_contact"], audit["email"], audit["awards"]) == (True, "new@example.org", ["2025-01-20"])
    assert len(threshold.sql("select from awards")) == len(small["awards"]) + 1


@pytest.mark.parametrize("name", ["learners", "awards"])
def test_ids_that_match_no_enrolment_are_refused(threshold, small, name):
    table = small["learners"][["learner_id"]].assign(awarded_on="2025-01-20")
    for change, problem in ((str.lower, "another letter case"), (lambda text: f"X{text}", "Ids are text")):
        tables = small | {name: table.assign(learner_id=table["learner_id"].map(change))}
        assert problem in threshold("load", threshold.write_folder(tables), "--at-risk", "Fail", *REGISTER, code=2).err


def test_grades_may_be_letters_and_a_column_that_means_something_else_can_be_set_aside(threshold, small):
    letters = np.resize(["A+", "b-", "F", "W"], len(small["enrolments"]))
    folder = threshold.write_folder(
        small | {"enrolments": small["enrolments"].assign(grade=letters, credits="full time")}
    )
    assert "credits is 'full time'" in threshold("load", folder, *CAMPUS, code=2).err
    assert "cells of grade as no grade" in threshold("load", folder, *CAMPUS, "--ignore", "credits").out
    records = [
        record for who in small["enrolments"]["learner_id"][:8] for record in threshold.json("audit", who)["enrolments"]
    ]
    assert {record["details"].get("grade") for record in records} == {4, 2.7, 0, None}
    assert not [record for record in records if "credits" in record["details"]]


def test_a_calendar_of_terms_gives_its_dates_to_each_course(fresh, small):
    clean, threshold, runs = fresh(), fresh(), small["courses"].drop(columns="subject").sort_values(["course", "term"])
    clean("load", clean.write_folder(small | {"courses": runs}), *CAMPUS)
    calendar = runs.drop(columns="course").drop_duplicates()
    threshold("load", threshold.write_folder(small | {"courses": calendar}), *CAMPUS)
    assert stored(threshold) == stored(clean)

    said = threshold("load", threshold.write_folder(small | {"courses": calendar[1:]}), *CAMPUS, code=2).err
    assert "is not in courses.csv. Add that term there" in said
    unmapped = small | {"courses": runs.rename(columns={"course": "Module"})}
    said = threshold("load", threshold.write_folder(unmapped), *CAMPUS, code=2).err
    assert tomllib.loads(pasted(said)) == {"tables": {"courses": {"columns": {"course": "Module"}}}}


def test_a_registrars_final_grade_is_guessed_to_be_the_grade_and_missing_awards_are_pointed_out(threshold, small):
    rows = small["enrolments"].drop(columns="outcome").rename(columns={"grade": "Final Grade", "term": "Semester"})
    load = ("load", threshold.write_folder({"courses": small["courses"], "enrolments": rows}), "--question", "return")
    mapping = pasted(threshold(*load, code=2).err)
    assert tomllib.loads(mapping)["tables"]["enrolments"]["columns"] == {"term": "Semester", "grade": "Final Grade"}
    threshold.configure(mapping)
    assert "no table of awards" in threshold(*load).out


def test_a_folder_with_learners_alone_is_one_table(threshold):
    folder = threshold.write_folder({"learners": learners_table()})
    assert threshold.json("load", folder, "--at-risk", "Fail")["enrolments"] == 500
    assert "need dated tables" in threshold("load", folder, "--question", "return", code=2).err


def test_a_mark_as_the_outcome_gives_what_its_classes_would(fresh):
    table, by_class, by_mark = learners_table(), fresh(), fresh()
    marks = np.random.default_rng(0).uniform(0, 9.994, len(table)).round(2) + 10 * (table["outcome"] == "Pass")
    marks[table.index[table["outcome"] == "Pass"][0]] = 10
    table.drop(columns="outcome").assign(final=marks.mask(table["outcome"] == "")).to_csv(
        by_mark.files / "t.csv", index=False, sep=";", decimal=","
    )
    load = ("load", by_mark.files / "t.csv", "--outcome", "final")
    assert "give --at-risk-below" in by_mark(*load, code=2).err
    counts = table["outcome"].value_counts()
    listed = [(each["value"], each["count"]) for each in by_mark.json(*load, "--at-risk-below", 10)["outcomes"]]
    assert listed == [("below 10", counts["Fail"]), ("10 or more", counts["Pass"]), ("(blank)", 100)]
    by_class.load_table(table)
    assert by_mark.scores_on().equals(by_class.scores_on())

    by_mark(*load, "--at-risk-below", 12)
    by_mark("run", code=3)
    assert len(by_mark.sql("select from enrolments where at_risk")) == (marks[:400] < 12).sum()


def test_words_among_marks_must_be_classed(threshold):
    path = threshold.files / "t.csv"
    pd.DataFrame({"id": range(5), "outcome": ["9.5", "10.0", "ABS", "pending", "0"]}).to_csv(path, index=False)
    assert "It has ABS (1), pending (1)" in threshold("load", path, "--at-risk-below", 10, code=2).err
    read = threshold.json("load", path, "--at-risk-below", 10, "--at-risk", "abs", "--unknown", "Pending")
    assert [(each["count"], each["class"]) for each in read["outcomes"]] == [
        (2, "at risk"),
        (1, "not at risk"),
        (1, "at risk"),
        (1, "not known yet"),
    ]
    assert (
        threshold.json("load", path, "--at-risk-below", 0, "--unknown", "abs", "--unknown", "Pending")["outcomes"][0][
            "count"
        ]
        == 0
    )


def test_a_moodle_report_and_a_sheet_of_final_marks_with_no_term_load_unedited(threshold, tmp_path):
    events = [
        (f"{day}/02/25, 9:00", f"The user with id '{user}' viewed the course with id '3'.")
        for day in (3, 14)
        for user in (7, 8)
    ]
    pd.DataFrame(events, columns=["Time", "Description"]).to_csv(tmp_path / "logs_20250301-0900.csv", index=False)
    pd.DataFrame({"User ID": [7, 8], "Final mark": [8.5, 14]}).to_excel(tmp_path / "Final marks.xlsx", index=False)
    threshold.configure(
        """
        [tables.courses]
        constants = { course = "BIO", term = 2025, starts_on = 2025-02-01, ends_on = "2025-05-30" }
        [tables.enrolments]
        file = "Final marks.xlsx"
        columns = { learner_id = "User ID", outcome = "Final mark" }
        constants = { course = "BIO", term = "2025" }
        """
    )
    read = threshold.json("load", tmp_path, "--format", "moodle", "--at-risk-below", 10)
    assert [(term["term"], term["activity"]) for term in read["terms"]] == [("2025", 4)]
    assert [each["count"] for each in read["outcomes"]] == [1, 1]


THEIR_NAMES = {
    "courses": (
        "Module list",
        {"course": "Module Code", "term": "Semester", "starts_on": "Start Date", "ends_on": "End Date"},
    ),
    "enrolments": (
        "Roster 2025",
        {"outcome": "Final Result", "programme": "Major", "grade": "GPA", "credits_earned": "Hours Earned"},
    ),
    "learners": ("Students", {"name": "Full Name", "email": "E-mail Address"}),
    "awards": ("Degrees", {"awarded_on": "Date Conferred"}),
    "attendance": ("Register", {"date": "Class Date", "status": "Mark"}),
}


def pasted(said):
    return said[said.index("\n[tables.") :]


def test_a_load_that_finds_nothing_prints_a_mapping_that_works_and_does_not_apply_it(fresh, small, tmp_path):
    everywhere = {"learner_id": "Student No.", "course": "Module Code", "term": "Semester"}
    for name, (file, columns) in THEIR_NAMES.items():
        table = small[name].rename(columns=everywhere | columns)
        for term, rows in table.groupby("Semester") if name == "attendance" else [("", table)]:
            rows.to_csv(tmp_path / f"{file}{term}.csv", index=False)
    threshold, clean = fresh(), fresh()
    said = threshold("load", tmp_path, *CAMPUS, code=2).err
    assert tomllib.loads(pasted(said))["tables"]["attendance"]["file"] == "RegisterT*"
    assert pasted(threshold("load", tmp_path, *CAMPUS, "--dry-run", code=2).err) == pasted(said)
    assert threshold.json("status")["data"] is None
    threshold.configure(pasted(said))
    assert "guess" not in threshold("load", tmp_path, *CAMPUS).out
    clean("load", clean.write_folder(small), *CAMPUS)
    assert stored(threshold) == stored(clean)


def test_a_guess_says_what_it_could_not_guess_and_is_also_made_for_files_that_were_not_read(threshold, small):
    tables = {
        "courses": small["courses"][["term", "starts_on", "ends_on"]].drop_duplicates("term"),
        "enrolments": small["enrolments"].drop(columns="term").rename(columns={"learner_id": 'Q"7'}),
    }
    mapping = pasted(threshold("load", threshold.write_folder(tables), "--at-risk", "Fail", code=2).err)
    assert tomllib.loads(mapping) == {"tables": {"enrolments": {"constants": {"term": ""}}}}
    assert "# No column looks like learner_id" in mapping
    threshold.configure(mapping)
    assert "the constant term is empty" in threshold("load", threshold.files / "folder", code=2).err

    threshold.configure("")
    tables = {"courses": small["courses"], "enrolments": small["enrolments"], "graduates": small["awards"]}
    said = threshold("load", threshold.write_folder(tables), "--at-risk", "Fail").out
    assert tomllib.loads(pasted(said)) == {"tables": {"awards": {"file": "graduates.csv"}}}
