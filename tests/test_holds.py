"""Bad nights: stopped feeds, short exports, drift and failures."""

import numpy as np
import pandas as pd
import pytest
from support import TODAY, changed_everywhere, export_on, later, learners_table, without_rows

from threshold_core.checks.feeds import days_stopped
from threshold_core.demo.simulate import simulate


def stopped(simulated, since, courses):
    activity = simulated["activity"]
    return simulated | {
        "activity": activity[~(activity["course"].isin(courses) & (activity["date"] >= pd.Timestamp(since)))]
    }


@pytest.mark.parametrize(
    ("daily", "days"),
    [
        ([200] * 30 + [0] * 10, 10),
        ([200] * 30 + [2] * 60, 60),  # a trickle never becomes the norm
        ([200] * 30 + [25] * 14, 0),  # a holiday
        ([200] * 30 + [0] * 2, 0),  # an export that lags
        ([4] * 30 + [0] * 5, 0),  # a small class
        ([4] * 30 + [0] * 12, 12),
        ([30, 0, 0, 0, 0, 0, 0] * 6, 0),  # a weekly class
        ([30, 0, 0, 0, 0, 0, 0] * 6 + [0], 7),
        ([200] * 20 + [0] * 21 + [200] * 10 + [0] * 4, 4),  # one long break sets no habit
        ([0] * 10, 0),
    ],
)
def test_a_stopped_feed_is_told_from_a_quiet_spell(daily, days):
    assert days_stopped(np.array([daily, [50] * len(daily)])).tolist() == [days, 0]


def test_a_course_whose_feed_stopped_is_held_and_named_and_the_rest_are_scored(threshold, simulated):
    threshold.load_folder(stopped(simulated, TODAY, ["HIS110"]))
    threshold.scores_on(TODAY)
    held_flags = "select * from flag_details where course = 'HIS110' order by 1"
    before = threshold.sql(held_flags)
    ran = threshold("run", "--as-of", later(10))
    assert "HIS110 T3 is held: its activity stopped 10 days ago" in ran.err
    assert "Held: HIS110 T3" in ran.out
    assert "HIS110 T3 is held" in threshold("status").out
    assert threshold.sql(held_flags) == before != []
    assert set(threshold.export("scores")["course"]) == {"BIO101", "MAT120"}
    threshold.load_folder(simulated)
    assert threshold.json("run", "--as-of", later(10))["held"] == []


def test_when_every_feed_stops_no_flag_changes_and_the_night_is_not_a_good_one(threshold, simulated):
    threshold.load_folder(stopped(simulated, TODAY, ["BIO101", "HIS110", "MAT120"]))
    threshold.scores_on(TODAY)
    before, good = threshold.export("flags"), threshold.json("status")["last_good_night_at"]
    assert len(threshold.json("run", "--as-of", later(5))["held"]) == 3
    assert threshold.export("flags").equals(before)
    assert threshold.json("status")["last_good_night_at"] == good


def test_a_truncated_roster_is_held_until_it_is_accepted(threshold, simulated):
    threshold.load_folder(simulated)
    threshold.scores_on(TODAY)
    threshold.load_folder(simulated | {"enrolments": simulated["enrolments"].iloc[:-70]})
    gone = "select from flags where closed_because like '%%roster'"
    for day in (1, 2):
        assert "MAT120 T3 is held" in threshold("run", "--as-of", later(day)).err
    assert not threshold.sql(gone)
    threshold("accept-rosters")
    assert threshold.json("run", "--as-of", later(2))["held"] == []
    assert threshold.sql(gone)


@pytest.mark.drill
def test_a_roster_that_loses_a_little_each_night_is_held(college, simulated):
    def night(day, left):
        export = without_rows(export_on(simulated, later(day)), "enrolments", f"index >= {960 + left}")
        return college.night(export, later(day)).err

    assert "is held" not in night(1, 99)
    assert "MAT120 T3 is held" in night(2, 81)
    for day in range(3, 11):
        assert "MAT120 T3 is held" in night(day, 81)
    assert "is held" not in night(11, 120)


