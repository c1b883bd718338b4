"""Twin learners and courses in a simulated Canvas, with what each should come to. `test_canvas.py` loads them."""

from canvas_support import ZONE, at, marked, sent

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
