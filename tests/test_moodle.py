"""Moodle's log reports as activity."""

import re
import shutil

import pandas as pd
import pytest

from threshold_core.domain.dates import day_date
from threshold_core.domain.errors import BadInput
from threshold_core.domain.source import Source
from threshold_core.sources.reading import read

HEADER = [
    *("Time", "User full name", "Affected user", "Event context", "Component"),
    *("Event name", "Description", "Origin", "IP address"),
]
COURSES = """course,term,starts_on,ends_on
BIO,Spring,2025-02-01,2025-05-31
BIO,Autumn,2025-09-01,2025-12-20
BIO 2,Spring,2025-02-01,2025-05-31
"""
ENROLMENTS = """learner_id,course,term,outcome
7,BIO,Spring,1
7,BIO,Autumn,0
8,BIO,Spring,0
8,BIO 2,Spring,0
"""


def event(time, user, *, does="viewed the course with id '3'", name="-", origin="web"):
    return [time, name, "-", "Course: Life", "System", "Viewed", f"The user with id '{user}' {does}.", origin, "-"]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "courses.csv").write_text(COURSES)
    (tmp_path / "enrolments.csv").write_text(ENROLMENTS)
    return tmp_path


def activity(folder, reports, header=HEADER):
    for name, rows in reports.items():
        pd.DataFrame(rows, columns=header).to_csv(folder / name, index=False)
    data = read(Source(path=str(folder), format="moodle"))
    counts = {
        (
            data.enrolments["learner_id"][key],
            *data.runs.iloc[data.enrolments["run"][key], :2],
            str(day_date(day)),
        ): count
        for events in data.events.values()
        for key, day, _, count in events.activity.to_numpy()
    }
    return counts, data.notes


def test_only_what_learners_did_themselves_counts_in_the_run_of_its_date(folder):
    rows = [
        event("3/04/25, 09:00", 7),
        event("3/04/25, 09:00", 7),
        event("1/10/25, 23:59:59", 7),
        event("3/04/25, 10:00", 2, does="graded the submission '5' for the user with id '8'"),
        event("3/04/25, 10:00", 8, name="Simulated Tutor as Simulated Learner"),
        event("3/04/25, 10:00", 8, origin="restore"),
        [*event("3/04/25, 10:00", 8)[:6], "The grade with id '7' for the user with id '8' was changed.", "web", "-"],
    ]
    counts, notes = activity(folder, {"logs_BIO_20251002-0900.csv": rows})
    assert counts == {("7", "BIO", "Spring", "2025-04-03"): 2, ("7", "BIO", "Autumn", "2025-10-01"): 1}
    assert notes == [
        "logs_BIO_20251002-0900.csv (course BIO): 7 rows, of which 6 events of 3 users and 1 with no user id. Kept 3 "
        "by 1 learner. Left out 1 by staff and others not enrolled in the course, and 2 by the system or by staff "
        "logged in as somebody else."
    ]


def test_overlapping_reports_count_once(folder):
    first, second = event("3/04/25, 09:00", 8), event("3/04/25, 15:00", 8)
    counts, _ = activity(folder, {"BIO 2 noon.csv": [first], "BIO 2 night.csv": [first, second]})
    assert counts == {("8", "BIO 2", "Spring", "2025-04-03"): 2}


def test_a_site_report_with_translated_headers_is_read_by_position(folder):
    rows = [[course, *event("3/04/25, 09:00", 8)] for course in ("bio", "BIO 2", "-")]
    header = ["Curso", "Hora", "Nombre", "Afectado", "Contexto", "Componente", "Evento", "Descripción", "Origen", "IP"]
    counts, _ = activity(folder, {"sitio.csv": rows}, header)
    assert counts == {("8", "BIO", "Spring", "2025-04-03"): 1, ("8", "BIO 2", "Spring", "2025-04-03"): 1}


@pytest.mark.parametrize(
    ("reports", "message"),
    [
        ({"log.csv": [event("3/04/25, 09:00", 8)]}, "enrolled in several. Put the course"),
        ({"BIO.csv": [event("3/04/25, 09:00", 99)]}, "learner_id must be Moodle's user id"),
        ({"BIO.csv": [event("yesterday", 7)]}, "BIO.csv, row 2: Time is 'yesterday'"),
        ({}, "no log reports"),
    ],
)
def test_reports_that_cannot_be_placed_are_refused(folder, reports, message):
    with pytest.raises(BadInput, match=message):
        activity(folder, reports)


def test_the_real_reports_are_accounted_for_row_by_row(threshold, real_data):
    folder = shutil.copytree(real_data / "moodle", threshold.files / "moodle")
    folder.chmod(0o700)
    runs = {"177,S17": ("2017-02-26,2017-06-30", [5104, 3247]), "111,F19": ("2019-09-28,2020-02-15", [817, 818, 3977])}
    (folder / "courses.csv").write_text(
        "course,term,starts_on,ends_on\n" + "".join(f"{run},{days}\n" for run, (days, _) in runs.items())
    )
    (folder / "enrolments.csv").write_text(
        "learner_id,course,term,outcome\n" + "".join(f"{n},{run},0\n" for run, (_, ids) in runs.items() for n in ids)
    )
    assert "--encoding windows-1252" in threshold("load", folder, "--format", "moodle", code=2).err
    said = threshold.json("load", folder, "--format", "moodle", "--encoding", "windows-1252")
    figures = [
        [int(n.replace(",", "")) for n in re.findall(r"\d[\d,]*", note.split(": ")[1])] for note in said["notes"]
    ]
    assert figures == [[696, 548, 7, 148, 195, 2, 353, 0], [7_033, 7_019, 35, 14, 678, 3, 6_221, 120]]
    assert {term["term"]: term["activity"] for term in said["terms"]} == {"S17": 195, "F19": 678}
