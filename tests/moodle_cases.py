"""Twin learners and courses in a simulated Moodle, with what each should come to in `test_moodle_database.py`."""

import copy
from datetime import date

from moodle_support import MODULES, NOW, ZONE, Site, at, day, restriction

SETTINGS = f"time_zone = '{ZONE}'\n[rules]\nmissed_work = 1\n"
YEAR = NOW.year - 2  # all of whose courses have finished
SINCE_4_5 = [
    ("quiz", "add duedate int"),
    ("quiz_overrides", "add duedate int"),
    ("course", "add deletioninprogress int"),
]
BACK_TO_4_1 = [("groups", "drop participation, drop visibility"), ("course_sections", "drop component, drop itemid")]
SITE = Site()
WORK, STANDINGS, RUNS = {}, {}, {}  # what is expected, by the name of the case


def owes(name, course, *, due=1, missed=1, late=0, score=None):
    """Enrols a learner. By default, they have missed the one piece of work."""
    WORK[name] = {"due": due, "missed": missed, "late": late, "last_score": score}
    return SITE.learner(name, course)


def is_spared(name, course):
    return owes(name, course, due=0, missed=0)


def hands_in(name, course, work, *, when=None, score=None, late=0, **cells):
    user = owes(name, course, missed=0, late=late, score=score)
    SITE.hand_in(user, work, when, **cells)
    return user


def class_with(name, make=SITE.assignment, *, when=None, **cells):
    """A running course with work that was due ten days ago. One twin has handed it in, and one has not."""
    course = SITE.course(name)
    work = make(course, **cells)
    hands_in(f"{name}: twin who handed in", course, work, when=when)
    owes(f"{name}: twin who did not", course)
    return course, work


def lone_case(name, make=SITE.assignment, *, counts=False, **cells):
    """For what changes the work of a whole class. A classmate has handed it in."""
    course = SITE.course(name)
    work = make(course, **cells)
    SITE.hand_in(SITE.learner(f"{name}: classmate", course), work)
    (owes if counts else is_spared)(name, course)
    return course, work


def add_submissions():
    course, work = class_with("submissions", submissiondrafts=1)
    for status in ("new", "draft"):
        SITE.hand_in(owes(f"status {status}", course), work, status=status)
    hands_in("late", course, work, when=at(-9), late=1)
    hands_in("dated 1970", course, work, when=0)
    reopened = hands_in("reopened", course, work, latest=0)
    SITE.hand_in(reopened, work, at(-3), status="reopened", attemptnumber=1)

    course, work = class_with("midnight", duedate=at(-10, 0))
    hands_in("the evening before a midnight deadline", course, work, when=at(-11, 23, 30))
    hands_in("the morning after a midnight deadline", course, work, when=at(-10, 0, 30), late=1)


def add_deadlines():
    course, work = class_with("deadlines")

    def extend(user, until):
        SITE.add("assign_user_flags", assignment=work["id"], userid=user["id"], extensionduedate=until)
        return user

    def override(user, duedate, place=None):
        whose = {"groupid": SITE.group(course, user), "sortorder": place} if place else {"userid": user["id"]}
        SITE.add("assign_overrides", assignid=work["id"], duedate=duedate, **whose)
        return user

    extend(extend(is_spared("extension, stored twice", course), at(5)), at(5))
    extend(owes("extension that has passed", course), at(-2))
    extend(owes("flags with no extension", course), 0)
    extend(is_spared("extension for ever", course), 10**15)
    extend(hands_in("handed in within an extension", course, work, when=at(-4)), at(-2))
    override(is_spared("own override", course), at(5))
    override(is_spared("override that removes the deadline", course), 0)
    override(is_spared("group override", course), at(5), place=1)
    override(hands_in("earlier override", course, work, late=1), at(-20))
    override(override(owes("own override before the group's", course), at(-2)), at(5), place=1)
    override(override(owes("own override of something else", course), None), at(5), place=1)
    override(override(owes("first group override", course), at(5), place=3), at(-2), place=2)
    extend(override(is_spared("override beyond an extension", course), at(5)), at(-2))

    course, work = class_with("relative dates")
    course["relativedatesmode"] = 1
    SITE.one("user_enrolments", userid=is_spared("relative deadline", course)["id"])["timestart"] = at(-20)


