"""A simulated Moodle, on its real tables: the first load against the next night's read."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.bench import Bench, Figure, timed

SIZES = {"small": 200_000, "large": 20_000_000}  # rows in the log
CLICKS = 200  # for each enrolment
CLASS = 25
TERMS = 8  # two a year, of 120 days each. The last is on day 60
PIECES = 8  # of work in a course: six assignments and two quizzes
DAY = 86_400

CREATE = """
import sys
from tests.moodle_support import create_indexes, create_tables, engine_for
with engine_for(sys.argv[1]).begin() as connection:
    create_tables(connection, "mdl_")
    for statement in sys.argv[2:]:
        connection.exec_driver_sql(statement)
    create_indexes(connection, "mdl_")
    connection.exec_driver_sql("analyze")
"""

NIGHTS_READ = """
import time
from threshold_core.domain.settings import Settings
from threshold_core.night.refresh import refresh
from threshold_core.night.running import latest_load
from threshold_core.runtime.databases import connect
began = time.perf_counter()
with connect() as db:
    refresh(db, latest_load(db), Settings().today(), Settings().query_seconds)
print(time.perf_counter() - began)
"""

YESTERDAY = """
import sys
from tests.moodle_support import engine_for
with engine_for(sys.argv[1]).begin() as connection:
    connection.exec_driver_sql(sys.argv[2])
"""


def _numbers(count: int) -> str:
    return f"generate_series(0, {count - 1}) n"


def _log(today: int, days: str) -> str:
    """Each learner clicks five times on every third day. The rows are in order of time, as Moodle's are."""
    return f"""insert into mdl_logstore_standard_log (eventname, component, action, target, crud, edulevel, contextid,
            contextlevel, contextinstanceid, userid, courseid, timecreated, origin, ip)
        select 'course_module_viewed', (array['core', 'mod_page', 'mod_forum'])[1 + mod(n, 3)], 'viewed',
            'course_module', 'r', 2, c.id, 50, c.id, ue.userid, c.id, d + 30000 + 600 * n, 'web', '192.0.2.1'
        from mdl_course c join mdl_user_enrolments ue on ue.enrolid = c.id,
            generate_series(c.startdate + mod(ue.id, 3) * {DAY}, c.enddate - 1, 3 * {DAY}) d, {_numbers(5)}
        where d {days} {today - DAY}
        order by d"""


