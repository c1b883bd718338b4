"""The ready-made queries for Canvas Data 2, on its real schema. Each learner differs from a twin in one thing."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from canvas_cases import (
    ASSIGNMENTS,
    BACKGROUND,
    BARE_SCORES,
    BARE_WORK,
    DATES,
    MISSED,
    NO_ENROLMENT,
    NOT_OWED,
    ON_TIME,
    RELEASE_0_1_0,
    RESULTS,
    SETTINGS,
    WORK,
    add_activity,
    add_bare_rows,
    add_dates,
    add_results,
    add_work,
)
from canvas_support import LOGS, TODAY, Canvas, at, day, sent
from platform_support import AT_RISK, activity, measured, roster


def by_name(canvas, rows):
    return rows.rename(index={str(user): name for name, user in canvas.user_of.items()})


def load(threshold, canvas, queries=None):
    canvas.save()
    threshold.configure(SETTINGS + (queries or threshold("queries", "canvas").out))
    return threshold("load", canvas.url, *AT_RISK)


@pytest.fixture(scope="module")
def twins(fresh, new_database):
    canvas, threshold = Canvas(new_database("template0")), fresh()
    now = canvas.term("Now", at(-40, "00:00"), at(60, "23:59"))
    for add in (add_work, add_bare_rows, add_results, add_dates, add_activity):
        add(canvas, now)
    said = load(threshold, canvas)
    return SimpleNamespace(
        threshold=threshold,
        said=said.out + said.err,
        roster=by_name(canvas, roster(threshold, TODAY)),
        today=by_name(canvas, measured(threshold, TODAY)),
        five_days_ago=by_name(canvas, measured(threshold, day(-5))),
        activity=by_name(canvas, activity(threshold, TODAY)),
    )


def known(value):
    return None if pd.isna(value) else value


def work_of(features, name):
    return (*features.loc[name, ["due", "missed", "late"]].astype(float).fillna(0), known(features["last_score"][name]))


def result_of(enrolment):
    return known(enrolment["outcome"]), known(enrolment["withdrawn_on"])


@pytest.mark.parametrize("name", WORK)
def test_work_is_missed_only_if_canvas_calls_it_missing(twins, name):
    assert work_of(twins.today, name) == WORK[name][2]


@pytest.mark.parametrize("name", BARE_WORK)
def test_work_needs_only_the_cells_that_it_is_about(twins, name):
    assert work_of(twins.today, name) == BARE_WORK[name][1]


@pytest.mark.parametrize("name", BARE_SCORES)
def test_either_score_alone_gives_a_result(twins, name):
    assert result_of(twins.roster.loc[name]) == (BARE_SCORES[name][1], None)


@pytest.mark.parametrize("name", ASSIGNMENTS)
def test_which_assignments_are_work(twins, name):
    assert work_of(twins.today, f"set {name}")[1] == ASSIGNMENTS[name][1]


def test_work_that_is_left_out_of_the_grade_has_no_weight(twins):
    assert twins.today["weight_due"][["set published", "set left out of the grade"]].tolist() == [10, 0]


@pytest.mark.parametrize(
    ("name", "then"),
    [
        ("left having sent", (1, 0, 0, 4)),
        ("left owing", MISSED),
        ("left owing their section's work", MISSED),
        ("left after being let off", NOT_OWED),
        ("a teacher's zero", MISSED),
        ("paper with a mark", NOT_OWED),
        ("paper marked again", ON_TIME),
    ],
)
def test_the_past_looks_as_it_did_at_the_time(twins, name, then):
    assert work_of(twins.five_days_ago, name) == then


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_what_the_gradebook_shows(twins, name):
    _, outcome, left = RESULTS[name]
    assert result_of(twins.roster.loc[name]) == (outcome, left and day(left))
    assert twins.roster["label"][name] == (outcome != "pass")


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("one good period", "fail"),
        ("changed section", "pass"),
        ("no gradebook", None),
        ("cleared away", "fail"),
        ("being marked", None),
        ("fully marked", "fail"),
        ("unmarked work that nobody did", "pass"),
        ("the one with marks", "pass"),
        ("the one without", "fail"),
        ("closed with a fail", "fail"),
    ],
)
def test_who_has_not_withdrawn(twins, name, outcome):
    assert result_of(twins.roster.loc[name]) == (outcome, None)
    assert not twins.roster["is_scored"][name]


def test_a_change_of_section_or_class_is_no_new_start_and_no_withdrawal(twins):
    assert twins.roster["enrolled_on"]["changed section"] == day(-300)
    assert {result_of(row) for _, row in twins.roster.loc["changed class"].iterrows()} == {
        (None, day(-190)),
        ("pass", None),
    }


@pytest.mark.parametrize("name", [*NO_ENROLMENT, "a deleted account", "unpublished course", "no dates at all"])
def test_who_is_no_learner(twins, name):
    assert name not in twins.roster.index


def test_a_learner_who_cannot_log_in_is_not_scored_and_keeps_their_past(twins):
    running, past = (twins.roster.query("term == @term") for term in ("Now", "Past"))
    assert running["is_scored"][["suspended", "one login left"]].tolist() == [False, True]
    assert result_of(running.loc["suspended"]) == (None, day(-5))
    assert result_of(past.loc["suspended"]) == ("pass", None)


@pytest.mark.parametrize("name", DATES)
def test_a_learner_has_the_dates_that_canvas_applies(twins, name):
    assert tuple(twins.roster.loc[name, ["starts_on", "ends_on"]]) == tuple(map(day, DATES[name][4]))


def test_sections_of_one_course_may_differ_in_their_dates(twins):
    both = twins.roster.loc[["a section's", "in the other section"]]
    assert both["run_key"].nunique() == 1
    assert both["starts_on"].tolist() == [day(-15), day(-20)]


def test_the_default_term_is_split_by_when_its_courses_begin(twins):
    start = pd.Timestamp(day(-15))
    assert twins.roster["term"]["only a section's"] == f"Default Term {start.year} Q{start.quarter}"


@pytest.mark.parametrize("name", BACKGROUND)
def test_a_request_that_the_learner_did_not_make_is_no_activity(twins, name):
    assert twins.activity.loc[[name], "date"].tolist() == [day(-3)]


def test_activity_is_by_the_colleges_days_and_the_controllers_names(twins):
    rows = twins.activity.loc["a reader", ["date", "kind", "count"]].sort_values("date").to_numpy().tolist()
    assert rows == [[day(-4), "", 1], [day(-2), "wiki_pages", 2], [day(-1), "wiki_pages", 1]]


def test_details_and_subjects_are_filled_and_nothing_is_left_out(twins):
    details = twins.threshold.sql("select name, email from learners where email is not null")
    assert details == [{"name": "a reader", "email": "first@example.org"}]
    assert twins.roster["subject"]["a reader"].upper() == "ENG100"
    assert "Left out: none." in twins.said
    assert "no matching enrolment" not in twins.said


def small_college(url):
    """Three classes of four, in which everybody is active daily, and only the first learner does the work."""
    canvas = Canvas(url)
    term = canvas.term("Now", at(-40), at(60))
    canvas.courses, canvas.work = {}, {}
    for code in ("BIO", "CHEM", "LAW"):
        course = canvas.courses[code] = canvas.course(code, term)
        canvas.work[code] = [canvas.assignment(course) for _ in range(3)]
        for name in (f"{code}{number}" for number in range(4)):
            canvas.enrol(name, course)
            for assignment in canvas.work[code]:
                canvas.submission(name, assignment, **(sent(-11) if name.endswith("0") else {}))
            for days in range(-35, 0):
                canvas.request(name, course, at(days, "01:00" if days % 2 else "23:00"))
    return canvas


def forget_old_logs(canvas):
    canvas.run(f'delete from {LOGS} where "timestamp" < %s', at(-30))


def requests_by_name(threshold, canvas):
    return by_name(canvas, activity(threshold, TODAY))["count"].groupby("learner_id").sum()


def move_section(canvas, section, course, cross_listed_from):
    change = "update canvas.course_sections set course_id = %s, nonxlist_course_id = %s where id = %s"
    canvas.run(change, course, cross_listed_from, section)
    canvas.run("update canvas.enrollments set course_id = %s where course_section_id = %s", course, section)


def flags_of(threshold, canvas, name):
    flags = threshold.export("flags")
    return flags.loc[flags["learner_id"] == str(canvas.user_of[name]), ["flag_id", "course"]].to_numpy().tolist()


@pytest.fixture(scope="module")
def nights(fresh, new_database):
    """What is stored after a first night, one that follows many changes, and one that undoes the cross-listing."""
    canvas, threshold = small_college(new_database("template0")), fresh()
    biology, chemistry, law = canvas.courses.values()

    def night():
        canvas.save()
        threshold("run")
        return SimpleNamespace(
            roster=by_name(canvas, roster(threshold, TODAY)),
            missed=by_name(canvas, measured(threshold, TODAY))["missed"],
            requests=requests_by_name(threshold, canvas),
            flags={name: flags_of(threshold, canvas, name) for name in ("CHEM1", "LAW1")},
        )

    load(threshold, canvas)
    threshold.decide(chosen_threshold=0.0)
    first = night()

    forget_old_logs(canvas)
    canvas.request("BIO1", biology, at(-20))
    canvas.request("BIO2", biology, at(-1))
    for state, assignment in zip(("unpublished", "deleted"), canvas.work["LAW"], strict=False):
        canvas.run("update canvas.assignments set workflow_state = %s where id = %s", state, assignment)
    canvas.run("update canvas.courses set course_code = 'JUR' where id = %s", law)
    canvas.run("update canvas.enrollment_terms set name = 'This term'")
    move_section(canvas, canvas.first_section[chemistry], biology, chemistry)
    canvas.request("CHEM1", chemistry, at(-1))
    for assignment in canvas.work["BIO"]:
        canvas.submission("CHEM1", assignment, created_at=at(-1))
    old, new = canvas.user("LAW3"), canvas.user("LAW3 merged")
    canvas.run("update canvas.users set workflow_state = 'deleted', merged_into_user_id = %s where id = %s", new, old)
    for table in ("enrollments", "submissions"):
        canvas.run(f"update canvas.{table} set user_id = %s where user_id = %s", new, old)
    second = night()

    move_section(canvas, canvas.first_section[chemistry], chemistry, None)
    canvas.run("update canvas.courses set workflow_state = 'completed' where id = %s", law)
    conclude = "update canvas.enrollments set workflow_state = 'completed', completed_at = %s where course_id = %s"
    canvas.run(conclude, at(-1), law)
    return SimpleNamespace(first=first, second=second, third=night(), courses=canvas.courses)


def test_work_that_is_unpublished_or_deleted_between_nights_stops_counting(nights):
    assert nights.first.missed[["LAW1", "BIO1"]].tolist() == [3, 3]
    assert nights.second.missed[["LAW1", "BIO1"]].tolist() == [1, 3]


def test_a_renamed_course_and_term_keep_their_flags(nights):
    [[flag, _]] = nights.first.flags["LAW1"]
    assert nights.second.flags["LAW1"] == [[flag, f"JUR #{nights.courses['LAW']}"]]
    assert set(nights.second.roster["term"]) == {"This term"}


def test_a_night_keeps_forgotten_logs_and_reads_only_the_last_days(nights):
    assert nights.second.requests[["BIO0", "BIO1", "BIO2"]].tolist() == [35, 35, 36]


def test_a_cross_listed_learner_is_scored_once_and_keeps_their_story(nights):
    [[flag, _]] = nights.first.flags["CHEM1"]
    for night, code, missed in ((nights.second, "BIO", 0), (nights.third, "CHEM", 3)):
        assert night.flags["CHEM1"] == [[flag, f"{code} #{nights.courses[code]}"]]
        assert night.roster.loc[["CHEM1"], "is_scored"].tolist() == [True]
        assert night.requests["CHEM1"] == 36
        assert (known(night.missed["CHEM1"]) or 0) == missed


def test_a_merged_account_has_not_withdrawn_and_is_scored_once(nights):
    assert "LAW3" not in nights.second.roster.index
    assert nights.second.roster.loc[["LAW3 merged"], "is_scored"].tolist() == [True]
    assert nights.second.requests["LAW3 merged"] >= nights.first.requests["LAW3"] > 3


def test_a_course_that_is_concluded_early_has_ended_and_nobody_withdrew(nights):
    learner = nights.third.roster.loc["LAW1"]
    assert (learner["ends_on"], learner["is_scored"], result_of(learner)) == (day(-1), False, (None, None))


def test_runs_that_were_loaded_with_the_first_releases_queries_keep_their_history(threshold, new_database):
    path = f"{RELEASE_0_1_0}:threshold_core/sources/queries/canvas.toml"
    released = subprocess.run(["git", "show", path], cwd=Path(__file__).parents[1], capture_output=True, text=True)
    if released.returncode:
        pytest.skip(f"this checkout has no commit {RELEASE_0_1_0}")
    canvas = small_college(new_database("template0"))
    load(threshold, canvas, released.stdout)
    keys = roster(threshold, TODAY)[["run_key", "enrolment_key"]].sort_index()

    forget_old_logs(canvas)
    canvas.run("update canvas.courses set course_code = 'JUR' where course_code = 'LAW'")
    canvas.run("alter table canvas.assignments drop has_sub_assignments")  # an older replica has none
    load(threshold, canvas)
    after = roster(threshold, TODAY)
    assert after[["run_key", "enrolment_key"]].sort_index().equals(keys)
    assert set(after["platform_id"]) == set(map(str, canvas.courses.values()))
    assert set(requests_by_name(threshold, canvas)) == {35}
    assert set(activity(threshold, TODAY).query("date > @day(-30)")["kind"]) == {"courses"}
    assert by_name(canvas, measured(threshold, TODAY))["handed"][["BIO0", "BIO1"]].tolist() == [3, 0]