def add_teams():
    course = SITE.course("teams")
    work = SITE.assignment(course, teamsubmission=1)
    sender, mate = hands_in("sent the team's work", course, work), owes("team-mate", course, missed=0)
    in_two = owes("in two teams", course)
    SITE.hand_in(None, work, groupid=SITE.group(course, sender, mate, in_two))
    SITE.hand_in(None, work, groupid=SITE.group(course, owes("team with a draft", course), in_two), status="draft")
    SITE.group(course, mate, participation=0)

    course = SITE.course("groupings")
    work = SITE.assignment(course, teamsubmission=1, teamsubmissiongroupingid=7, preventsubmissionnotingroup=1)
    mate, outsider = owes("team-mate in a grouping", course, missed=0), is_spared("may not submit alone", course)
    done, idle = SITE.group(course, mate), SITE.group(course, owes("idle team in a grouping", course))
    SITE.group(course, mate, outsider)
    for team in (done, idle):
        SITE.add("groupings_groups", groupingid=7, groupid=team)
    SITE.hand_in(None, work, groupid=done)

    course = SITE.course("all must submit")
    work = SITE.assignment(course, teamsubmission=1, submissiondrafts=1, requireallteammemberssubmit=1)
    team = SITE.group(course, hands_in("did their part", course, work), owes("holds the team up", course))
    SITE.hand_in(None, work, groupid=team, status="draft")
    owes("in the default team", course, missed=0)
    SITE.hand_in(None, work, groupid=0)


def add_marks():
    course, work = class_with("marks")

    def marked(name, score, **cells):
        user = hands_in(name, course, work, score=score)
        SITE.add("assign_grades", assignment=work["id"], userid=user["id"], grade=60, timemodified=at(-5))
        return SITE.mark(user, work, cells.pop("finalgrade", 60), **cells)

    marked("marked", 60)
    marked("overridden in the gradebook", 75, finalgrade=75, overridden=at(-3))
    marked("not released", None, finalgrade=None)
    marked("hidden mark", None, hidden=1)
    marked("hidden until next week", None, hidden=at(7))
    marked("hidden until two days ago", 60, hidden=at(-2))
    SITE.mark(owes("marked with no submission", course, missed=0, score=55), work, 55)
    SITE.mark(owes("mark with no submission and no date", course, missed=0, score=55), work, 55, timemodified=None)
    SITE.mark(owes("zero for no submission", course), work, 0)
    SITE.mark(is_spared("excluded", course), work, None, excluded=at(-5))

    resat = hands_in("marked again only today", course, work, score=30, latest=0)
    SITE.add("assign_grades", assignment=work["id"], userid=resat["id"], grade=30, timemodified=at(-8))
    SITE.hand_in(resat, work, at(-3), attemptnumber=1)
    SITE.mark(resat, work, 80, timemodified=at(0, 0))

    course, work = class_with("long ago", duedate=at(-30), when=at(-31))
    SITE.mark(owes("on paper, marked in two weeks", course, missed=0, score=55), work, 55, timemodified=at(-17))
    SITE.mark(owes("on paper, marked much later", course, missed=0, late=1, score=55), work, 55)

    for name, score, cells in [("no gradebook", 60, {}), ("no gradebook, in a workflow", None, {"markingworkflow": 1})]:
        course, work = class_with(name, **cells)
        SITE.delete("grade_items", courseid=course["id"])
        submitter = hands_in(f"{name}: marked", course, work, score=score, latest=0)
        on_paper = owes(f"{name}: marked on paper", course, missed=0, score=score)
        for user, grade in ((submitter, 60), (on_paper, 60), (owes(f"{name}: not marked", course), -1)):
            SITE.add("assign_grades", assignment=work["id"], userid=user["id"], grade=grade)

    repeater = owes("marked before a reset", course)
    SITE.add("assign_grades", assignment=work["id"], userid=repeater["id"], grade=60, timemodified=at(-200))

    course, work = class_with("hidden item")
    SITE.item_of(work)["hidden"] = 1
    SITE.mark(hands_in("mark in a hidden item", course, work), work, 60)

    course, work = class_with("scale", grade=-2)
    SITE.item_of(work).update(gradetype=2, grademin=1, grademax=3)
    SITE.mark(hands_in("mark on a scale", course, work, score=2), work, 2)

    course = SITE.course("on paper")
    work = SITE.assignment(course, nosubmissions=1)
    SITE.mark(owes("offline and marked", course, due=0, missed=0, score=0), work, 0)
    is_spared("offline and not marked", course)


