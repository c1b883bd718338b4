"""A night reads only what a person has loaded before. An export that departs from it stores nothing."""

import shlex
from unittest import mock

import pandas as pd
import pytest
from support import TODAY, changed_everywhere, export_on, later, learners_table, with_cells, without_rows

from threshold_core.sources import reading

NOW = pd.Timestamp(TODAY)


@pytest.fixture
def export(simulated):
    return export_on(simulated, TODAY)


def relabelled(tables, where, values):
    enrolments = tables["enrolments"]
    return with_cells(tables, "enrolments", where, outcome=enrolments["outcome"].replace(values))


def without_column(name, column):
    return lambda tables: tables | {name: tables[name].drop(columns=column)}


def with_column(name, **cells):
    return lambda tables: tables | {name: tables[name].assign(**cells)}


def finished_runs_cut_short(tables):
    enrolments = tables["enrolments"]
    return tables | {"enrolments": enrolments[(enrolments["term"] == "T3") | (enrolments.index % 120 < 16)]}


DEPARTURES = {
    "one term in other words": (
        lambda tables: relabelled(tables, "term == 'T1'", {"Fail": "F", "Withdrawn": "WF"}),
        ["new values", "F (", "WF ("],
    ),
    "half of withdrawals are medical": (
        lambda tables: relabelled(tables, "index % 2 == 0", {"Withdrawn": "Withdrawn - medical"}),
        ["Withdrawn - medical ("],
    ),
    "blanks are a word": (
        lambda tables: with_cells(tables, "enrolments", "outcome.isna()", outcome="Enrolled"),
        ["Enrolled ("],
    ),
    "ids lose their zeros": (
        lambda tables: changed_everywhere(tables, "learner_id", lambda ids: ids.str.lstrip("0")),
        ["learner_id has changed"],
    ),
    "ids change case": (
        lambda tables: changed_everywhere(tables, "learner_id", lambda ids: ids.str.lower()),
        ["learner_id has changed"],
    ),
    "one id loses its zeros": (
        lambda tables: changed_everywhere(
            tables, "learner_id", lambda ids: ids.mask(ids == ids.max(), ids.str.lstrip("0"))
        ),
        ["learner_id has changed", "1 learner."],
    ),
    "the running term has other ids": (
        lambda tables: with_cells(
            tables, "enrolments", "term == 'T3'", learner_id="N" + tables["enrolments"]["learner_id"]
        ),
        ["Other ids have replaced"],
    ),
    "course codes change case": (
        lambda tables: changed_everywhere(tables, "course", lambda codes: codes.str.lower()),
        ["other names", "bio101 T1"],
    ),
    "terms are renamed": (
        lambda tables: changed_everywhere(tables, "term", lambda terms: "Term " + terms.str[1:]),
        ["other names", "BIO101 Term 1"],
    ),
    "only the running term's ids lose their zeros": (
        lambda tables: (
            with_cells(
                tables, "enrolments", "term == 'T3'", learner_id=tables["enrolments"]["learner_id"].str.lstrip("0")
            )
            | {name: tables[name].head(0) for name in ("activity", "submissions")}
        ),
        ["learner_id has changed"],
    ),
    "ids change case in submissions alone": (
        lambda tables: with_cells(
            tables,
            "submissions",
            "index % 5 < 2",
            learner_id=tables["submissions"]["learner_id"].str.lower().to_numpy(),
        ),
        ["ids in submissions.csv"],
    ),
    "a course arrives again in another case": (
        lambda tables: (
            tables
            | {
                name: pd.concat([tables[name], tables[name].query("course == 'BIO101'").assign(course="bio101")])
                for name in ("courses", "enrolments")
            }
        ),
        ["other names", "bio101 T1"],
    ),
    "some learners lose their submissions": (
        lambda tables: without_rows(tables, "submissions", "learner_id.str[-2] < '4'"),
        ["lost all their submissions"],
    ),
    "gender is GNDR": (
        lambda tables: tables | {"enrolments": tables["enrolments"].rename(columns={"gender": "GNDR"})},
        ["gender is missing"],
    ),
    "finished runs are cut short": (finished_runs_cut_short, ["gone from finished course runs"]),
    "withdrawn_on is gone": (without_column("enrolments", "withdrawn_on"), ["withdrawn_on is missing"]),
    "score is gone": (without_column("submissions", "score"), ["score is missing"]),
    "kind is gone": (without_column("activity", "kind"), ["kind is missing"]),
    "reviewer is gone": (without_column("enrolments", "reviewer"), ["reviewer is missing"]),
    "a required column is gone": (without_column("enrolments", "course"), ["no column named course"]),
    "submissions are gone": (
        lambda tables: {name: table for name, table in tables.items() if name != "submissions"},
        ["submissions is missing"],
    ),
    "withdrawn_on is empty": (with_column("enrolments", withdrawn_on=None), ["withdrawn_on is blank"]),
    "score is empty": (with_column("submissions", score=None), ["score is blank"]),
    "kind is empty": (with_column("activity", kind=None), ["kind of activity is blank"]),
    "reviewer is empty": (with_column("enrolments", reviewer=None), ["reviewer is blank"]),
    "everybody has one reviewer": (with_column("enrolments", reviewer="Default"), ["reviewer has other values"]),
    "outcome is empty": (with_column("enrolments", outcome=None), ["outcome is blank"]),
    "a term's fails are passes": (
        lambda tables: relabelled(tables, "term == 'T2'", {"Fail": "Pass"}),
        ["outcome ", "at risk"],
    ),
    "activity is exported twice": (
        lambda tables: tables | {"activity": pd.concat([tables["activity"]] * 2)},
        ["higher counts"],
    ),
    "assessments have other ids": (
        lambda tables: changed_everywhere(tables, "assessment_id", lambda ids: "new-" + ids),
        ["other ids"],
    ),
}