def _site(log_rows: int, today: int) -> list[str]:
    """A learner takes four courses in each of two terms. One in six fails, and misses half of the work."""
    each_term = max(4, round(log_rows / CLICKS / CLASS / (TERMS - 0.5) / 4) * 4)
    courses, first_day = each_term * TERMS, today - (60 + 182 * (TERMS - 1)) * DAY
    work = f"select c.id * {PIECES} + n, c.id, '', c.startdate + (n + 1) * 13 * {DAY}, 100 from mdl_course c"
    handed_in = f"""from work w join mdl_user_enrolments ue on ue.enrolid = w.course
        where w.due_at < {today} and (mod(ue.userid, 6) > 0 or mod(w.id, 2) = 0)"""
    return [
        "insert into mdl_role (id, archetype, description) values (5, 'student', '')",
        "insert into mdl_modules (id, name) values (1, 'assign'), (2, 'quiz')",
        "insert into mdl_course_categories (id, name) values (1, 'Courses')",
        f"""insert into mdl_course (id, category, shortname, startdate, enddate)
            select n + 1, 1, concat('SUB', 100 + mod(n, {each_term}) / 4, '-', n), began, began + 120 * {DAY}
            from (select n, {first_day} + n / {each_term} * 182 * {DAY} as began from {_numbers(courses)}) c""",
        "insert into mdl_context (id, contextlevel, instanceid) select id, 50, id from mdl_course",
        "insert into mdl_enrol (id, enrol, courseid) select id, 'manual', id from mdl_course",
        "insert into mdl_course_sections (id, course) select id, id from mdl_course",
        f"""insert into mdl_user_enrolments (enrolid, userid, timestart, timeend)
            select id, 2 + n + {CLASS} * (((id - 1) / {2 * each_term} * {each_term} + mod(id - 1, {each_term})) / 4),
                startdate, 0
            from mdl_course, {_numbers(CLASS)}""",
        """insert into mdl_user (id, username, firstname, lastname, email)
            select distinct userid, userid, 'Learner', userid, concat(userid, '@example.org')
            from mdl_user_enrolments""",
        """insert into mdl_role_assignments (roleid, contextid, userid)
            select 5, enrolid, userid from mdl_user_enrolments""",
        f"insert into mdl_assign (id, course, intro, duedate, grade) {work}, {_numbers(PIECES)} where n >= 2",
        f"insert into mdl_quiz (id, course, intro, timeclose, grade) {work}, {_numbers(2)}",
        "update mdl_assign set teamsubmission = 1 where mod(id, 16) = 3",
        "insert into mdl_groups (id, courseid) select id * 5 + n, id from mdl_course, " + _numbers(5),
        """insert into mdl_groups_members (groupid, userid)
            select enrolid * 5 + mod(userid, 5), userid from mdl_user_enrolments""",
        """create temporary view work as select id, course, duedate as due_at, 1 as module, 'assign' as kind
            from mdl_assign union all select id, course, timeclose, 2, 'quiz' from mdl_quiz""",
        """insert into mdl_course_modules (course, module, instance, section)
            select course, module, id, course from work""",
        """insert into mdl_grade_items (id, courseid, itemtype, itemmodule, iteminstance, itemnumber)
            select 2 * id, course, 'mod', kind, id, 0 from work
            union all select 2 * id + 1, id, 'course', null, null, null from mdl_course""",
        f"""insert into mdl_assign_submission (assignment, userid, status, latest, timemodified)
            select w.id, ue.userid, 'submitted', 1, w.due_at - {DAY} {handed_in} and w.kind = 'assign'""",
        """insert into mdl_assign_grades (assignment, userid, grade, timemodified)
            select assignment, userid, 50, timemodified from mdl_assign_submission""",
        f"""insert into mdl_assign_user_flags (assignment, userid, extensionduedate)
            select assignment, userid, case when mod(id, 30) = 0 then timemodified + 7 * {DAY} else 0 end
            from mdl_assign_submission""",
        f"""insert into mdl_quiz_attempts (quiz, userid, attempt, uniqueid, layout, state, timefinish)
            select w.id, ue.userid, 1, row_number() over (), '', 'finished', w.due_at - {DAY}
            {handed_in} and w.kind = 'quiz'""",
        f"""insert into mdl_grade_grades (itemid, userid, finalgrade, timemodified)
            select 2 * w.id, ue.userid, 40 + mod(ue.id * w.id, 60), w.due_at {handed_in}
            union all select 2 * enrolid + 1, userid, 45 + 10 * mod(userid, 6), null from mdl_user_enrolments""",
        _log(today, "<"),
    ]


def _first_and_next(bench: Bench, log_rows: int) -> Iterator[Figure]:
    """The load sees the log up to the day before yesterday, and the night finds one day more."""
    url, product, root = bench.database(), bench.product(), Path(__file__).parents[1]
    today = int(datetime.now(UTC).timestamp()) // DAY * DAY
    timed([sys.executable, "-c", CREATE, url, *_site(log_rows, today)], {}, cwd=root)
    product.configure(product("queries", "moodle").out)
    first = product("load", url, "--at-risk", "Fail", "--at-risk", "Withdrawn")
    timed([sys.executable, "-c", YESTERDAY, url, _log(today, "=")], {}, cwd=root)
    night = timed([sys.executable, "-c", NIGHTS_READ], product.env)

    site, is_large = f"Moodle with about {log_rows:,} log rows", log_rows == SIZES["large"]
    share = night.seconds / first.seconds
    yield Figure(f"{site}, the first `load`", f"{first.seconds:.1f} s, {first.gigabytes:.1f} GB")
    yield Figure(
        f"{site}, the next night's read: starting Python, all six queries, the checks and storing",
        f"{night.seconds:.1f} s ({float(night.out):.1f} s once started), {night.gigabytes:.1f} GB: {share:.0%}",
        target="under 10% of the load" if is_large else "",
        met=share < 0.1 if is_large else None,
    )


def moodle_log(bench: Bench) -> Iterator[Figure]:
    for log_rows in SIZES.values():
        yield from _first_and_next(bench, log_rows)
