"""The ready-made queries for Canvas Data 2, on its real schema. Each learner differs from a twin in one thing."""

import subprocess
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
from canvas_support import LOGS, TODAY, ZONE, Canvas, at, day, marked, sent
from platform_support import AT_RISK, activity, measured, roster

RELEASE_0_1_0 = "af32470"
SETTINGS = f"time_zone = '{ZONE}'\n[rules]\nmissed_work = 1\n"
NEVER = "9999-12-30"

# What the learner's one assignment comes to: due, missed, late, and the mark. It was due ten days ago.
MISSED, ON_TIME, LATE, NOT_OWED = (1, 1, 0, None), (1, 0, 0, None), (1, 0, 1, None), (0, 0, 0, None)
AUTOMATIC_ZERO = marked(0, -9, grader_id=None)
NEW_QUIZ = {"cached_quiz_lti": True}
WORK = {  # the kind of assignment, the learner's row or None, and what it comes to
    "nothing handed in": ("online_upload", {}, MISSED),
    "in the last minute": ("online_upload", sent(-10, "23:59"), ON_TIME),
    "just after midnight": ("online_upload", sent(-9, "00:00:30"), LATE),
    "a quiz just after midnight": ("online_quiz", sent(-9, "00:00:30", "online_quiz"), ON_TIME),
    "a quiz not taken": ("online_quiz", {}, MISSED),
    "a new quiz not taken": ("external_tool", NEW_QUIZ, MISSED),
    "a new quiz's automatic zero": ("external_tool", NEW_QUIZ | AUTOMATIC_ZERO, MISSED),
    "another tool not used": ("external_tool", {}, NOT_OWED),
    "a tool's mark": ("external_tool", marked(6, -5, grader_id=None), (1, 0, 0, 6)),
    "no post": ("discussion_topic", {}, MISSED),
    "a post": ("discussion_topic", sent(-11, kind="discussion_topic"), ON_TIME),
    "a deleted post": ("discussion_topic", {"attempt": 1}, MISSED),
    "a time on work that is not submitted": ("online_upload", {"submitted_at": at(-11)}, MISSED),
    "sent by a team-mate": ("online_upload", sent(-11) | {"group_id": 7}, ON_TIME),
    "paper with no mark": ("on_paper", {}, NOT_OWED),
    "paper with a mark": ("on_paper", marked(7, -5), (1, 0, 0, 7)),
    "paper with a zero": ("on_paper", marked(0, -5), (1, 0, 0, 0)),
    "paper marked again": ("on_paper", marked(7, -8, graded_at=at(-1)), (1, 0, 0, 7)),
    "paper called missing": ("on_paper", {"late_policy_status": "missing"}, MISSED),
    "nothing to hand in": ("none", {}, NOT_OWED),
    "a mark with no upload": ("online_upload", marked(7, -5), (1, 0, 0, 7)),
    "an automatic zero": ("online_upload", AUTOMATIC_ZERO, MISSED),
    "an automatic half mark": ("online_upload", marked(5, -9, grader_id=None), MISSED),
    "a mark taken away": ("online_upload", {"grader_id": 1, "graded_at": at(-3)}, NOT_OWED),
    "a teacher's zero": ("online_upload", marked(0, -3), (1, 0, 1, 0)),
    "a teacher's zero, called missing": ("online_upload", marked(0, -3, late_policy_status="missing"), MISSED),
    "sent after an automatic zero": (
        "online_upload",
        AUTOMATIC_ZERO | sent(-4) | {"grade_matches_current_submission": False},
        LATE,
    ),
    "excused": ("online_upload", {"excused": True, "workflow_state": "graded"}, NOT_OWED),
    "status none": ("online_upload", {"late_policy_status": "none"}, NOT_OWED),
    "status extended": ("online_upload", AUTOMATIC_ZERO | {"late_policy_status": "extended"}, NOT_OWED),
    "status late": ("online_upload", {"late_policy_status": "late"}, NOT_OWED),
    "sent, status extended": ("online_upload", sent(-4) | {"late_policy_status": "extended"}, ON_TIME),
    "sent, status late": ("online_upload", sent(-4) | {"late_policy_status": "late"}, LATE),
    "sent, status missing": ("online_upload", sent(-11) | {"late_policy_status": "missing"}, MISSED),
    "a second attempt": ("online_upload", sent(-4) | {"attempt": 2}, ON_TIME),
    "a later deadline": ("online_upload", {"cached_due_date": at(3)}, NOT_OWED),
    "a later deadline, met": ("online_upload", sent(-4) | {"cached_due_date": at(-3)}, ON_TIME),
    "an earlier deadline": ("online_upload", sent(-11) | {"cached_due_date": at(-15)}, LATE),
    "no deadline": ("online_upload", {"cached_due_date": None}, NOT_OWED),
    "an absurd deadline": ("online_upload", {"cached_due_date": "0202-01-01"}, NOT_OWED),
    "sent on an absurd day": ("online_upload", sent(0) | {"submitted_at": "1970-01-01"}, ON_TIME),
    "no longer assigned": ("online_upload", {"workflow_state": "deleted"}, NOT_OWED),
    "never assigned": ("online_upload", None, NOT_OWED),
    "assigned after the deadline": ("online_upload", {"created_at": at(-2)}, NOT_OWED),
    "a posted mark": ("online_upload", sent(-11) | marked(4, -5), (1, 0, 0, 4)),
    "a hidden mark": ("online_upload", sent(-11) | marked(4, -5, posted_at=None), ON_TIME),
    "a quiz that is partly marked": (
        "online_quiz",
        sent(-11, kind="online_quiz") | marked(2, -11, workflow_state="pending_review"),
        ON_TIME,
    ),
}
BARE_WORK = {  # as WORK, for an upload whose rows have no other cells
    "no row": (None, MISSED),
    "an empty row": ({"workflow_state": "unsubmitted"}, MISSED),
    "only excused": ({"workflow_state": "graded", "excused": True}, NOT_OWED),
    "only a later deadline": ({"workflow_state": "unsubmitted", "cached_due_date": at(3)}, NOT_OWED),
    "only a time": ({"workflow_state": "submitted", "submitted_at": at(-11)}, ON_TIME),
    "only a late time": ({"workflow_state": "submitted", "submitted_at": at(-4)}, LATE),
    "only a time and a mark": ({"workflow_state": "graded", "submitted_at": at(-11), "score": 4}, (1, 0, 0, 4)),
    "only a mark": ({"workflow_state": "graded", "graded_at": at(-5), "score": 7}, (1, 0, 0, 7)),
    "only a zero": ({"workflow_state": "graded", "graded_at": at(-9), "score": 0}, MISSED),
}
ASSIGNMENTS = {  # its cells, and how many a learner who does nothing has missed
    "published": ({}, 1),
    "unpublished": ({"workflow_state": "unpublished"}, 0),
    "deleted": ({"workflow_state": "deleted"}, 0),
    "not graded": ({"types": "not_graded", "grading_type": "not_graded"}, 0),
    "a page": ({"types": "wiki_page"}, 0),
    "paper or upload": ({"types": "on_paper,online_upload"}, 1),
    "left out of the grade": ({"omit_from_final_grade": True}, 1),
    "due only by an override": ({"due_at": None, "only_visible_to_overrides": True}, 1),
    "absurd for everybody else": ({"due_at": NEVER, "points_possible": -5}, 1),
    "the parent of checkpoints": ({"types": "discussion_topic", "has_sub_assignments": True}, 0),
    "a checkpoint": ({"types": "discussion_topic", "type": "SubAssignment", "parent_assignment_id": 1}, 1),
}
HALF_MARKED = {"total": 70, "scores": {"final_score": 35, "unposted_final_score": 35}}
BARE_SCORES = {  # a learner's only cells in scores, and their outcome
    "only a final pass": ({"final_score": 70}, "pass"),
    "only a final fail": ({"final_score": 30}, "fail"),
    "only a current pass": ({"current_score": 70}, "pass"),
    "only a current fail": ({"current_score": 30}, "fail"),
}
RESULTS = {  # in a course that ended 100 days ago: the enrolment, its outcome and the day of withdrawal
    "at the pass mark": ({"total": 60}, "pass", None),
    "below it": ({"total": 59.9}, "fail", None),
    "with no marks": ({}, "fail", None),
    "overridden up": ({"total": 40, "scores": {"override_score": 70}}, "pass", None),
    "overridden down": ({"total": 70, "scores": {"override_score": 40}}, "fail", None),
    "unmarked work": (HALF_MARKED, "fail", None),
    "a hidden exam": (
        {"total": 40, "scores": {"unposted_current_score": 65, "unposted_final_score": 65}},
        "pass",
        None,
    ),
    "dropped": ({"state": "deleted", "changed": -150, "total": 90}, "withdrawn", -150),
    "dropped, then touched": ({"state": "deleted", "changed": -150, "updated_at": at(-90)}, "withdrawn", -150),
    "deactivated": ({"state": "inactive", "changed": -150}, "withdrawn", -150),
    "concluded early": (
        {"state": "completed", "changed": -150, "total": 90, "scores": {"unposted_final_score": 30}},
        "withdrawn",
        -150,
    ),
    "finished early": ({"state": "completed", "changed": -150, "total": 90}, "pass", -150),
    "concluded in the last week": ({"state": "completed", "changed": -103, "total": 50}, "fail", None),
    "removed after passing": ({"state": "deleted", "changed": -50, "total": 80}, "pass", None),
}
NO_ENROLMENT = {
    "invited": {"state": "invited"},
    "rejected": {"state": "rejected"},
    "pending": {"state": "creation_pending"},
    "the test student": {"type": "StudentViewEnrollment"},
    "an observer": {"type": "ObserverEnrollment"},
    "a teacher": {"type": "TeacherEnrollment"},
    "added after the end": {"created_at": at(-20)},
    "removed on an unknown day": {"state": "inactive", "changed": -50, "total": 20},
}
BY_COURSE = {"restrict_enrollments_to_course_dates": True}
BY_SECTION = {"restrict_enrollments_to_section_dates": True}
NOT_BY_COURSE, NOT_BY_SECTION = dict.fromkeys(BY_COURSE, False), dict.fromkeys(BY_SECTION, False)
COURSE_DATES, OTHER_DATES = {"start_at": at(-20), "conclude_at": at(20)}, {"start_at": at(-15), "end_at": at(15)}
DATES = {  # the term, the cells of the course, section and enrolment, and the learner's first and last day
    "the term's": ("now", {}, {}, {}, (-40, 60)),
    "the term's for students": ("overridden", {}, {}, {}, (-30, 60)),
    "a course's that do not apply": ("now", COURSE_DATES | NOT_BY_COURSE, {}, {}, (-40, 60)),
    "a course's with no choice": ("now", COURSE_DATES, {}, {}, (-20, 20)),
    "a course's from last year": ("now", {"start_at": at(-400), "conclude_at": at(-300)}, {}, {}, (-40, 60)),
    "a course's beside the students'": ("overridden", COURSE_DATES, {}, {}, (-30, 60)),
    "a course's": ("now", COURSE_DATES | BY_COURSE, {}, {}, (-20, 20)),
    "a section's that do not apply": ("now", {}, OTHER_DATES | NOT_BY_SECTION, {}, (-40, 60)),
    "a section's with no choice": ("now", {}, OTHER_DATES, {}, (-15, 15)),
    "a section's from last year": ("now", {}, {"start_at": at(-400), "end_at": at(-300)}, {}, (-40, 60)),
    "a section's": ("now", COURSE_DATES | BY_COURSE, OTHER_DATES | BY_SECTION, {}, (-15, 15)),
    "an enrolment's": ("now", {}, {}, OTHER_DATES, (-15, 15)),
    "half an enrolment's": ("now", {}, {}, {"start_at": at(-15)}, (-40, 60)),
    "a course's in the default term": ("default", COURSE_DATES, {}, {}, (-20, 20)),
    "only a section's": ("default", {}, OTHER_DATES, {}, (-15, 15)),
    "only an enrolment's": ("default", {}, {}, OTHER_DATES, (-15, 15)),
    "an end at midnight": ("now", BY_COURSE | {"conclude_at": at(20, "00:00")}, {}, {}, (-40, 19)),
    "an absurd course": ("now", BY_COURSE | {"start_at": "1900-01-01", "conclude_at": NEVER}, {}, {}, (-40, 60)),
    "a backward section": ("now", {}, BY_SECTION | {"start_at": at(-15), "end_at": at(-25)}, {}, (-15, 60)),
    "a backward enrolment": ("now", {}, {}, {"start_at": at(15), "end_at": at(-15)}, (-40, 60)),
    "blank names": ("unnamed", {"course_code": None}, {}, {}, (-40, 60)),
}
BACKGROUND = {
    "a ping": {"action": "ping"},
    "a dashboard card": {"action": "activity_stream_summary"},
    "a quiz saving itself": {"controller": "quizzes/quiz_submissions", "action": "backup"},
    "a quiz's log": {"controller": "quizzes/quiz_submission_events_api", "action": "create"},
    "staff acting as them": {"real_user_id": 1},
}


