"""What was stored by the code of an earlier release opens whole."""

import compileall
import csv
import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd
import pytest
from support import RECORD, TODAY, Threshold, export_on, later, learners_table, with_cells, without_rows

RELEASE_0_1_0 = "af32470"
AT_RISK = ("--at-risk", "Fail", "--at-risk", "Withdrawn")
KEPT = ("flags", "decisions", "revocations", "reviews", "scores", "publications", "staff")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """Runs a command with the release's own code."""
    archive = subprocess.run(["git", "archive", RELEASE_0_1_0], cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        pytest.skip(f"this checkout has no commit {RELEASE_0_1_0}")
    code = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(code, filter="data")
    compileall.compile_dir(code / "threshold_core", quiet=1)

    def run(threshold, *arguments, python=False):
        program = [sys.executable, *(["-c"] if python else ["-m", "threshold_core"]), *map(str, arguments)]
        ran = subprocess.run(program, cwd=code, env=os.environ | threshold.env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    return run


def stored_rows(released, threshold):
    script = f'''
import json
from threshold_core.store.database import connect
with connect() as db:
    assert db.value("select version_num from alembic_version") == "0001"
    found = {{}}
    for name in {KEPT}:
        columns = db.value(f"""select string_agg(attname, ', ' order by attnum) from pg_attribute
            where attrelid = '{{name}}'::regclass and attnum > 0""")
        found[name] = dict(columns=columns, rows=sorted(row["t"] for row in db.rows(f"select t::text from {{name}} t")))
print(json.dumps(found))'''
    return json.loads(released(threshold, script, python=True))


def to_flags(released, threshold, *as_of):
    (threshold.files / "record.json").write_text(json.dumps(RECORD))
    released(threshold, "sweep", *as_of)
    released(threshold, "approve", "--record", threshold.files / "record.json", "--by", "Dana")
    released(threshold, "run", *as_of)
    return pd.read_csv(io.StringIO(released(threshold, "export", "flags")))


@pytest.fixture(scope="module")
def old(released, simulated, tmp_path_factory):
    """A home with a private server, a history of every kind, and a backup."""
    home = Threshold(tmp_path_factory.mktemp("old") / "home", None)
    try:
        home.export_now = export_on(simulated, TODAY)
        released(home, "load", home.write_folder(home.export_now), *AT_RISK)
        flags = to_flags(released, home, "--as-of", TODAY).drop_duplicates("learner_id").head(8)
        ids, home.learners = flags["flag_id"].tolist(), flags["learner_id"].tolist()
        for flag_id in ids[:5]:
            released(home, "review", flag_id, "confirm", "--by", "Ravi", "--note", "Café at 3")
        for place, action in (
            (1, "contacted"),
            (2, "do-not-contact"),
            (3, "do-not-contact"),
            (3, "confirm"),
            (5, "snooze"),
            (7, "confirm"),
            (7, "contacted"),
            (7, "dismiss"),
        ):
            released(home, "review", ids[place], action, "--by", "Ravi")
        released(home, "erase", home.learners[6], "--by", "Priya")
        home.export_now = with_cells(
            home.export_now, "enrolments", f"learner_id == '{home.learners[4]}'", do_not_contact="yes"
        )
        home.write_folder(home.export_now)
        released(home, "run", "--as-of", TODAY)
        released(home, "grant-reading", "bi")
        released(home, "backup", home.files / "backup")
        home.rows = stored_rows(released, home)
        home.exports = {what: released(home, "export", what) for what in ("scores", "flags", "contacts")}
        home.audits = {who: json.loads(released(home, "audit", who, "--json"))["flags"] for who in home.learners[:6]}
        released(home, "down")
        yield home
    finally:
        home("down")


@pytest.fixture
def restored(old, threshold):
    old.write_folder(old.export_now)
    threshold("restore", old.files / "backup")
    threshold.files = old.files
    return threshold


@pytest.mark.parametrize("which", ["old", "restored"])
def test_a_home_and_a_backup_open_whole_and_go_on(old, fresh, simulated, request, which, tmp_path):
    home = request.getfixturevalue(which)
    for what, text in old.exports.items():
        before, now = (list(csv.reader(io.StringIO(each))) for each in (text, home("export", what).out))
        assert [row[: len(before[0])] for row in now] == before
    contacts = home.export("history").query("action == 'contacted'")
    assert contacts[["learner_id", "result"]].values.tolist() == [
        [old.learners[1], "reached"],
        [old.learners[7], "undone"],
    ]
    for who, flags in old.audits.items():
        assert home.json("audit", who)["flags"] == [
            flag | {"waiting_since": None, "question": "course"} for flag in flags
        ]
    for name, stored in old.rows.items():
        now = home.sql(f"select row({stored['columns']})::text as t from {name}")
        assert sorted(row["t"] for row in now) == stored["rows"]
    opt_outs = [[entry["made_by"] for entry in home.json("audit", who)["opt_outs"]] for who in old.learners[1:5]]
    assert opt_outs == [[], ["Ravi"], ["Ravi", "Ravi"], [None]]
    assert home.json("status")["decision"]["state"] == "in force"
    home("report", "--output", tmp_path / "report.html")

    tomorrow = export_on(simulated, later(1))
    home.night(tomorrow, later(1))
    new_home = fresh()
    new_home.load_folder(without_rows(tomorrow, "enrolments", f"learner_id == '{old.learners[6]}'"))
    assert home.scores().equals(new_home.scores_on(later(1)))
    assert set(home.export("contacts")["learner_id"]) == {old.learners[0], old.learners[3]}
    if which == "old":
        assert home.sql("set role bi; select * from contact_list, review_queue limit 1") == 1


def test_the_first_night_after_an_upgrade_is_held_to_what_was_stored(restored, old):
    export = old.export_now
    restored.night(with_cells(export, "enrolments", "outcome == 'Fail' and term == 'T1'", outcome="F"), code=4)
    restored.night({name: table for name, table in export.items() if name != "submissions"}, code=4)
    restored.night(export | {"enrolments": export["enrolments"].drop(columns="withdrawn_on")}, code=4)
    restored.night(export | {"enrolments": export["enrolments"].drop(columns="reviewer")}, code=4)
    restored.night(export)


def test_a_pace_counts_the_learners_that_the_release_had_flagged_that_week(restored, old):
    flagged = restored.sql("select count(distinct learner_key) as learners from flags")[0]["learners"]
    restored.decide(TODAY, chosen_threshold=0.1, per_week=flagged)
    night = restored.json("run", "--as-of", later(1))
    assert night["waiting"] > 0
    assert restored.json("status")["flags"]["arrived_this_week"] == flagged


def test_old_terms_keep_their_labels_until_what_is_at_risk_changes(restored, old):
    recent = without_rows(old.export_now, "enrolments", "term == 'T1'")
    restored.load_folder(recent)
    assert restored.json("train", "--as-of", TODAY)["terms"] == ["T1", "T2"]
    assert restored.json("status")["decision"]["state"] == "in force"
    restored("load", restored.files / "folder", "--at-risk", "Fail")
    assert restored.json("train", "--as-of", TODAY)["terms"] == ["T2"]
    restored("load", restored.write_folder(old.export_now), "--at-risk", "Fail")
    assert restored.json("train", "--as-of", TODAY)["terms"] == ["T1", "T2"]


@pytest.mark.drill
@pytest.mark.parametrize("options", [("--row-ids",), ("--once",)])
def test_a_column_that_is_now_protected_stops_feeding(released, new_database, tmp_path, options):
    home, table = Threshold(tmp_path / "home", new_database("template0")), learners_table()
    table.rename(columns={"absences": "counselling_visits"}).to_csv(home.files / "t.csv", index=False)
    released(home, "load", home.files / "t.csv", "--at-risk", "Fail", *options)
    assert to_flags(released, home)["reasons"].str.contains("counselling").any()
    home("run")
    assert not home.export("flags")["reasons"].str.contains("counselling").any()