@pytest.fixture(scope="module")
def unmoved(healthy):
    """One home for all the exports that must leave it as it is."""
    return healthy()


@pytest.mark.parametrize("case", DEPARTURES)
def test_an_export_that_departs_stops_the_night_names_the_difference_and_stores_nothing(unmoved, export, case):
    change, words = DEPARTURES[case]
    before = unmoved.history()
    said = unmoved.night(change(export), later(1), code=4).err
    assert [word for word in words if word not in said] == []
    assert "--replace" not in said
    assert unmoved.history() == before
    assert words[0] in unmoved("status").out


def test_mending_the_export_or_loading_it_again_goes_on(college, export):
    before = college.scores()
    shorter = without_column("enrolments", "gender")(export)
    said = college.night(shorter, code=4).err
    college.night(export)
    assert "The night failed" not in college("status").out
    college.night(shorter, code=4)
    college(*shlex.split(said.partition("load it again: threshold ")[2]))
    college.night(shorter)
    assert college.scores().equals(before)


@pytest.mark.drill
@pytest.mark.parametrize(
    "case", ["course codes change case", "terms are renamed", "kind is gone", "assessments have other ids"]
)
def test_loading_a_changed_export_counts_nothing_twice_and_later_nights_accept_it(college, fresh, export, case):
    changed = DEPARTURES[case][0](export)
    flag = college.export("flags").iloc[0]
    college("review", flag["flag_id"], "dismiss", "--by", "Ravi")
    assert "differs from what was stored" in college.load_folder(changed).out
    college.night(changed)
    new_home = fresh()
    new_home.load_folder(changed)
    events = "select activity, assessments, submissions from partitions order by part"
    assert college.sql(events) == new_home.sql(events)
    assert college.scores().index.equals(new_home.scores_on(TODAY).index)
    assert (
        not college.export("flags").query("learner_id == @flag.learner_id and course.str.upper() == @flag.course").size
    )