def add_work(canvas, term):
    """Each course has one assignment, which a classmate has handed in."""

    def course_with(name, **cells):
        course = canvas.course(name, term)
        assignment = canvas.assignment(course, **cells)
        canvas.enrol(f"beside {name}", course)
        canvas.submission(f"beside {name}", assignment, **sent(-12))
        return course, assignment

    courses = {kind: course_with(kind, types=kind) for kind in sorted({kind for kind, _, _ in WORK.values()})}
    for name, (kind, cells, _) in WORK.items():
        course, assignment = courses[kind]
        canvas.enrol(name, course)
        if cells is not None:
            canvas.submission(name, assignment, **cells)
    for name, (cells, _) in ASSIGNMENTS.items():
        course, assignment = course_with(name, **cells)
        canvas.enrol(f"set {name}", course)
        canvas.submission(f"set {name}", assignment)
    courses["for some"] = course_with("for some", only_visible_to_overrides=True)
    leavers = {  # whose rows Canvas deleted, and on which day
        "left having sent": ("online_upload", sent(-11) | marked(4, -9), -2),
        "left owing": ("online_upload", {}, -2),
        "left owing their section's work": ("for some", {}, -2),
        "left after being let off": ("for some", {}, -20),
    }
    for name, (kind, cells, deleted) in leavers.items():
        course, assignment = courses[kind]
        canvas.enrol(name, course, "deleted", changed=-2)
        canvas.submission(name, assignment, **cells | {"workflow_state": "deleted", "updated_at": at(deleted)})


