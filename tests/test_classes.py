"""Many small classes: subjects, and partitions that change no result."""

import pandas as pd
import pytest
from support import TODAY, changed_everywhere, export_on, later, with_cells, without_rows

from threshold_core.features import peers
from threshold_core.store import partitioning
from threshold_core.store.frames import unpack

RUN = ["course", "term"]


def in_classes(tables):
    """Each run of 120 as six classes, which have their own assessments and the course as their subject."""
    members = tables["enrolments"][["learner_id", *RUN]].assign(suffix=lambda rows: (rows.index % 6).map("-{}".format))
    submissions = tables["submissions"].merge(tables["assessments"][["assessment_id", *RUN]])

    def cut(rows):
        rows = rows.merge(members if "learner_id" in rows else members[[*RUN, "suffix"]].drop_duplicates())
        named = {name: rows[name] + rows["suffix"] for name in ("course", "assessment_id") if name in rows}
        return rows.assign(**named).drop(columns="suffix")

    courses = tables["courses"].assign(subject=tables["courses"]["course"])
    return {name: cut(rows) for name, rows in (tables | {"courses": courses, "submissions": submissions}).items()}


@pytest.fixture(scope="module")
def export(simulated):
    return in_classes(export_on(simulated, TODAY))


def without_subjects(tables):
    return tables | {"courses": tables["courses"].drop(columns="subject")}


def queue(threshold):
    return threshold.export("flags")[["learner_id", "course", "score", "reasons"]]


@pytest.mark.drill
@pytest.mark.parametrize("shape", [dict, without_subjects])
def test_no_score_or_reason_depends_on_where_partitions_are_cut(fresh, export, monkeypatch, shape):
    monkeypatch.setattr(peers, "WIDER_GROUP", 100)
    whole, cut = fresh(), fresh()
    whole.load_folder(shape(export))
    monkeypatch.setattr(partitioning, "ENROLMENTS", 50)
    cut.load_folder(shape(export))
    assert [len(home.sql("select from partitions")) for home in (whole, cut)] == [3, 24]
    assert whole.scores_on(TODAY).equals(cut.scores_on(TODAY))
    assert queue(whole).equals(queue(cut))


@pytest.mark.drill
def test_runs_keep_their_history_when_partitions_are_cut_afresh(fresh, export, monkeypatch):
    """Also that of a learner who is off the roster meanwhile, and of runs that the loads do not name."""
    once, piecemeal = fresh(), fresh()
    entry = export["enrolments"].assign(entry=lambda rows: rows.index % 7)
    once.load_folder(export | {"enrolments": entry}, "--feature", "entry")
    only_rosters = {"courses": export["courses"], "enrolments": entry.query("course == 'HIS110-2'")}
    for size, tables in (
        (100, export | {"enrolments": entry}),
        (45, only_rosters | {"enrolments": only_rosters["enrolments"].iloc[:-1]}),
        (5_000, only_rosters),
    ):
        monkeypatch.setattr(partitioning, "ENROLMENTS", size)
        piecemeal.load_folder(tables, "--feature", "entry")
    assert len(piecemeal.sql("select from partitions")) == 3
    assert piecemeal.scores_on(TODAY).equals(once.scores_on(TODAY))


@pytest.mark.drill
def test_a_subject_is_what_learners_are_compared_in_and_errors_are_shown_by(threshold, export):
    threshold.load_folder(with_cells(export, "courses", "course == 'BIO101-3'", subject="bio101"))
    threshold.scores_on(TODAY)
    flags = queue(threshold)
    norms = flags["reasons"].str.extract(r"half the course on (\d+) or more")[0].groupby(flags["course"].str[:6])
    assert norms.nunique().tolist() == [1, 1, 1]
    by_course = threshold.json("errors")["by_setting"][0]
    assert [group["name"] for group in by_course["groups"]] == ["BIO101", "HIS110", "MAT120"]

    assert "subject is missing from courses.csv" in threshold.night(without_subjects(export), code=4).err
    assert "subject is blank" in threshold.night(with_cells(export, "courses", "term == 'T3'", subject=""), code=4).err
    threshold.night(with_cells(export, "courses", "course == 'BIO101-3'", subject="Biology"))


