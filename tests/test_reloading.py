"""A person loads again, with other options."""

import pytest
from support import TODAY, export_on, without_rows

from threshold_core.demo.simulate import simulate


@pytest.fixture(scope="module")
def export(simulated):
    return export_on(simulated, TODAY)


def test_an_at_risk_value_that_no_row_has_is_refused_and_a_similar_good_one_is_not(threshold, export):
    said = threshold.load_folder(export, "--at-risk", "Dropped out", code=2).err
    assert "--at-risk dropped out: no row" in said
    assert all(f"{value} (" in said for value in ("Fail", "Pass", "Withdrawn"))
    threshold.load_folder(export, "--unknown", "Passive")
    running_term = without_rows(export, "enrolments", "term != 'T3'")
    threshold.load_folder(running_term, "--dry-run")
    threshold.load_folder(running_term)  # Fail is among the stored rows
    threshold.load_folder(running_term, "--replace", code=2)


def test_a_format_declares_values_that_no_row_has_yet(threshold, export):
    nobody_left = without_rows(export, "enrolments", "outcome == 'Withdrawn'")
    threshold.load_folder(nobody_left, code=2)
    threshold.configure("[tables.enrolments]\noutcomes = ['Withdrawn']")
    threshold.load_folder(nobody_left)


def test_changing_what_is_at_risk_relabels_stored_terms(college, fresh, export):
    new_home = fresh()
    new_home("load", new_home.write_folder(export), "--at-risk", "Withdrawn")
    college("load", college.write_folder(without_rows(export, "enrolments", "term != 'T3'")), "--at-risk", "Withdrawn")
    assert college.scores_on(TODAY).equals(new_home.scores_on(TODAY))


def test_replace_says_what_it_drops(college, export):
    said = college.load_folder(without_rows(export, "enrolments", "term == 'T1'"), "--replace").out
    assert "dropped the stored history of 9 course runs, with activity from 2024-04-22 to 2025-03-09" in said
    assert "lacks 3 course runs of them, in T1" in said


def test_overlapping_parts_are_put_right_without_replacing_the_history(fresh):
    tables = simulate(TODAY, learners=12, terms=2)
    clean, mended = fresh(), fresh()
    clean.load_folder(tables)
    folder = mended.write_folder({name: table for name, table in tables.items() if name != "activity"})
    (folder / "activity").mkdir()
    tables["activity"].to_csv(folder / "activity" / "all.csv", index=False)
    tables["activity"].query("kind == 'page'").iloc[1::7].to_csv(folder / "activity" / "some.csv", index=False)
    said = mended("load", folder, "--at-risk", "Fail", "--at-risk", "Withdrawn").out
    assert ("--parts overlap" in said, "--replace" in said) == (True, False)
    mended("load", folder, "--at-risk", "Fail", "--at-risk", "Withdrawn", "--parts", "overlap")
    activity = "select activity from partitions order by part"
    assert mended.sql(activity) == clean.sql(activity)