def add_bare_rows(canvas, now):
    """Rows with only the cells that they must have, and nothing in the tables beside them."""

    def enrol(name, course):
        place = {"course_id": course, "course_section_id": canvas.first_section[course]}
        role = {"type": "StudentEnrollment", "workflow_state": "active"}
        return canvas.add("enrollments", user_id=canvas.user(name), **place, **role)

    course = canvas.course("GEO100", now)
    assignment = canvas.assignment(course)
    for name, (cells, _) in BARE_WORK.items():
        enrol(name, course)
        if cells is not None:
            canvas.add("submissions", user_id=canvas.user(name), assignment_id=assignment, **cells)
    finished = canvas.course("GEO200", canvas.term("Bare", at(-90), at(-3)))
    enrol("only a final pass", finished)  # a second enrolment, with no score
    for name, (cells, _) in BARE_SCORES.items():
        canvas.add("scores", enrollment_id=enrol(name, finished), course_score=True, workflow_state="active", **cells)


def add_results(canvas, now):
    past = canvas.term("Past", at(-200), at(-100))
    course = canvas.course("HIS110", past)
    for name, (cells, _, _) in RESULTS.items():
        canvas.enrol(name, course, **cells)
    for name, cells in NO_ENROLMENT.items():
        canvas.enrol(name, course, **cells)
    periods = canvas.enrol("one good period", course, total=50)
    canvas.add("scores", enrollment_id=periods, grading_period_id=1, current_score=90, workflow_state="active")
    canvas.user("a deleted account", workflow_state="deleted")
    canvas.enrol("a deleted account", course, "deleted", changed=-150)
    canvas.enrol("changed section", course, "deleted", changed=-190, section=canvas.section(course))
    canvas.enrol("changed section", course, total=70, created_at=at(-190))
    canvas.enrol("changed class", course, "deleted", changed=-190)
    canvas.enrol("changed class", canvas.course("HIS110", past), total=70, created_at=at(-190))

    canvas.enrol("no gradebook", canvas.course("ART100", past))
    canvas.enrol("cleared away", canvas.course("ART200", past), "deleted", changed=-50, total=30)
    just_ended = canvas.course("ART300", canvas.term("Last", at(-90), at(-3)))
    canvas.enrol("being marked", just_ended, **HALF_MARKED)
    canvas.enrol("fully marked", just_ended, total=35)
    canvas.enrol("unmarked work that nobody did", canvas.course("ART310", past), **HALF_MARKED)
    pair = canvas.course("ART320", past)
    canvas.enrol("the one with marks", pair, total=70)
    canvas.enrol("the one without", pair)
    closed = canvas.course("ART400", now, workflow_state="completed")
    canvas.enrol("closed with a fail", closed, "completed", changed=-2, total=30)
    canvas.enrol("unpublished course", canvas.course("ART500", now, workflow_state="claimed"))

    running = canvas.course("BIO101", now)
    for name, logins in {"suspended": ["suspended", "deleted"], "one login left": ["suspended", "active"]}.items():
        canvas.enrol(name, running, total=30)
        canvas.enrol(name, course, total=70)
        for state in logins:
            canvas.add("pseudonyms", user_id=canvas.user(name), workflow_state=state, updated_at=at(-5))


