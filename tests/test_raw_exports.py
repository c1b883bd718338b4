"""Exports that name a class and no term, split a name in two, or spell one thing in two ways."""

import tomllib

import pandas as pd
import pytest
from support import TODAY, Threshold, learners_table

from threshold_core.demo.simulate import simulate

AT_RISK = ("--at-risk", "Fail", "--at-risk", "Withdrawn")
SMALL = {name: table.reset_index(drop=True) for name, table in simulate(TODAY, learners=12, terms=2).items()}
FIRST_TERM, LAST_TERM = SMALL["courses"].sort_values("starts_on")["term"].unique()


def with_class_codes(table):
    return table.assign(course=table["course"] + "-" + table["term"]) if "term" in table else table


def without_terms(tables):
    return {name: table.drop(columns="term", errors="ignore") for name, table in tables.items()} | {
        "courses": tables["courses"]
    }


def of_term(tables, term):
    return {name: tables[name][tables[name]["term"] == term] for name in ("courses", "enrolments", "activity")}


CLASSES = {name: with_class_codes(table) for name, table in SMALL.items()}


@pytest.fixture
def offline(tmp_path):
    return Threshold(tmp_path / "home", "no database")


def test_tables_with_no_term_store_what_those_with_one_do(fresh):
    clean, termless = fresh(), fresh()
    clean.load_folder(CLASSES)
    said = termless.load_folder(without_terms(CLASSES)).out
    assert "activity.csv has no term, so each row has that of its course in courses.csv." in said
    for part in ("partitions", "enrolments"):
        assert termless.everything()[part] == clean.everything()[part]


def test_a_course_in_two_terms_is_named(offline):
    course = min(SMALL["courses"]["course"])
    tables = SMALL | {"activity": SMALL["activity"].query("course == @course").drop(columns="term")}
    assert offline.load_folder(tables, "--dry-run", code=2).err.splitlines() == [
        f"activity.csv has no column named term, and courses.csv has its course {course!r} in more than one term "
        f"({FIRST_TERM}, {LAST_TERM}). Add a column term to the export, or map yours under "
        "[tables.activity.columns] in threshold.toml.",
        "Nothing was loaded.",
    ]


def test_with_no_term_a_course_that_is_not_listed_refuses_an_enrolment_and_leaves_activity_out(offline):
    for name, code, message in (
        ("enrolments", 2, "enrolments.csv, row 2: course is 'ART', which is not in courses.csv."),
        ("activity", 0, "activity.csv: left out 1 row with no matching enrolment."),
    ):
        tables = without_terms(CLASSES)
        tables[name].loc[0, "course"] = "ART"
        said = offline.load_folder(tables, "--dry-run", code=code)
        assert message in said.out + said.err


def test_a_term_under_another_name_is_not_overruled(offline):
    tables = of_term(SMALL, LAST_TERM) | {"activity": SMALL["activity"].rename(columns={"term": "Semester"})}
    said = offline.load_folder(tables, "--dry-run", code=2).err
    assert "its column Semester gives a course another term than courses.csv does" in said
    assert 'columns = { term = "Semester" }' in said


def test_rows_with_no_term_never_go_to_a_later_run_of_a_stored_course(threshold):
    first = without_terms(of_term(SMALL, FIRST_TERM))
    threshold.load_folder(first)
    before = threshold.everything()["enrolments"]
    moved_on = first | {"courses": of_term(SMALL, LAST_TERM)["courses"]}
    message = f"{FIRST_TERM} is stored, and the export has {LAST_TERM}. Add a column term"
    assert message in threshold.night(moved_on, code=2).err
    assert message in threshold.load_folder(moved_on, code=2).err
    assert threshold.everything()["enrolments"] == before


def test_a_night_takes_new_classes_with_no_term_and_reads_a_term_that_has_been_added(fresh):
    for loaded, tonight in ((CLASSES, without_terms(CLASSES)), (SMALL, SMALL)):
        threshold = fresh()
        threshold.load_folder(without_terms(of_term(loaded, FIRST_TERM)))
        threshold.write_folder({name: tonight[name] for name in ("courses", "enrolments", "activity")})
        said = threshold("train", code=None).err
        assert f"Read the source again: {len(SMALL['enrolments'])} enrolments" in said


def test_a_night_refuses_a_table_that_has_lost_its_term(threshold):
    threshold.load_folder(CLASSES)
    assert "term is missing from enrolments.csv" in threshold.night(without_terms(CLASSES), code=4).err


