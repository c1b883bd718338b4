"""A simulated Canvas Data 2 replica on the real schema. Days count from the college's today."""

import itertools
import uuid
from collections import defaultdict
from contextlib import closing
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import psycopg2
from psycopg2.extras import execute_values

# Far from UTC, and chosen so that midnight is hours away while the tests run.
ZONE = ZoneInfo("Asia/Tokyo" if datetime.now(UTC).hour < 12 else "Pacific/Honolulu")
TODAY = datetime.now(ZONE).date()
LOGS = "canvas_logs.web_logs"
FILLERS = {"boolean": False, "timestamp": "2001-01-01", "inet": "192.0.2.1"}  # any other type takes "0"


def day(days):
    return TODAY + timedelta(days)


def at(days, clock="12:00"):
    """A time at the college, as the replica holds it."""
    return datetime.combine(day(days), time.fromisoformat(clock), ZONE).astimezone(UTC).replace(tzinfo=None)


def read_schema():
    """The statements that make it, and a value for each column that may not be null."""
    statements, fillers = ["create schema canvas", "create schema canvas_logs"], defaultdict(dict)
    blocks = (Path(__file__).parent / "schemas" / "canvas.txt").read_text().strip().split("\n\n")[1:]
    for table, *lines in map(str.splitlines, blocks):
        columns = []
        for kind, names in (line.split(": ") for line in lines):
            sql_type, filler = kind, FILLERS.get(kind, "0")
            if kind.startswith("enum"):
                values = ("__dap_unspecified__", *kind.split()[1:])
                sql_type, filler = f"{table}__{names.rstrip('!')}", values[0]
                statements.append(f"create type {sql_type} as enum {values}")
                sql_type += "[]" if kind.startswith("enum[]") else ""
            for name in names.split():
                columns.append(f'"{name.rstrip("!")}" {sql_type}')
                if name.endswith("!"):
                    columns[-1] += " not null"
                    fillers[table][name.rstrip("!")] = filler
        columns[0] += " primary key"
        statements.append(f"create table {table} ({', '.join(columns)})")
    return statements, fillers


class Canvas:
    """Rows are gathered, and written by `save`."""

    def __init__(self, url):
        self.url, self.ids = url, itertools.count(1)
        statements, self.fillers = read_schema()
        self.run(";".join(statements))
        self.unsaved, self.labels, self.first_section = defaultdict(list), {}, {}
        self.user_of = {}  # by name

    def run(self, statement, *values):
        with closing(psycopg2.connect(self.url)) as db, db:
            db.cursor().execute(statement, values or None)

    def save(self):
        with closing(psycopg2.connect(self.url)) as db, db:
            for table, rows in self.unsaved.items():
                names = list({name for row in rows for name in row})
                columns = ", ".join(f'"{name}"' for name in names)
                cells = [[row.get(name) for name in names] for row in rows]
                execute_values(db.cursor(), f"insert into {table} ({columns}) values %s", cells, page_size=5000)
        self.unsaved.clear()

    def add(self, table, **cells):
        table = table if "." in table else f"canvas.{table}"
        row = self.fillers[table] | ({"id": next(self.ids)} if "id" in self.fillers[table] else {}) | cells
        self.unsaved[table].append(row)
        return row.get("id")

    def term(self, name, start=None, end=None):
        return self.add("enrollment_terms", name=name, workflow_state="active", start_at=start, end_at=end)

    def course(self, code, term, **cells):
        cells = {"course_code": code, "enrollment_term_id": term, "workflow_state": "available"} | cells
        course = self.add("courses", **cells)
        self.first_section[course] = self.section(course)
        return course

    def section(self, course, **cells):
        return self.add("course_sections", course_id=course, workflow_state="active", **cells)

    def user(self, name, **cells):
        if name not in self.user_of:
            self.user_of[name] = self.add("users", **{"name": name, "workflow_state": "registered"} | cells)
        return self.user_of[name]

    def enrol(self, name, course, state="active", *, section=None, changed=-300, total=None, scores=None, **cells):
        """`changed` is the day on which it took its state."""
        usual = {
            "user_id": self.user(name),
            "course_id": course,
            "course_section_id": section or self.first_section[course],
            "type": "StudentEnrollment",
            "workflow_state": state,
            "created_at": at(-300),
            "updated_at": at(changed),
            "completed_at": at(changed) if state == "completed" else None,
        }
        enrolment = self.add("enrollments", **usual | cells)
        self.add("enrollment_states", enrollment_id=enrolment, state=state, updated_at=at(changed))
        totals = dict.fromkeys(("current_score", "unposted_current_score"), total)
        totals |= dict.fromkeys(("final_score", "unposted_final_score"), total or 0) | (scores or {})
        score_state = "deleted" if state == "deleted" else "active"
        self.add("scores", enrollment_id=enrolment, course_score=True, workflow_state=score_state, **totals)
        return enrolment

    def assignment(self, course, types="online_upload", **cells):
        usual = {
            "context_id": course,
            "context_type": "Course",
            "workflow_state": "published",
            "submission_types": f"{{{types}}}",
            "grading_type": "points",
            "points_possible": 10,
            "due_at": at(-10, "23:59:59"),
        }
        return self.add("assignments", **usual | cells)

    def submission(self, name, assignment, **cells):
        usual = {
            "user_id": self.user(name),
            "assignment_id": assignment,
            "workflow_state": "unsubmitted",
            "created_at": at(-300),
            "updated_at": at(-300),
            "cached_due_date": at(-10, "23:59:59"),
            "anonymous_id": "a1b2c",
        }
        return self.add("submissions", **usual | cells)

    def _label(self, table, value):
        if value and (table, value) not in self.labels:
            self.labels[table, value] = self.add(f'canvas_logs."{table}"', value=value)
        return self.labels.get((table, value))

    def request(self, name, course, moment, controller="courses", action="show", **cells):
        self.add(
            LOGS,
            id=str(uuid.UUID(int=next(self.ids))),
            timestamp=moment,
            user_id=self.user(name),
            course_id=course,
            web_application_controller=self._label("Controller", controller),
            web_application_action=self._label("Action", action),
            **cells,
        )


def sent(days, clock="12:00", kind="online_upload"):
    """The cells of a submission that was handed in."""
    return {"workflow_state": "submitted", "submission_type": kind, "submitted_at": at(days, clock), "attempt": 1}


def marked(score, days, **cells):
    """The cells of a submission that a teacher has marked, and whose mark is posted."""
    usual = {"workflow_state": "graded", "score": score, "grader_id": 1, "grade_matches_current_submission": True}
    return usual | {"graded_at": at(days), "posted_at": at(days)} | cells