def add_dates(canvas, now):
    terms = {"now": now, "default": canvas.term("Default Term"), "unnamed": canvas.term(" ", at(-40), at(60))}
    terms["overridden"] = canvas.term("Late start", at(-40), at(60))
    for role, dates in {"Student": {"start_at": at(-30)}, "Teacher": {"start_at": at(-9), "end_at": at(90)}}.items():
        override = {"enrollment_term_id": terms["overridden"], "enrollment_type": f"{role}Enrollment"}
        canvas.add("enrollment_dates_overrides", **override, **dates)
    canvas.user_of["blank names"] = canvas.add("users", name=None, workflow_state="pre_registered")
    for name, (term, of_course, of_section, own, _) in DATES.items():
        course = canvas.course("MAT120", terms[term], **of_course)
        canvas.enrol(name, course, section=canvas.section(course, **of_section), **own)
        if name == "a section's":
            canvas.enrol("in the other section", course)
    canvas.enrol("no dates at all", canvas.course("Sandbox", terms["default"]))


def add_activity(canvas, now):
    course = canvas.course("ENG100", now)
    for name, cells in BACKGROUND.items():
        canvas.enrol(name, course)
        canvas.request(name, course, at(-3))
        canvas.request(name, course, at(-2), **cells)
    canvas.enrol("a reader", course)
    for moment in (at(-2, "00:01"), at(-2, "23:59"), at(-1, "23:59"), at(0, "00:00")):
        canvas.request("a reader", course, moment, "wiki_pages")
    canvas.request("a reader", course, at(-4), None, None)
    canvas.request("a teacher", course, at(-2))
    channels = [("old@example.org", "email", "retired"), ("555", "sms", "active")]
    channels += [("first@example.org", "email", "active"), ("second@example.org", "email", "active")]
    for position, (path, kind, state) in enumerate(channels):
        cells = {"path": path, "path_type": kind, "workflow_state": state, "position": position}
        canvas.add("communication_channels", user_id=canvas.user("a reader"), **cells)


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