def test_one_class_of_many_is_held_when_its_activity_stops(threshold, simulated):
    tables = in_classes(export_on(simulated, later(12)))
    threshold.load_folder(without_rows(tables, "activity", f"course == 'HIS110-4' and date >= '{TODAY}'"))
    threshold.decide(later(12))
    assert [run["course"] for run in threshold.json("run", "--as-of", later(12))["held"]] == ["HIS110-4"]


def test_many_held_classes_make_a_few_warnings(threshold, export):
    threshold.load_folder(export)
    threshold.decide(later(12))
    assert "and 13 more." in threshold("run", "--as-of", later(12)).out
    status = threshold.json("status")
    assert (len(status["held"]), len(status["warnings"])) == (18, 6)
    assert "18 course runs are held in all" in status["warnings"][-1]


def test_news_of_a_running_course_does_not_retrain_on_a_finished_one_of_its_term(threshold, simulated):
    def with_a_short_course(day):
        tables = with_cells(export_on(simulated, day), "courses", "course == 'HIS110' and term == 'T3'", ends_on=TODAY)
        results = simulated["enrolments"]["outcome"]
        tables = with_cells(tables, "enrolments", "course == 'HIS110'", outcome=results)
        left = pd.to_datetime(tables["enrolments"]["withdrawn_on"])
        return tables | {"enrolments": tables["enrolments"].assign(withdrawn_on=left.where(left < str(TODAY)))}

    threshold.load_folder(with_a_short_course(later(1)))
    assert threshold.json("train", "--as-of", later(1))["terms"] == ["T1", "T2", "T3"]
    threshold.write_folder(with_a_short_course(later(2)))
    assert "Training skipped" in threshold("train", "--as-of", later(2)).err


def of_course(tables, course):
    """One course's own export, which numbers its assessments as every other does."""
    tables = tables | {"submissions": tables["submissions"].merge(tables["assessments"][["assessment_id", *RUN]])}
    own = {name: rows[rows["course"] == course] for name, rows in tables.items()}
    return changed_everywhere(own, "assessment_id", lambda ids: ids.str.removeprefix(f"{course}-"))


@pytest.mark.drill
def test_courses_that_were_loaded_apart_keep_their_own_assessments_under_the_same_ids(threshold, simulated):
    tables = export_on(simulated, later(25))
    biology, history = of_course(tables, "BIO101"), of_course(tables, "HIS110")
    threshold.load_folder(biology)
    threshold.load_folder(without_rows(history, "submissions", "assessment_id in ['T3-2', 'T3-3']"))
    threshold.decide(later(25))
    assert [run["course"] for run in threshold.json("run", "--as-of", later(25))["held"]] == ["HIS110"]

    threshold.load_folder(history)
    before = threshold.scores_on(later(25))
    assert (
        "under other ids"
        in threshold.load_folder(changed_everywhere(biology, "assessment_id", lambda ids: "B" + ids)).out
    )
    assert threshold.scores_on(later(25)).equals(before)


def test_the_kinds_of_activity_are_chosen_from_finished_runs_alone(threshold, simulated):
    tables = with_cells(export_on(simulated, later(1)), "courses", "course == 'HIS110' and term == 'T3'", ends_on=TODAY)
    tables = with_cells(tables, "enrolments", "course == 'HIS110'", outcome=simulated["enrolments"]["outcome"])
    threshold.load_folder(with_cells(tables, "activity", "course == 'BIO101' and term == 'T3'", kind="video"))
    assert threshold.json("train", "--as-of", later(1))["kinds"] == ["forum", "page", "quiz"]


def test_erasing_the_last_of_a_class_leaves_nothing_of_it(threshold, export):
    roster = export["enrolments"].query("course == 'HIS110-2' and term == 'T2'")["learner_id"]
    last, left = roster.iloc[:2]
    threshold.load_folder(export)
    threshold.load_folder(without_rows(export, "enrolments", f"index in {roster.index[1:].tolist()}"))
    theirs = "select enrolment_key from enrolments join learners using (learner_key) where learner_id = %(id)s"
    keys = [row["enrolment_key"] for row in threshold.sql(theirs, id=left)]
    threshold("erase", last, "--by", "Priya")
    assert "HIS110-2 T2" not in threshold.json("status")["awaiting_results"]
    threshold("load", threshold.files / "folder", "--at-risk", "Fail", "--at-risk", "Withdrawn")
    threshold("erase", left, "--by", "Priya")
    for value in threshold.sql("select unnest(array[activity, submissions]) as it from partitions"):
        assert not unpack(value["it"])["enrolment_key"].isin(keys).any()