def add_quizzes():
    course, quiz = class_with("quiz", SITE.quiz)

    def override(user, *of_groups, **own):
        for closes in of_groups:
            SITE.add("quiz_overrides", quiz=quiz["id"], groupid=SITE.group(course, user), timeclose=closes)
        if own:
            SITE.add("quiz_overrides", quiz=quiz["id"], userid=user["id"], **own)

    for state in ("inprogress", "overdue", "abandoned"):
        SITE.hand_in(owes(f"attempt {state}", course), quiz, state=state, timefinish=0)
    SITE.hand_in(owes("preview", course), quiz, preview=1)
    hands_in("closed by Moodle the next day", course, quiz, when=at(-9))
    hands_in("attempt of a week after it closed", course, quiz, when=at(-3), late=1)
    SITE.hand_in(owes("quiz with no gradebook row", course, missed=0, score=70), quiz, sumgrades=7)
    override(is_spared("own quiz override", course), timeclose=at(5))
    override(is_spared("latest group override", course), at(-2), at(5))
    override(is_spared("group for which it never closes", course), at(-2), 0)
    override(owes("own quiz override before the group's", course), at(5), timeclose=at(-2))
    override(is_spared("own quiz override of something else", course), at(5), attempts=3)

    # The gradebook's mark is of today, so last night's follows from the three earlier attempts.
    for method, (name, score) in enumerate({"highest": 90, "average": 50, "first": 20, "last": 40}.items(), start=1):
        course = SITE.course(name)
        quiz = SITE.quiz(course, grademethod=method, timeclose=0)
        user = owes(f"{name} attempt", course, due=0, missed=0, score=score)
        for attempt, (days, marks) in enumerate({-9: 2, -8: 9, -7: 4, 0: 10}.items(), start=1):
            SITE.hand_in(user, quiz, at(days, 0, 1), attempt=attempt, sumgrades=marks)
        SITE.mark(user, quiz, 100, timemodified=at(0, 0, 1))


def add_hidden_work():
    from_a_date, completed = {"type": "date", "d": ">=", "t": at(-30)}, {"type": "completion", "cm": 1, "e": 1}
    for name, counts, cells in [
        ("hidden", False, {"visible": 0}),
        ("being deleted", False, {"deletioninprogress": 1}),
        ("off the course page", True, {"visibleoncoursepage": 0}),
        ("empty restriction", True, {"availability": restriction()}),
        ("from a date", True, {"availability": restriction(from_a_date)}),
        ("not from a date", False, {"availability": restriction(from_a_date, op="!&")}),
        ("after other work", False, {"availability": restriction(from_a_date, completed)}),
    ]:
        SITE.module_of(lone_case(name, counts=counts)[1]).update(cells)
    SITE.module_of(lone_case("hidden quiz", SITE.quiz)[1])["visible"] = 0
    SITE.module_of(lone_case("in no section", counts=True)[1])["section"] = 0
    lone_case("no deadline", duedate=0)
    lone_case("deadline of 1970", duedate=1)
    lone_case("absurd deadline", duedate=10**15)

    for name, counts, cells in [
        ("plain section", True, {}),
        ("hidden section", False, {"visible": 0}),
        ("restricted section", False, {"availability": restriction(completed)}),
    ]:
        course, work = lone_case(name, counts=counts)
        SITE.module_of(work)["section"] = SITE.section(course, **cells)["id"]
        course, work = lone_case(f"subsection of a {name}", counts=counts)
        around = SITE.section(course, **cells)["id"]
        SITE.add("course_modules", course=course["id"], module=MODULES["subsection"], instance=around, section=around)
        SITE.module_of(work)["section"] = SITE.section(course, component="mod_subsection", itemid=around)["id"]

    for op, in_one in (("|", owes), ("&", is_spared)):
        course = SITE.course(f"groups {op}")
        work = SITE.assignment(course)
        both = [hands_in(f"twin in both groups {op}", course, work), owes(f"in both groups {op}", course)]
        groups = SITE.group(course, *both, in_one(f"in one group {op}", course)), SITE.group(course, *both)
        SITE.group(course, is_spared(f"in another group {op}", course))
        SITE.module_of(work)["availability"] = restriction(*({"type": "group", "id": it} for it in groups), op=op)

    course = SITE.course("for a grouping")
    work = SITE.assignment(course)
    inside = hands_in("twin in the grouping", course, work), owes("in the grouping", course)
    for grouping, members in {8: inside, 88: [is_spared("in another grouping", course)]}.items():
        SITE.add("groupings_groups", groupingid=grouping, groupid=SITE.group(course, *members))
    SITE.module_of(work)["availability"] = restriction({"type": "grouping", "id": 8})


