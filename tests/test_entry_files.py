"""`review --file`."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import learners_table

from threshold_core.domain.source import Spelling
from threshold_core.sources.formats import entries

NOTE = 'Rang, twice, then wrote:\n"back on Monday", she says, maybe, or not'


@pytest.fixture
def team(college):
    college.one, college.two, college.three = college.export("cases")["learner_id"][:3]
    college.path = college.files / "calls.csv"
    return college


def store(team, rows, *options, code=0):
    pd.DataFrame(rows, columns=["learner_id", "action", "result", "note"]).to_csv(team.path, index=False)
    return team("review", "--file", team.path, "--by", "Ravi", *options, code=code)


def test_rows_are_stored_in_their_order_and_the_same_file_again_adds_nothing(team):
    rows = [
        (team.one, "confirm", "", "First"),
        (team.two, "Confirm", "", ""),
        (team.one, "contacted", "No reply", NOTE),
        (team.one, "contacted", "no-reply", NOTE),
        (team.two, "contacted", "", ""),
        (team.three, "Do not contact", "n/a", "=1+1"),
    ]
    assert "Stored 6 rows" in store(team, rows).out
    assert team.export("contacts")[["learner_id", "note", "attempts"]].values.tolist() == [[team.one, "First", 2]]
    assert team.export("history")[["learner_id", "action", "result", "note"]].values.tolist()[-4:] == [
        [team.one, "contacted", "no-reply", NOTE],
        [team.one, "contacted", "no-reply", NOTE],
        [team.two, "contacted", "reached", ""],
        [team.three, "do-not-contact", "", "'=1+1"],
    ]
    before = team.everything()
    assert "Stored 0 rows. You stored the first 6" in store(team, rows).out
    assert team.everything() == before
    team("review", "--learner", team.three, "may-contact", "--by", "Mei")
    assert "Stored 1 row." in store(team, [*rows, rows[2]]).out
    assert team.export("contacts")["attempts"].tolist() == [3]
    assert team.json("audit", team.three)["do_not_contact"]


def test_a_result_or_a_note_under_another_name_is_refused_and_other_columns_are_named(team):
    for header, code, said in (("Outcome", 2, "Rename it result"), ("Notes", 2, "Rename it note"), ("Room", 0, "Room")):
        cell = "No reply" if header == "Outcome" else "4"
        team.path.write_text(f"learner_id,action,{header}\n{team.one},confirm,\n{team.one},contacted,{cell}\n")
        assert said in team("review", "--file", team.path, "--by", "Ravi", code=code).err


def test_a_refusal_names_the_row_and_its_id_and_stores_nothing(team):
    team("review", "--learner", team.three, "confirm", "--by", "Mei")
    before = team.everything()
    for who, action, result, why in (
        ("0000A", "confirm", "", "No learner has that id"),
        (team.two, "phoned", "", "action is 'phoned'"),
        (team.two, "", "", "action is empty"),
        (team.one, "contacted", "voicemail", "result is 'voicemail'"),
        (team.one, "contacted", "N/A", "result is 'N/A'"),
        (team.two, "dismiss", "reached", "Only contacted takes a result"),
        (team.two, "contacted", "", "Only a confirmation"),
        (team.two, "note", "", "The note is empty"),
        (team.one, "confirm", "", "no open case"),
        (team.three, "dismiss", "", "already marked confirmed by Mei"),
    ):
        said = store(team, [(team.one, "confirm", "", ""), (who, action, result, "")], code=2).err
        assert (f"calls.csv, row 3 ({who}): " in said, why in said, "Nothing was stored" in said) == (True,) * 3, said
    assert "no rows" in store(team, [], code=2).err
    assert "The limit is 20,000" in store(team, [(team.one, "note", "", "x")] * 20_001, code=2).err
    assert "file's columns" in store(team, [(team.one, "confirm", "", "")], "--note", "x", code=2).err
    assert team.everything() == before
    store(team, [(team.three, "dismiss", "", "")], "--correct")
    assert team.export("contacts").empty


def test_the_exported_list_comes_back_from_a_spreadsheet_with_its_results(threshold):
    table = learners_table()
    threshold.load_table(table.assign(learner_id="+" + table["learner_id"]))
    for who in ("+L0498", "+L0499"):
        threshold("refer", who, "--by", "Tara", "--note", "Asked for help")
        threshold("review", "--learner", who, "confirm", "--by", "Ravi", "--note", "- in confidence")
    worked = threshold.export("contacts").assign(Action="contacted", Result=["reached", "wrong details"])
    worked.to_excel(threshold.files / "calls.xlsx", index=False)
    threshold("review", "--file", threshold.files / "calls.xlsx", "--by", "Mei")
    assert threshold.export("contacts")[["learner_id", "attempts"]].values.tolist() == [["'+L0499", 1]]
    assert threshold.export("history").query("action == 'contacted'")["note"].tolist() == ["", ""]


@settings(max_examples=30)
@given(st.sampled_from(",;\t|"), st.sampled_from([str.upper, str.title, str]), st.booleans(), st.permutations(range(5)))
def test_a_file_as_people_save_it_reads_as_a_clean_one(tmp_path, separator, case, has_title, order):
    rows = [["007", "snooze", "", "", "2031-12-25"], ["8", "contacted", "wrong-details", NOTE, ""]]
    table = pd.DataFrame(rows, columns=["learner_id", "action", "result", "note", "until"])
    table.to_csv(tmp_path / "clean.csv", index=False)
    saved = table.assign(action=table["action"].map(case), result=table["result"].str.replace("-", " ").map(case))
    saved = saved.assign(until=["25/12/2031", ""]).iloc[:, list(order)].rename(columns=lambda it: case(it))
    text = "Calls this week\n\n" * has_title + saved.to_csv(index=False, sep=separator) + "\n\n"
    (tmp_path / "saved.csv").write_text(text, encoding="utf-8-sig")
    clean, read = (
        entries.read_entries(tmp_path / name, Spelling(), by="Ravi", corrects=False)
        for name in ("clean.csv", "saved.csv")
    )
    assert [(row.learner_id, row.request) for row in read] == [(row.learner_id, row.request) for row in clean]
    assert (clean[0].learner_id, str(clean[0].request.until), clean[1].request.note) == ("007", "2031-12-25", NOTE)
