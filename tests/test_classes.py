"""Many small classes: subjects, and partitions that change no result."""

import pandas as pd
import pytest
from support import TODAY, export_on, later, with_cells, without_rows

from threshold_core.store import partitioning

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


@pytest.mark.parametrize("shape", [dict, without_subjects])
def test_no_score_or_reason_depends_on_where_partitions_are_cut(fresh, export, monkeypatch, shape):
    whole, cut = fresh(), fresh()
    whole.load_folder(shape(export))
    monkeypatch.setattr(partitioning, "ENROLMENTS", 50)
    cut.load_folder(shape(export))
    assert [len(home.sql("select from partitions")) for home in (whole, cut)] == [3, 24]
    assert whole.scores_on(TODAY).equals(cut.scores_on(TODAY))
    assert queue(whole).equals(queue(cut))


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