def test_nights_accept_an_export_that_a_person_loaded_with_less_activity(college, export):
    thinner = without_rows(export, "activity", "kind == 'forum'")
    college.night(thinner, code=4)
    college.load_folder(thinner)
    college.night(thinner, later(1))


def test_one_new_outcome_is_unknown_and_reported_and_stops_nothing(college, export):
    trained_on = college.json("train", "--as-of", TODAY)["enrolments"]
    odd = with_cells(export, "enrolments", [0, 1, 2, 3, 1000], outcome="Incomplete")
    assert "Incomplete (5)" in college.night(odd).err
    assert "Incomplete (5)" in college("status").out
    assert college.json("train", "--as-of", TODAY)["enrolments"] < trained_on
    assert (
        "name@example.org" not in college.night(with_cells(export, "enrolments", [0], outcome="name@example.org")).err
    )


def test_a_new_column_or_table_is_left_out_and_reported(flagged, threshold):
    table, before = learners_table(), flagged.scores()
    table.assign(referral=table["absences"] > 5, user_id=table.index).to_csv(
        flagged.files / "learners.csv", index=False
    )
    assert "left out until it is loaded by `threshold load`: referral, user_id" in flagged("run").err
    assert flagged.scores().equals(before)
    assert "referral" in flagged("status").out


def test_a_new_table_is_left_out_and_reported(threshold, export):
    threshold.load_folder({name: table for name, table in export.items() if name != "submissions"})
    before = threshold.scores_on(TODAY)
    assert "submissions.csv is new" in threshold.night(export).err
    assert threshold.scores().equals(before)


def test_a_column_keeps_the_use_that_it_was_loaded_with(threshold):
    table = learners_table()
    threshold.load_table(table.assign(remarks=None))
    before = threshold.scores_on()
    table.assign(remarks=table["absences"]).to_csv(threshold.files / "learners.csv", index=False)
    threshold("run")
    assert threshold.scores().equals(before)


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(learner_id=table["learner_id"].str.lower()),
        lambda table: table.assign(outcome=table["outcome"].replace("Fail", "")),
        lambda table: table.assign(outcome=table["outcome"].replace("", "Enrolled")),
        lambda table: table.tail(180),
        lambda table: table.assign(outcome=table["outcome"].replace("", "Pass")),
        lambda table: table.assign(
            learner_id=table["learner_id"].mask(table["outcome"] == "", "N" + table["learner_id"])
        ),
    ],
    ids=[
        "ids change case",
        "fails are blank",
        "blanks are a word",
        "the past is cut short",
        "blanks are passes",
        "current learners have new ids",
    ],
)
def test_one_table_is_held_to_its_form_too(flagged, change):
    before = flagged.history()
    change(learners_table()).to_csv(flagged.files / "learners.csv", index=False)
    flagged("run", code=4)
    assert flagged.history() == before


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("enrolments", "withdrawn_on"),
        ("enrolments", "enrolled_on"),
        ("submissions", "graded_on"),
        ("assessments", "due_on"),
    ],
)
@pytest.mark.parametrize("never", ["1900-01-01", "1970-01-01"])
def test_a_date_that_cannot_be_true_is_refused_by_row(unmoved, export, name, column, never):
    before = unmoved.history()
    said = unmoved.night(with_cells(export, name, [5], **{column: never}), code=2).err
    assert f"{name}.csv, row 7: {column} is '{never}" in said
    assert unmoved.history() == before


def test_a_running_term_with_nobody_to_score_is_not_a_good_night(college, fresh, export):
    emptied = with_cells(
        export, "enrolments", "term == 'T3' and withdrawn_on.isna()", withdrawn_on=NOW - pd.Timedelta(days=20)
    )
    queue, good = college.export("flags"), college.json("status")["last_good_night_at"]
    assert "have left or have a result" in college.night(emptied, later(1)).err
    assert college.export("flags").equals(queue)
    assert college.json("status")["last_good_night_at"] == good

    assert "is held" not in college.night(export, later(1)).err

    first_night = fresh()
    first_night.load_folder(emptied)
    first_night.scores_on(TODAY)
    assert "nobody in them is left to score" in first_night("status", "--check", code=1).out