def guessed(said):
    return said[said.index("\n[tables.") :]


def test_a_class_list_and_a_student_directory_load_by_the_guess(threshold):
    ids = sorted(SMALL["enrolments"]["learner_id"].unique())
    directory = pd.DataFrame({"Student No": ids, "Surname": "Li", "Forename": "Na", "Sex": "F"})
    directory.loc[1, "Forename"] = "NULL"
    tables = {
        "class_list": CLASSES["courses"].rename(columns={"course": "Class Code"}).assign(Module="BIO"),
        "registrations": CLASSES["enrolments"][["learner_id", "course", "outcome"]],
        "Student Directory": directory,
        "Staff Directory": pd.DataFrame({"ID": [1], "Name": "Mei", "Email": "mei@example.org", "Phone": "1"}),
    }
    mapping = guessed(threshold.load_folder(tables, code=2).err)
    assert tomllib.loads(mapping)["tables"] == {
        "courses": {"file": "class_list.csv", "columns": {"course": "Class Code", "subject": "Module"}},
        "enrolments": {"file": "registrations.csv"},
        "learners": {
            "file": "Student Directory.csv",
            "columns": {"learner_id": "Student No", "name": ["Forename", "Surname"]},
        },
    }
    threshold.configure(mapping)
    said = threshold.load_folder(tables).out
    assert "Protected, for audits only: Sex." in said
    assert "guess" not in said
    assert [threshold.json("audit", who)["name"] for who in ids[:2]] == ["Na Li", "Li"]

    directory.loc[0, "Surname"] = "Okafor"
    threshold.write_folder(tables)
    threshold("train", code=None)
    assert threshold.json("audit", ids[0])["name"] == "Na Okafor"


def test_the_parts_of_a_name_do_not_feed_the_model_and_one_may_be_called_name(threshold):
    table = learners_table().assign(name="Ana", Apellido="Ruiz")
    threshold.configure("[tables.learners.columns]\nname = ['Name', 'Apellido']")
    assert "Apellido" not in threshold.load_table(table).out
    assert threshold.json("audit", table["learner_id"][0])["name"] == "Ana Ruiz"


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("email = ['name', 'email']", "email must be one column's name, in quotes. Only name may be a list"),
        ("name = []", "name must be one column's name"),
        ("name = ['name', 'Surname']", "has no column named Surname"),
    ],
)
def test_a_mistaken_list_of_columns_is_named(offline, written, message):
    offline.configure(f"[tables.learners.columns]\n{written}")
    assert message in offline.load_table(learners_table(), "--dry-run", code=2).err


def test_ids_in_another_letter_case_are_shown_as_a_pair_but_not_in_a_nights_log(threshold):
    activity = SMALL["activity"].copy()
    who = activity["learner_id"][3]
    activity.loc[3:, "learner_id"] = activity["learner_id"].str.lower()
    said = threshold.load_folder(SMALL | {"activity": activity}, code=2).err
    assert f"activity.csv, row 5: learner_id is {who.lower()!r}, but enrolments has {who!r}." in said
    assert "Export both tables with the same spelling." in said

    threshold.load_folder(SMALL)
    logged = threshold.night(SMALL | {"activity": activity}, code=4).err
    assert "activity.csv, row 5: learner_id is spelt otherwise" in logged
    assert who.lower() not in logged.lower()


def test_a_dry_run_lists_the_groups_of_protected_columns_and_a_bursary_is_one(offline):
    table = learners_table().assign(gender=["F", "f", "Female", "M", ""] * 100, Bursary="Y")
    table["postcode"] = [f"AB{number}" for number in range(500)]
    said = offline.load_table(table, "--dry-run").out
    assert "\n  gender: F (200), Female (100), M (100).\n  Bursary: Y (500).\n\n" in said
    assert "Protected, for audits only: Bursary, gender, postcode." in said


def test_no_summary_is_cut_short_and_options_say_what_they_are_for(offline):
    assert not [line for line in offline("--help").out.splitlines()[1:] if line.endswith("...")]
    for command, words in (
        ("load", "--outcome COL The column that has each result"),
        ("load", "What the path holds"),
        ("queries", "$CFG->prefix"),
        ("grant-reading", "it is created"),
    ):
        assert words in " ".join(offline(command, "--help").out.split())