def stands(name, course, outcome, *, total=None, left=None, scored=False, account=(), **enrolment):
    """`outcome` is "absent" for somebody who is not on the roster."""
    STANDINGS[name] = (outcome, left and day(left), scored)
    user = SITE.learner(name, course, **enrolment)
    user.update(account)
    if total is not None:
        SITE.total(user, course, total)
    return user


def add_results():
    course = SITE.course("results", -200, -100, enddate=at(-99, 0))
    stands("half marks", course, "pass", total=50)
    stands("under half marks", course, "fail", total=49)
    stands("no total", course, "fail")
    stands("passed, then ran out", course, "pass", total=70, timeend=at(-150))
    stands("passed, then suspended", course, "pass", total=70, status=1, timemodified=at(-105))
    stands("suspended while passing", course, "withdrawn", total=70, left=-150, status=1, timemodified=at(-150))
    stands("ran out early", course, "withdrawn", total=20, left=-150, timeend=at(-150))
    stands("ran out on the last day", course, "fail", total=20, timeend=at(-100, 0))
    stands("suspended after the end", course, "fail", total=20, status=1, timemodified=at(-50))
    stands("lost the role too", course, "withdrawn", left=-150, role=None, status=1, timemodified=at(-150))
    stands("joined after the end", course, "absent", timestart=0, timecreated=at(-20))
    stands("restored after the end", course, "pass", total=70, timestart=0, timecreated=at(-20))
    later, midway = {"suspended": 1, "timemodified": at(-20)}, {"suspended": 1, "timemodified": at(-150)}
    stands("passed, account suspended later", course, "pass", total=70, account=later)
    stands("failed, account suspended later", course, "fail", total=20, account=later)
    stands("left, account suspended later", course, "withdrawn", left=-150, account=later, timeend=at(-150))
    stands("account suspended midway", course, None, total=20, left=-200, account=midway)
    stands("merged midway", course, None, left=-200, account=midway, status=1, timemodified=at(-150))
    stands("merged later", course, "absent", account=later)
    stands(
        "account suspended before the start",
        course,
        None,
        total=0,
        left=-200,
        account=later | {"timemodified": at(-205)},
    )
    stands("account suspended, with no date", course, None, total=20, left=-200, account={"suspended": 1})
    stands("passed, account suspended with no date", course, "pass", total=70, account={"suspended": 1})

    for name, item, outcome in [
        ("300 of 400", {}, "pass"),
        ("300 of 400, to pass 600 of 800", {"gradepass": 600}, "pass"),
        ("300 of 400, to pass 640 of 800", {"gradepass": 640}, "fail"),
        ("300 of 800 by a formula", {"calculation": "=##gi1##"}, "fail"),
    ]:
        course = SITE.course(name, -200, -100, visible=0)
        SITE.one("grade_items", courseid=course["id"]).update(item, grademax=800)
        SITE.total(stands(name, course, outcome), course, 300, rawgrademax=400)
        SITE.add("grade_items", courseid=course["id"], itemtype="course")  # a duplicate

    course = SITE.course("wider than its item", -200, -100)
    for total, outcome in ((100, "fail"), (300, "pass")):
        SITE.total(stands(f"{total} of 400, in an item of 100", course, outcome), course, total, rawgrademax=400)

    course = SITE.course("hardly marked", -200, -100)
    stands("the one with a total", course, "pass", total=70)
    stands("no total, like most", course, None)


