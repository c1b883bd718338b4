"""Registers: their features and reasons, their statuses, and what happens when one stops."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from page_support import Client, words
from support import CAMPUS, TODAY, later, with_cells, without_rows

from threshold_core.demo.campus import campus_before
from threshold_core.domain.form import Form
from threshold_core.features.logs.attendance import Attendance, AttendanceLog
from threshold_core.features.logs.roster import Roster

COURSE = ("--question", "course")


def register_of(marks, date, statuses="aep", joined_on=-np.inf):
    """`marks` has a text for each learner, with a letter for each day. A dot is a day with no row."""
    rows = [(key, float(day), mark) for key, text in enumerate(marks) for day, mark in enumerate(text) if mark != "."]
    classes = pd.DataFrame(rows, columns=["enrolment_key", "date", "status"]).astype({"date": float, "status": "str"})
    zeros = np.zeros(len(marks))
    roster = Roster(pd.RangeIndex(len(marks)), zeros.astype(int), zeros + joined_on, zeros, pd.Index([1]), zeros, zeros)
    form = Form(tables={}, at_risk=[], unknown=[], seen=[], absent=["a"], excused=["e"], statuses=list(statuses))
    return Attendance(AttendanceLog(roster, classes, form), date)


@given(st.lists(st.text("ape.", max_size=15), min_size=1, max_size=4), st.integers(0, 16), st.integers(0, 3))
def test_the_counts_are_those_of_reading_the_register(marks, date, joined_on):
    register = register_of(marks, date, joined_on=joined_on)
    for place, text in enumerate(marks):
        rows = text[joined_on:date].replace(".", "")
        counted = rows.replace("e", "")
        expected = [
            counted.count("a"),
            counted[-6:].count("a") / len(counted[-6:] or "?"),
            len(counted) - len(counted.rstrip("a")),
        ]
        found = [register.absences(), register.share_absent(last=6), register.absences_in_a_row()]
        assert [each[place] for each in found] == pytest.approx(expected if counted else [np.nan] * 3, nan_ok=True)
        lately = [counted[-6:].count("a"), len(counted[-6:])] if counted else [np.nan] * 2
        assert [register.absences(last=6)[place], register.classes(last=6)[place]] == pytest.approx(lately, nan_ok=True)
        assert register.excused()[place] == rows.count("e")


def test_a_register_of_absences_alone_takes_the_others_as_present():
    register = register_of(["a.a..a", ".ea...", "......"], 9, statuses="ae")
    assert register.share_absent().tolist() == pytest.approx([3 / 4, 1 / 3, 0])


def test_most_flags_give_attendance_as_a_reason_and_excused_absences_never_do(campus, campus_tables):
    campus.approve_both(chosen_threshold=0.0)
    campus("run", "--as-of", TODAY)
    flags = campus.export("flags").query("term == 'T6'")
    flags["said"] = flags["reasons"].str.extract(r"Absent from (\d+ of (?:the last )?\d+)")
    for _, at_risk in flags[flags["score"] >= 0.4].groupby("question"):
        assert at_risk["said"].notna().mean() > 0.6

    register = campus_before(campus_tables, TODAY)["attendance"].query("term == 'T6'")
    marks = register.groupby(["learner_id", "course"])["status"].agg(list)
    only_excused = 0
    for flag in flags.query("question == 'course'").itertuples():
        own = marks[flag.learner_id, flag.course]
        only_excused += "Excused" in own and "Absent" not in own
        if isinstance(flag.said, str):
            absences, classes = map(int, re.findall(r"\d+", flag.said))
            counted = [mark for mark in own if mark != "Excused"]
            assert absences == counted[-classes:].count("Absent") > 0
            assert ("leaving out excused ones" in flag.reasons) == ("Excused" in own)
    assert only_excused > 5

    campus.hire("dana", "approver", courses=["*"])
    flag = flags.query("question == 'course'").iloc[0]
    [learner] = campus.sql("select learner_key from learners where learner_id = %(it)s", it=flag["learner_id"])
    page, own = (
        words(Client(campus, "dana").get(f"learners/{learner['learner_key']}")),
        marks[flag["learner_id"], flag["course"]],
    )
    assert f"Absent from {own.count('Absent')} of {len(own)} classes:" in page
    assert "Score for not coming back" in page


def test_a_register_that_stops_holds_its_course_and_its_learners_and_a_holiday_does_not(campus, campus_tables):
    campus.approve_both(chosen_threshold=0.3)
    campus("run", "--as-of", TODAY)
    before = campus.export("flags")
    tables = campus_before(campus_tables, later(14))
    stopped = without_rows(tables, "attendance", f"course == 'ART100-1' and date >= '{TODAY}'")
    campus.night(without_rows(stopped, "attendance", f"course == 'BUS110-1' and date >= '{later(7)}'"), later(14))
    [held] = campus.json("status")["held"]
    last_taken = stopped["attendance"].query("course == 'ART100-1'")["date"].max()
    assert f"ART100-1 T6 is held: its register stopped after {str(last_taken)[:10]}." in held["message"]
    assert "not among tonight's flags: 1 course run." in campus("sweep", "--question=course", "--as-of", later(14)).out
    theirs = tables["enrolments"].query("course == 'ART100-1' and term == 'T6'")["learner_id"]
    assert not campus.export("scores", "--question", "return")["learner_id"].isin(theirs).any()
    kept = before[before["learner_id"].isin(theirs) & before["course"].isin(["", "ART100-1"])]
    assert set(kept["question"]) == {"course", "return"}
    assert set(kept["flag_id"]) <= set(campus.export("flags")["flag_id"])
    campus.night(tables, later(14))
    assert campus.json("status")["held"] == []


def test_an_absence_can_be_excused_afterwards_and_recent_days_add_to_the_rest(campus, campus_tables):
    tables = campus_before(campus_tables, TODAY)
    absence = tables["attendance"].query("status == 'Absent' and term == 'T6'").iloc[-1]
    its_row = f"learner_id == '{absence['learner_id']}' and date >= '{absence['date']}'"
    recent = without_rows(
        with_cells(tables, "attendance", its_row, status="Excused"), "attendance", f"date < '{absence['date']}'"
    )

    def statuses():
        records = campus.json("audit", absence["learner_id"])["enrolments"]
        return {(it["course"], row["date"]): row["status"] for it in records for row in it["attendance"]}

    before = statuses()
    campus.night(recent, code=3)
    day = str(absence["date"].date())
    assert statuses() == before | {key: "excused" for key in before if key[1] >= day}


@pytest.mark.drill
def test_statuses_are_listed_and_a_night_stops_on_those_that_nobody_has_classed(campus, campus_tables):
    tables, folder = campus_before(campus_tables, TODAY), campus.files / "folder"
    assert "say with --absent" in campus("load", folder, "--at-risk", "Fail", code=2).err
    listed = campus.json("load", folder, *CAMPUS)["statuses"]
    counts = tables["attendance"]["status"].value_counts()
    assert listed == [
        {"value": value, "count": counts[value], "class": value.lower()} for value in sorted(counts.index)
    ]

    before = campus.history()
    renamed = with_cells(tables, "attendance", "status == 'Absent' and term == 'T6'", status="Unauthorised")
    assert "status of attendance has new values: Unauthorised" in campus.night(renamed, code=4).err
    turned = with_cells(tables, "attendance", "status == 'Absent' and term == 'T5'", status="Present")
    assert "Stored absences are now present" in campus.night(turned, code=4).err
    gone = {name: table for name, table in tables.items() if name != "attendance"}
    assert "The table attendance is missing" in campus.night(gone, code=4).err
    assert campus.history() == before
    assert "left out until" in campus.night(with_cells(tables, "attendance", [0], status="Trip"), code=3).err