def test_small_classes_that_are_all_cut_short_are_held(threshold):
    export = export_on(simulate(TODAY, learners=120, terms=3), TODAY)
    enrolments = export["enrolments"].assign(section=lambda rows: rows.index % 120 // 8)
    sections = {
        "courses": export["courses"].merge(enrolments[["course", "term", "section"]].drop_duplicates()),
        "enrolments": enrolments.assign(entry_test=np.random.default_rng(0).normal(enrolments["outcome"] == "Pass", 1)),
    }
    sections["enrolments"].loc[enrolments["term"] == "T3", "entry_test"] += 0.6
    for name, table in sections.items():
        sections[name] = table.assign(course=table["course"] + table["section"].astype(str)).drop(columns="section")
    threshold.load_folder(sections, "--feature", "entry_test")
    threshold.scores_on(TODAY)
    queue = threshold.export("flags")
    threshold.night(without_rows(sections, "enrolments", "term == 'T3' and index % 2 == 0"), later(1))
    assert threshold.export("flags").equals(queue)


@pytest.mark.drill
def test_a_load_that_replaces_a_running_roster_says_so_and_needs_accepting(college, simulated):
    opted_out, erased = college.export("flags")["learner_id"].drop_duplicates()[:2]
    college("review", "--learner", opted_out, "do-not-contact", "--by", "Ravi")
    college("erase", erased, "--by", "Priya")
    college("run", "--as-of", TODAY)
    queue = college.export("flags")
    respelt = changed_everywhere(export_on(simulated, TODAY), "learner_id", lambda ids: ids.str.lstrip("0").str.lower())
    assert "threshold accept-rosters" in college.load_folder(respelt).out
    assert len(college.json("run", "--as-of", TODAY)["held"]) == 3
    assert college.export("flags")["flag_id"].equals(queue["flag_id"])

    college("accept-rosters")
    college("run", "--as-of", TODAY)
    opted_out, erased = (learner_id.lstrip("0").lower() for learner_id in (opted_out, erased))
    assert erased not in set(college.export("scores")["learner_id"])
    college(
        "review", college.export("flags").query("learner_id == @opted_out")["flag_id"].iloc[0], "confirm", "--by", "Mei"
    )
    assert college.export("contacts").empty
    college("erase", opted_out, "--by", "Priya")
    assert not college.sql("select from learners where ltrim(lower(learner_id), '0') = %(it)s", it=opted_out)


def test_one_table_whose_ids_are_all_replaced_is_held(flagged):
    table, before = learners_table(), flagged.export("flags")
    assert "accept-rosters" in flagged.load_table(table.assign(learner_id="N" + table["learner_id"])).out
    flagged("run")
    assert flagged.export("flags").equals(before)


@pytest.mark.parametrize("courses", [["HIS110"], ["BIO101", "HIS110", "MAT120"]])
@pytest.mark.parametrize("day", [0, 25])
def test_courses_whose_submissions_stopped_a_month_ago_are_held(threshold, simulated, courses, day):
    export = export_on(simulated, later(day))
    theirs = "|".join(f"{course}-T3" for course in courses)
    since = f"assessment_id.str.match('{theirs}') and submitted_on >= '{later(day - 30)}'"
    threshold.load_folder(without_rows(export, "submissions", since))
    threshold.decide(later(day))
    held = threshold.json("run", "--as-of", later(day))["held"]
    assert [run["course"] for run in held] == courses
    assert "submissions have stopped" in held[0]["message"]
    assert "is held" not in threshold.night(export, later(day)).err


def test_an_exam_on_paper_holds_nothing(threshold, simulated):
    export = export_on(simulated, later(40))
    threshold.load_folder(without_rows(export, "submissions", "assessment_id.str.endswith('-3')"))
    threshold.decide(later(40))
    assert threshold.json("run", "--as-of", later(40))["held"] == []


def test_a_truncated_table_is_held_but_a_new_intake_is_not(flagged):
    table, before = learners_table(), flagged.export("flags")
    flagged.load_table(table.iloc[:-60])
    assert "The table is held" in flagged("run").err
    assert flagged.export("flags").equals(before)
    flagged.load_table(
        table.assign(learner_id=table["learner_id"].where(table["outcome"] != "", "N" + table["learner_id"]))
    )
    assert flagged.json("run")["closed"] == len(before)


def test_drift_is_reported_and_stops_nothing(flagged):
    assert flagged.json("status")["drift"] == []
    table = learners_table()
    table.loc[table["outcome"] == "", "grade"] -= 14
    flagged.load_table(table)
    said = flagged("run").out
    assert "Drift in grade" in said
    assert "Drift in the scores" in said
    assert "absences" not in said


def test_an_unreachable_source_fails_the_night_unless_it_was_loaded_once(flagged):
    (flagged.files / "learners.csv").unlink()
    assert "cannot be read" in flagged("run", code=2).err
    assert "The night failed" in flagged("status").out
    flagged.load_table(learners_table(), "--once")
    (flagged.files / "learners.csv").unlink()
    flagged("run")
    assert "The night failed" not in flagged("status").out


def test_status_check_fails_when_the_last_good_night_is_too_old(flagged, fresh):
    fresh()("status", "--check", code=1)
    flagged("status", "--check")
    flagged.sql("update publications set published_at = now() - interval '27 hours'")
    assert "last 26 hours" in flagged("status", "--check", code=1).err
    flagged("status", "--check", "--max-age", 48)


def test_a_replay_neither_raises_nor_clears_the_failure_of_a_night(flagged):
    flagged.approve(min_recall=1)
    flagged("run", "--as-of", TODAY, code=3)
    assert "The night failed" not in flagged("status").out
    flagged("run", code=3)
    flagged.approve()
    flagged("run", "--as-of", TODAY)
    assert "The night failed" in flagged("status").out