def add_rosters():
    course = SITE.course("roster")
    stands("studying", course, None, scored=True, total=10)
    stands("suspended", course, "withdrawn", left=-5, status=1, timemodified=at(-5))
    stands("suspended, with no date", course, "withdrawn", left=-40, status=1, timemodified=0)
    stands("role with no archetype", course, None, scored=True, role="plain student")
    stands("ran out yesterday", course, "withdrawn", left=-1, timeend=at(-1))
    stands("runs out today", course, None, scored=True, timeend=at(0, 0))
    stands("the column's default end", course, None, scored=True, timeend=2147483647)
    stands("absurd dates", course, None, scored=True, timestart=5, timecreated=5, timeend=10**15)
    stands("no start", course, None, scored=True, timestart=0, timecreated=at(-8))
    stands("starts next week", course, None, timestart=at(7))
    stands("account suspended", course, None, left=-40, account={"suspended": 1})
    stands("account deleted", course, "absent", account={"deleted": 1})
    stands("guest", course, "absent", role="guest")
    teacher = stands("teacher", course, "absent", role="editingteacher")
    SITE.enrol(teacher, SITE.course("once taught", -200, -100), role=None, status=1, timemodified=at(-150))

    cohort, disabled = (SITE.add("enrol", enrol="cohort", courseid=course["id"], status=it)["id"] for it in (0, 1))
    stands("method disabled", course, None, left=-40, enrolid=disabled)
    stranded = stands("suspended, and in a disabled method", course, None, left=-40, status=1, timemodified=at(-5))
    SITE.enrol(stranded, course, enrolid=disabled)
    twice = stands("one of two enrolments suspended", course, None, scored=True, status=1, timemodified=at(-5))
    SITE.enrol(twice, course, enrolid=cohort)
    SITE.enrol(stands("student and teacher", course, "absent"), course, "editingteacher", enrolid=cohort)
    stands("in a hidden course", SITE.course("not open", visible=0), "absent")


def add_courses():
    def run(name, expected, *path, starts=None, **cells):
        if starts:
            days = (date(YEAR, *starts) - NOW).days
            cells |= {"starts": days, "ends": days + 100, "category": SITE.category(*path)}
        course = SITE.course(cells.pop("shortname", name), **cells)
        SITE.learner(name, course)
        RUNS[name] = expected
        return course

    autumn, academic = f"Autumn {YEAR}", f"{YEAR}/{(YEAR + 1) % 100}"
    run("category names a term", {"term": autumn}, autumn, starts=(8, 28))
    run("department within a term", {"term": autumn}, autumn, "Long-term care", starts=(9, 4))
    run("semester within a year", {"term": f"{academic} Semester 1"}, academic, "Semester 1", "Year 2", starts=(9, 4))
    run("department with a year", {"term": f"{YEAR}-09"}, f"Biology {YEAR}", starts=(9, 4))
    run("category of another year", {"term": f"{YEAR}-09"}, f"Autumn {YEAR - 1}", starts=(9, 4))
    run("first semester of a year", {"term": str(YEAR)}, str(YEAR), starts=(2, 20))
    run("second semester of a year", {"term": f"{YEAR}-07"}, str(YEAR), starts=(7, 20))
    last_year = f"{YEAR - 1}-{YEAR % 100}"
    run("spring of an academic year", {"term": f"{last_year} Spring"}, last_year, "Spring", starts=(1, 10))

    for name in ("BIO101-A", "BIO101B (2026)", "FA2026-BIO101", "2026_BIO101_2"):
        run(name, {"course": name, "subject": "BIO101"})
    run("no category", {"is_scored": True}, category=0)
    run("front page", None, category=0, format="site")
    run("no code", {"subject": "Life drawing"}, fullname="Life drawing (Autumn 2026)")
    run("first of two namesakes", {"course": "ART"}, shortname="ART")
    second = run("second of two namesakes", {}, shortname="ART ")
    RUNS["second of two namesakes"] = {"course": f"ART #{second['id']}", "platform_id": str(second["id"])}
    nameless = run("no name", {}, shortname="")
    RUNS["no name"] = {"course": f"#{nameless['id']}"}

    run("ends at noon", {"starts_on": day(-40), "ends_on": day(60)})
    run("ends at midnight", {"ends_on": day(59)}, enddate=at(60, 0))
    default = at(-40, 0) + 365 * 86400
    for name, enddate, due, ends in [
        ("default end", default, 30, 58),
        ("no end", 0, 30, 58),
        ("no end, and work in a year", 0, 330, 358),
        ("chosen end", at(300), 30, 300),
        ("no end, and only early work", 0, -10, None),
    ]:
        SITE.assignment(run(name, ends and {"ends_on": day(ends)}, enddate=enddate), duedate=at(due))
    run("default end, and no work", {"is_scored": True}, enddate=default)
    run("no start date", None, startdate=0)
    run("ends before it starts", None, ends=-50)
    run("absurd start", None, startdate=10**15, enddate=10**15 + 1)
    run("absurd end", None, enddate=10**15)