def test_a_run_whose_fails_are_still_blank_gives_no_labels_yet(threshold, export):
    early = with_cells(export, "enrolments", "term == 'T2' and outcome == 'Fail'", outcome=None)
    threshold.load_folder(early)
    assert threshold.json("train", "--as-of", TODAY)["terms"] == ["T1"]
    assert {"BIO101 T2", "HIS110 T2", "MAT120 T2"} <= set(threshold.json("status")["awaiting_results"])
    threshold.write_folder(export)
    assert threshold.json("train", "--as-of", TODAY)["terms"] == ["T1", "T2"]


def test_small_losses_from_a_finished_run_add_up(college, export):
    college.night(without_rows(export, "enrolments", "index < 20"))
    assert "40 of 120 in BIO101 T1" in college.night(without_rows(export, "enrolments", "index < 40"), code=4).err


def test_an_activity_row_dated_1900_is_left_out_and_counted(college, export):
    before = college.export("flags")
    row = export["activity"].query("term == 'T3'").head(1).assign(date=pd.Timestamp("1900-01-01"))
    assert (
        "left out 1 row dated over a year"
        in college.night(export | {"activity": pd.concat([export["activity"], row])}).err
    )
    assert college.export("flags").equals(before)


def test_a_night_reads_dates_in_the_order_that_the_load_found(threshold, export):
    def day_first(activity):
        return export | {"activity": activity.assign(date=activity["date"].dt.strftime("%d/%m/%Y"))}

    threshold.load_folder(day_first(export["activity"]))
    before = threshold.scores_on(TODAY)
    threshold.night(day_first(export["activity"].query("date >= '2025-03-04'")))
    assert threshold.scores().equals(before)


ORDINARY = {
    "a corrected grade": lambda tables: with_cells(tables, "enrolments", [0, 1, 2], outcome="Fail"),
    "a class's fails pass their resit": lambda tables: relabelled(tables, "index < 120", {"Fail": "Pass"}),
    "an assessment marked again": lambda tables: with_cells(
        tables,
        "submissions",
        "assessment_id == 'BIO101-T3-1'",
        score=tables["submissions"]["score"].reset_index(drop=True) + 5,
    ),
    "deadlines to come are moved": lambda tables: with_cells(
        tables, "assessments", "due_on > '2025-03-10'", due_on=tables["assessments"]["due_on"] + pd.Timedelta(days=7)
    ),
    "the term is extended": lambda tables: with_cells(tables, "courses", "term == 'T3'", ends_on=later(90)),
    "a class has a new reviewer": lambda tables: with_cells(tables, "enrolments", "course == 'BIO101'", reviewer="New"),
    "the oldest term is no longer exported": lambda tables: without_rows(tables, "enrolments", "term == 'T1'"),
    "only the last two days of activity": lambda tables: without_rows(tables, "activity", "date < '2025-03-08'"),
}


@pytest.mark.parametrize("case", ORDINARY)
def test_an_ordinary_change_stops_nothing(college, export, case):
    assert "is held" not in college.night(ORDINARY[case](export)).err
    assert len(college.scores()) > 350


@pytest.mark.drill
@pytest.mark.parametrize("command", [("erase", "000500A", "--by", "Priya"), ("accept-rosters",)])
def test_a_refresh_survives_what_somebody_does_while_it_reads(healthy, simulated, command):
    interrupted, in_turn = healthy(), healthy()
    tomorrow = export_on(simulated, later(1))
    read_folder = reading.READERS["folder"]

    def read_slowly(origin):
        interrupted(*command)
        return read_folder(origin)

    with mock.patch.dict(reading.READERS, folder=read_slowly):
        interrupted.night(tomorrow, later(1))
    in_turn(*command)
    in_turn.night(tomorrow, later(1))
    assert interrupted.scores().equals(in_turn.scores())
