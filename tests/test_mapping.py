"""Mapping in threshold.toml, and the dry run."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TODAY, Threshold, learners_table

from threshold_core.api.data import dry_run
from threshold_core.demo.simulate import simulate, write_folder
from threshold_core.domain.errors import BadInput
from threshold_core.domain.settings import Settings
from threshold_core.domain.source import Source
from threshold_core.sources.reading import read

SMALL = {name: table.reset_index(drop=True) for name, table in simulate(TODAY, learners=12, terms=2).items()}
AT_RISK = ("--at-risk", "Fail", "--at-risk", "Withdrawn")
MAPPING = """
[tables.courses]
file = "registry.xlsx"
sheet = "Runs"

[tables.enrollments]
file = "Roster *.csv"

[tables.enrollments.columns]
learner_id = "Student No."
course = "Module Code"
outcome = "Result"
gender = "G"
withdrawn_on = "Left"
"""


@pytest.fixture
def offline(tmp_path):
    """A home whose database URL is unusable."""
    return Threshold(tmp_path / "home", "no database")


def test_mapped_files_and_columns_store_what_clean_ones_do(fresh):
    clean, mapped = fresh(), fresh()
    clean.load_folder(SMALL)
    folder = write_folder({name: SMALL[name] for name in ("activity", "assessments", "submissions")}, mapped.files)
    with pd.ExcelWriter(folder / "registry.xlsx") as book:
        SMALL["courses"].head(1).to_excel(book, sheet_name="Old", index=False)
        SMALL["courses"].to_excel(book, sheet_name="Runs", index=False)
    names = {"learner_id": "STUDENT NO", "course": "Module Code", "outcome": "Result", "gender": "G"}
    roster = SMALL["enrolments"].rename(columns=names | {"withdrawn_on": "Left"}).assign(Course="A title")
    for term, rows in roster.groupby("term"):
        rows.to_csv(folder / f"roster {term}.csv", index=False)
    (folder / "activities.csv").write_text("misnamed")

    mapped.configure(MAPPING.replace('sheet = "Runs"', ""))
    assert "more than one sheet (Old, Runs)" in mapped("load", folder, *AT_RISK, code=2).err
    mapped.configure(MAPPING)
    said = mapped("load", folder, *AT_RISK).out
    assert "Protected, for audits only: disability, G." in said
    assert "Not read, since no table has the name: activities.csv." in said
    assert mapped.everything()["partitions"] == clean.everything()["partitions"]


def test_nights_keep_the_mapping_of_the_load_and_do_not_read_an_unchanged_source(threshold):
    table = learners_table().rename(columns={"outcome": "Result"})
    threshold.configure("[tables.learners.columns]\noutcome = 'Result'")
    threshold.load_table(table)
    threshold.configure("[tables.learners.columns]\noutcome = 'Another'")
    loads = threshold.everything()["loads"]
    threshold("train")
    assert threshold.everything()["loads"] == loads
    table.head(450).to_csv(threshold.files / "learners.csv", index=False)
    assert "Read the source again: 450 enrolments" in threshold("train").err


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("[tables.enrolment]", "[tables.enrolment], but the tables are"),
        ("[tables.activity]\nfiles = 'a.csv'", "tables.activity.files: Extra inputs"),
        ("[tables.activity]\nfile = 'a*.tsv'", "has no file like a*.tsv"),
        ("[tables.activity.columns]\nclicks = 'count'", "activity has no use for clicks"),
        ("[tables.activity.columns]\ncount = 'Clicks'", "activity.csv has no column named Clicks"),
        ("[tables.activity.columns]\ncount = 'kind'\nkind = 'Kind'", "named twice"),
    ],
)
def test_a_mistaken_mapping_is_named(offline, written, message):
    offline.configure(written)
    assert message in offline.load_folder(SMALL, "--dry-run", code=2).err


def test_a_dry_run_shows_each_column_and_needs_no_database(offline):
    learners_table().assign(left="24/03/2026").to_csv(offline.files / "t.csv", index=False, sep=";", decimal=",")
    found = offline.json("load", offline.files / "t.csv", "--at-risk", "Fail", "--dry-run")
    assert {column["header"]: (column["read_as"], column["use"]) for column in found["tables"][0]["columns"]} == {
        "learner_id": ("text", "learner_id"),
        "name": ("text", "name"),
        "email": ("text", "email"),
        "grade": ("number, decimal comma", "feeds the model"),
        "absences": ("number", "feeds the model"),
        "mode": ("category", "feeds the model"),
        "gender": ("category", "for audits only"),
        "outcome": ("category", "outcome"),
        "left": ("text", "left out: a date"),
    }
    assert (found["enrolments"], found["problems"]) == (500, [])
    assert not offline.home.exists()


def test_a_dry_run_lists_every_problem_once(offline):
    faults = [
        ("courses", 3, "starts_on", "soon"),
        ("enrolments", 4, "learner_id", "?"),
        ("enrolments", 5, "term", "T9"),
        ("enrolments", 6, "term", ""),
        ("enrolments", 7, "withdrawn_on", "31/02/2025"),
        ("activity", 8, "date", ""),
        ("activity", 9, "count", "many"),
        ("activity", 90, "count", "few"),
        ("assessments", 31, "weight", -1),
        ("submissions", 10, "assessment_id", "X"),
        ("submissions", 11, "score", "B+"),
    ]
    tables = {name: table.astype(object) for name, table in SMALL.items()}
    for name, row, column, value in faults:
        tables[name].loc[row - 2, column] = value
    for name in ("enrolments", "assessments"):
        tables[name].loc[len(tables[name])] = tables[name].iloc[20]
    folder = write_folder(tables, offline.files)
    with (folder / "courses.csv").open("a") as file:
        file.write("a,b\n")
    problems = json.loads(offline("load", folder, "--dry-run", "--json", code=2).out)["problems"]
    expected = [f"{name}.csv, row {row}: {column} " for name, row, column, _ in faults] + [
        "courses.csv, row 8: it has 2 cells",
        "enrolments.csv, row 74: learner_id repeats row 22",
        "assessments.csv, row 32: assessment_id repeats row 22",
        "enrolments.csv: say with --at-risk",
    ]
    assert len(problems) == len(expected), problems
    assert all(any(problem.startswith(start) for problem in problems) for start in expected), problems


@pytest.mark.parametrize("name", SMALL)
def test_a_table_that_cannot_be_read_is_one_problem_and_hides_no_other(offline, name):
    other = "activity" if name == "submissions" else "submissions"
    broken = {name: pd.DataFrame({"nothing": [1]}), other: SMALL[other].assign(count="x", score="x")}
    lines = offline.load_folder(SMALL | broken, "--dry-run", code=2).err.partition("\n\n")[0].splitlines()
    assert f"{name}.csv has no column named" in lines[0]
    assert len(lines) == 52
    assert f"the same problem in {len(SMALL[other]) - 50:,} more rows" in lines[-1]


def test_task_logs_get_no_cell(offline):
    for written in ("id,outcome\n1,Private\n", "id,outcome\nPrivate,1\nPrivate,0\n", "Private,Fail\n"):
        (offline.files / "t.csv").write_text(written)
        with pytest.raises(BadInput, match="Private") as refusal:
            read(Source(path=str(offline.files / "t.csv"), format="table"))
        assert "Private" not in refusal.value.without_data


@pytest.mark.drill
@settings(max_examples=15)
@given(st.data())
def test_a_dry_run_finds_a_problem_exactly_when_a_load_would(tmp_path_factory, data):
    tables = {name: table.head(30).astype(object) for name, table in SMALL.items()}
    for _ in range(3):
        table = tables[data.draw(st.sampled_from(list(tables)))]
        row, column = data.draw(st.integers(0, 5)), data.draw(st.integers(0, table.shape[1] - 1))
        table.iloc[row, column] = data.draw(st.sampled_from(["", "x", "-1", "1e99", "3/4/25", table.iloc[0, column]]))
    folder = write_folder(tables, tmp_path_factory.getbasetemp() / "spoilt")
    source = Source(path=str(folder), format="folder", at_risk=["Fail"])
    listed = dry_run(source, Settings()).problems
    try:
        read(source)
    except BadInput as refusal:
        assert listed[0] == str(refusal)
    else:
        assert listed == []