def add_the_log():
    course = SITE.course("log", -400, 60)
    user = SITE.learner("clicks", course)
    for days in range(-400, 1):
        SITE.click(user, course, at(days, 0, 10))
        SITE.click(user, course, at(days, 23, 50), origin="ws")
    user = SITE.learner("not their own clicks", course)
    for cells in ({"realuserid": 2}, {"origin": "cli"}, {"origin": "restore"}, {"edulevel": 1}, {"anonymous": 1}):
        SITE.click(user, course, at(-3), **cells)
    SITE.click(user, course, at(-4), component="mod_forum", origin=None)
    SITE.click(user, course, 10**15)
    for name, enrolled in (("looked in early", -420), ("repeats after a reset", -402)):
        user = SITE.learner(name, course, timecreated=at(enrolled))
        for days in (-500, -405, -399):
            SITE.click(user, course, at(days))


def add_what_will_change():
    for name in ("to be hidden", "to be deleted", "to be renamed", "to be extended"):
        course, _ = class_with(name)
        SITE.click(SITE.one("user", username=f"{name}: twin who did not"), course, at(-20))
    years = f"Term 3 {day(-40).year} {day(400).year}"
    SITE.learner("to keep its term", SITE.course("to keep its term", category=SITE.category(years)))
    course, work = class_with("leavers")
    for name in ("to be unenrolled", "to be merged"):
        SITE.click(hands_in(name, course, work), course, at(-20))
    SITE.enrol(SITE.learner("to be merged in part", course), SITE.one("course", shortname="to be hidden"))
    SITE.learner("their other account", SITE.one("course", shortname="to be hidden"))
    course = SITE.course("to be reset", -130, -30)
    work = SITE.assignment(course, duedate=at(-60))
    SITE.hand_in(stands("passed before the reset", course, "pass", total=70), work, at(-61))
    SITE.click(stands("repeater", course, "fail", total=20), course, at(-31))
    stands("no total, to be suspended", course, "fail")

    for name in ("whole class shut out", "runs on", "reopened course"):
        course = SITE.course(name, -100, -1 if name == "reopened course" else 30)
        for number in range(12):
            SITE.total(SITE.learner(f"{name} {number}", course), course, 70)


for add in (
    *(add_submissions, add_deadlines, add_teams, add_marks, add_quizzes, add_hidden_work),
    *(add_results, add_rosters, add_courses, add_the_log, add_what_will_change),
):
    add()


def a_day_later():
    site = copy.deepcopy(SITE)
    course = {row["shortname"]: row for row in site.rows["course"]}
    user = {row["username"]: row for row in site.rows["user"]}

    def work_of(name):
        return site.one("assign", course=course[name]["id"])

    site.module_of(work_of("to be hidden"))["visible"] = 0
    site.module_of(work_of("to be deleted"))["deletioninprogress"] = 1
    extended = {"userid": user["to be extended: twin who did not"]["id"], "extensionduedate": at(5)}
    site.add("assign_user_flags", assignment=work_of("to be extended")["id"], **extended)
    course["to be renamed"].update(shortname="renamed", category=site.category(f"Term 1 {day(-40).year}"))
    site.course("much later in the term", 400, 500, category=course["to keep its term"]["category"])
    site.unenrol(user["to be unenrolled"])
    site.unenrol(user["to be merged"])
    user["to be merged"]["suspended"] = 1
    # One enrolment passes to the other account, and the one that both have stays behind.
    old, new = user["to be merged in part"], user["their other account"]
    for table in ("user_enrolments", "role_assignments"):
        site.one(table, userid=old["id"])["userid"] = new["id"]
    old["suspended"] = 1
    user["no total, to be suspended"].update(suspended=1, timemodified=at(-1))

    site.delete("assign_submission", assignment=work_of("to be reset")["id"])
    for name in ("passed before the reset", "repeater", "no total, to be suspended"):
        site.unenrol(user[name])
    course["to be reset"].update(startdate=at(-8, 0), enddate=at(90))
    site.enrol(user["repeater"], course["to be reset"], timecreated=at(-9))

    site.one("enrol", courseid=course["whole class shut out"]["id"])["status"] = 1
    course["runs on"]["enddate"] = at(50)
    course["reopened course"]["enddate"] = at(20)
    for days in (-1, -30):
        site.click(user["clicks"], course["log"], at(days), component="mod_page")
    return site
