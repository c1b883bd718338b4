"""A simulated Moodle site, in tables that are built from Moodle's own definitions."""

import json
import re
from collections import defaultdict
from datetime import datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import sqlalchemy

SCHEMA = Path(__file__).parent / "schemas" / "moodle.txt"
# Moodle's type for an integer of more than so many digits.
INTEGERS = {
    "postgresql": {9: "bigint", 4: "integer", 0: "smallint"},
    "mysql": {9: "bigint", 6: "int", 4: "mediumint", 2: "smallint", 0: "tinyint"},
}
ROLES = {"student": 5, "editingteacher": 3, "guest": 6, "plain student": 9}
MODULES = {"assign": 1, "quiz": 17, "subsection": 19}

# Both have daylight saving and are far from UTC. The one that is taken will not pass midnight during the tests.
ZONE = next(zone for zone in map(ZoneInfo, ("Pacific/Auckland", "America/Anchorage")) if datetime.now(zone).hour < 23)
NOW = datetime.now(ZONE).date()


def day(days):
    return NOW + timedelta(days)


def at(days, hour=12, minute=0):
    """The Unix time on the college's clock, so many days from today."""
    return int(datetime.combine(day(days), time(hour, minute), ZONE).timestamp())


def engine_for(url):
    driver = url.replace("mysql:", "mysql+pymysql:").replace("postgresql:", "postgresql+psycopg2:")
    return sqlalchemy.create_engine(driver, poolclass=sqlalchemy.NullPool)


def _definitions():
    """Each table's name, with the words of its columns and indexes."""
    return {name: words for name, *words in map(str.split, SCHEMA.read_text().split("\n\n")[1:])}


def _column(word, dialect):
    name, kind, size, required, default = re.fullmatch(r"(\w+):(\w+)(?:\((.+)\))?(!)?(?:=(.*))?", word).groups()
    if kind == "int":
        sql_type = next(sql_type for digits, sql_type in INTEGERS[dialect.name].items() if int(size) > digits)
    elif kind == "text":
        sql_type = "longtext" if dialect.name == "mysql" else "text"
    else:
        sql_type = f"varchar({size})" if kind == "char" else f"numeric({size})"
    if kind == "char" and required and default is None:
        default = ""
    rules = " not null" * bool(required) + f" default '{default}'" * (default is not None)
    return f"{dialect.identifier_preparer.quote(name)} {sql_type}{rules}"


def create_tables(connection, prefix):
    dialect = connection.dialect
    key = "id bigint auto_increment primary key" if dialect.name == "mysql" else "id bigserial primary key"
    for name, words in _definitions().items():
        columns = [_column(word, dialect) for word in words if ":" in word]
        table = dialect.identifier_preparer.quote(prefix + name)
        connection.exec_driver_sql(f"create table {table} ({key}, {', '.join(columns)})")


def create_indexes(connection, prefix):
    for name, words in _definitions().items():
        table = connection.dialect.identifier_preparer.quote(prefix + name)
        for number, (kind, columns) in enumerate(word.split("(") for word in words if ":" not in word):
            kind = "unique index" if kind == "unique" else "index"
            connection.exec_driver_sql(f"create {kind} {prefix}{name}_{number} on {table} ({columns}")


def restriction(*conditions, op="&"):
    return json.dumps({"op": op, "c": conditions, "showc": [True] * len(conditions)}, separators=(",", ":"))


class Site:
    """Rows as Moodle writes them. Each method returns its main row, which may be changed until `write`."""

    def __init__(self):
        self.rows = defaultdict(list)
        self._ids = defaultdict(lambda: 1)
        for name, number in ROLES.items():
            names = (
                {"shortname": "student"}
                if name == "plain student"
                else {"shortname": f"role{number}", "archetype": name}
            )
            self.add("role", id=number, description="", sortorder=number, **names)
        for name, number in MODULES.items():
            self.add("modules", id=number, name=name)
        self.department = self.category("Science")

    def add(self, table, /, **cells):
        self._ids[table] += 1
        self.rows[table].append({"id": self._ids[table]} | cells)
        return self.rows[table][-1]

    def find(self, table, /, **cells):
        return [row for row in self.rows[table] if cells.items() <= row.items()]

    def one(self, table, /, **cells):
        return self.find(table, **cells)[0]

    def delete(self, table, /, **cells):
        self.rows[table] = [row for row in self.rows[table] if not cells.items() <= row.items()]

    def write(self, url, prefix):
        with engine_for(url).begin() as connection:
            for name in _definitions():
                connection.execute(sqlalchemy.table(prefix + name).delete())
                by_columns = defaultdict(list)
                for row in self.rows[name]:
                    by_columns[tuple(row)].append(row)
                for columns, rows in by_columns.items():
                    table = sqlalchemy.table(prefix + name, *map(sqlalchemy.column, columns))
                    connection.execute(table.insert(), rows)

    def category(self, *path):
        parent = 0
        for name in path:
            parent = self.add("course_categories", name=name, parent=parent)["id"]
        return parent

    def course(self, shortname, starts=-40, ends=60, **cells):
        usual = {"category": self.department, "fullname": shortname, "startdate": at(starts, 0), "enddate": at(ends)}
        course = self.add("course", shortname=shortname, **usual | cells)
        self.add("context", id=1000 + course["id"], contextlevel=50, instanceid=course["id"])
        self.add("enrol", enrol="manual", courseid=course["id"])
        self.add("grade_items", courseid=course["id"], itemtype="course", grademax=100)
        return course

    def learner(self, name, course, role="student", **enrolment):
        user = self.add("user", username=name, firstname=name, lastname="Doe", email=f"{name.replace(' ', '.')}@x.org")
        self.enrol(user, course, role, **enrolment)
        return user

    def enrol(self, user, course, role="student", **cells):
        began = course["startdate"] - 10 * 86400
        method = self.one("enrol", courseid=course["id"])["id"]
        usual = {"enrolid": method, "timestart": began, "timeend": 0, "timecreated": began, "timemodified": began}
        if role:
            self.add("role_assignments", roleid=ROLES[role], contextid=1000 + course["id"], userid=user["id"])
        return self.add("user_enrolments", userid=user["id"], **usual | cells)

    def unenrol(self, user):
        """From every course. Their submissions and the log stay."""
        for table in ("user_enrolments", "role_assignments", "groups_members", "grade_grades"):
            self.delete(table, userid=user["id"])

    def group(self, course, *members, **cells):
        group = self.add("groups", courseid=course["id"], **cells)
        for user in members:
            self.add("groups_members", groupid=group["id"], userid=user["id"])
        return group["id"]

    def section(self, course, **cells):
        return self.add("course_sections", course=course["id"], section=len(self.rows["course_sections"]), **cells)

    def _activity(self, kind, course, **cells):
        work = self.add(kind, course=course["id"], intro="", **{"grade": 100} | cells)
        place = {"course": course["id"], "module": MODULES[kind], "section": self.section(course)["id"]}
        self.add("course_modules", instance=work["id"], **place)
        item = {"courseid": course["id"], "itemtype": "mod", "itemmodule": kind, "itemnumber": 0}
        self.add("grade_items", iteminstance=work["id"], **item)
        return work

    def assignment(self, course, **cells):
        return self._activity("assign", course, **{"duedate": at(-10)} | cells)

    def quiz(self, course, **cells):
        return self._activity("quiz", course, **{"timeclose": at(-10), "sumgrades": 10} | cells)

    def module_of(self, work):
        return self.one(
            "course_modules", module=MODULES["assign" if "duedate" in work else "quiz"], instance=work["id"]
        )

    def item_of(self, work):
        return self.one("grade_items", itemmodule="assign" if "duedate" in work else "quiz", iteminstance=work["id"])

    def hand_in(self, user, work, when=None, **cells):
        """A team's submission has no user."""
        when, userid = at(-12) if when is None else when, user["id"] if user else 0
        if "duedate" in work:
            usual = {"status": "submitted", "timemodified": when, "latest": 1}
            return self.add("assign_submission", assignment=work["id"], userid=userid, **usual | cells)
        usual = {"state": "finished", "attempt": 1, "timefinish": when, "timemodified": when, "layout": "1,0"}
        usage = len(self.rows["quiz_attempts"])
        return self.add("quiz_attempts", quiz=work["id"], userid=userid, uniqueid=usage, **usual | cells)

    def mark(self, user, work, mark, **cells):
        """In the gradebook."""
        cells = {"itemid": self.item_of(work)["id"], "timemodified": at(-5)} | cells
        return self.add("grade_grades", userid=user["id"], finalgrade=mark, **cells)

    def total(self, user, course, mark, **cells):
        item = self.one("grade_items", courseid=course["id"], itemtype="course")
        cells = {"itemid": item["id"], "rawgrademax": item["grademax"]} | cells
        return self.add("grade_grades", userid=user["id"], finalgrade=mark, **cells)

    def click(self, user, course, when, **cells):
        context = {"contextid": 1000 + course["id"], "contextlevel": 50, "contextinstanceid": course["id"]}
        event = {"component": "core", "crud": "r", "edulevel": 2, "origin": "web", "timecreated": when} | cells
        return self.add("logstore_standard_log", userid=user["id"], courseid=course["id"], **context, **event)
