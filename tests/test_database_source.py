"""A database as the source, and the shipped queries on simulated rows in Moodle's and Canvas's tables."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy
from support import TODAY, learners_table

from threshold_core.demo.simulate import known_before, simulate
from threshold_core.domain.errors import Unavailable
from threshold_core.night.refresh import refresh
from threshold_core.store import loads

AT_RISK = ("--at-risk", "Fail", "--at-risk", "Withdrawn")
SMALL = simulate(TODAY, learners=12, terms=2)

# The columns that the queries use, with the published names and types.
MOODLE = """
create table mdl_course (id bigint, shortname varchar(255), startdate bigint, enddate bigint);
create table mdl_user (id bigint, firstname varchar(100), lastname varchar(100), email varchar(100), deleted smallint);
create table mdl_enrol (id bigint, courseid bigint);
create table mdl_user_enrolments (
    enrolid bigint, userid bigint, status bigint, timestart bigint, timeend bigint, timemodified bigint);
create table mdl_role (id bigint, archetype varchar(30));
create table mdl_context (id bigint, contextlevel bigint, instanceid bigint);
create table mdl_role_assignments (roleid bigint, contextid bigint, userid bigint);
create table mdl_grade_items (id bigint, courseid bigint, itemtype varchar(30), grademin numeric(10, 5),
    grademax numeric(10, 5), gradepass numeric(10, 5));
create table mdl_grade_grades (itemid bigint, userid bigint, finalgrade numeric(10, 5));
create table mdl_logstore_standard_log (userid bigint, courseid bigint, realuserid bigint, component varchar(100),
    edulevel smallint, origin varchar(10), timecreated bigint);
create table mdl_assign (id bigint, course bigint, duedate bigint, grade bigint);
create table mdl_assign_submission (
    assignment bigint, userid bigint, status varchar(10), attemptnumber bigint, timemodified bigint);
create table mdl_assign_grades (
    assignment bigint, userid bigint, grade numeric(10, 5), attemptnumber bigint, timemodified bigint);
"""
CANVAS = """
create schema canvas;
create schema canvas_logs;
create type canvas.enrollments__workflow_state as enum ('active', 'completed', 'inactive', 'deleted', 'invited');
create type canvas.enrollments__type as enum ('StudentEnrollment', 'StudentViewEnrollment', 'TeacherEnrollment');
create table canvas.enrollment_terms (id bigint, name varchar(255), start_at timestamp, end_at timestamp);
create table canvas.courses (id bigint, course_code varchar(255), enrollment_term_id bigint,
    workflow_state varchar(255), start_at timestamp, conclude_at timestamp);
create table canvas.users (id bigint, name varchar(255));
create table canvas.enrollments (id bigint, user_id bigint, course_id bigint, type canvas.enrollments__type,
    workflow_state canvas.enrollments__workflow_state, created_at timestamp, updated_at timestamp,
    completed_at timestamp);
create table canvas.scores (
    enrollment_id bigint, course_score boolean, workflow_state varchar(255), final_score float8, override_score float8);
create table canvas.assignments (id bigint, context_id bigint, context_type varchar(255), workflow_state varchar(255),
    due_at timestamp, points_possible float8);
create table canvas.submissions (user_id bigint, assignment_id bigint, workflow_state varchar(255),
    submitted_at timestamp, score float8, graded_at timestamp);
create table canvas_logs.web_logs (user_id bigint, course_id bigint, real_user_id bigint, "timestamp" timestamp,
    web_application_controller varchar(255), web_application_action varchar(255));
"""

# The simulated tables with numbers for ids. Times are 20:00 UTC on the day before, which is morning in ZONE.
ZONE = "Pacific/Auckland"
NUMBERED = """
create function utc(day timestamp) returns timestamp return day - interval '4 hours';
create function unix(day timestamp) returns bigint return extract(epoch from utc(day));
create table c as select row_number() over (order by term, course) as id, * from courses;
create table a as select row_number() over (order by assessment_id) as id, c.id as run, assessments.*
    from assessments join c using (course, term);
create table e as select row_number() over () as id, c.id as run, enrolments.*
    from enrolments join c using (course, term);
create table clicks as select c.id as run, activity.*
    from activity join c using (course, term), generate_series(1, count);
create table s as select a.id, submissions.* from submissions join a using (assessment_id);
"""
# Beside the simulated rows are others that must not count: staff (user 99999), scripts, drafts and closed courses.
IN_MOODLE = """
insert into mdl_course select id, course || ' #' || id, unix(starts_on), unix(ends_on) from c;
insert into mdl_course values (100, 'Site', 0, 0), (101, 'Open-ended', 1600000000, 0);
insert into mdl_user select distinct learner_id, 'Simulated', 'Person', email, 0 from e;
insert into mdl_user values (99999, 'Simulated', 'Teacher', '', 0);
insert into mdl_enrol select id, id from c union all select -id, id from c;
insert into mdl_user_enrolments select run, learner_id, (withdrawn_on is not null)::int, unix(enrolled_on), 0,
    unix(coalesce(withdrawn_on, enrolled_on)) from e;
insert into mdl_user_enrolments select -run, learner_id, 1, unix(enrolled_on), 0, unix(enrolled_on) from e;
insert into mdl_user_enrolments select id, 99999, 0, 0, 0, 0 from c;
insert into mdl_role values (5, 'student'), (3, 'editingteacher');
insert into mdl_context select id, 50, id from c;
insert into mdl_role_assignments select 5, run, learner_id from e union all select 3, id, 99999 from c;
insert into mdl_grade_items select id, id, 'course', 0, 100, id % 2 * 70 from c;
insert into mdl_grade_items select -id, id, 'mod', 0, 100, 0 from c;
insert into mdl_grade_grades select run, learner_id, 49 + run % 2 * 20 + (outcome = 'Pass')::int from e;
insert into mdl_logstore_standard_log select learner_id, run, null, kind, 2, 'web', unix(date) from clicks;
insert into mdl_logstore_standard_log select learner_id, run, real, 'page', level, origin, unix(enrolled_on)
    from e, (values (99999, 2, 'web'), (null, 2, 'cli'), (null, 1, 'web')) others (real, level, origin);
insert into mdl_logstore_standard_log select 99999, id, null, 'page', 2, 'web', unix(starts_on) from c;
insert into mdl_assign select id, run, unix(due_on), weight from a union all select 1000, 101, 0, 100;
insert into mdl_assign_submission select id, learner_id, 'submitted', 0, unix(submitted_on) from s;
insert into mdl_assign_submission select id, learner_id, 'draft', 1, unix(submitted_on) from s;
insert into mdl_assign_grades select id, learner_id, coalesce(score, -1), 0,
    unix(coalesce(graded_on, submitted_on)) from s;
"""
IN_CANVAS = """
insert into canvas.enrollment_terms select min(id), term, utc(starts_on), utc(ends_on) from c group by 2, 3, 4;
insert into canvas.courses select c.id, course, t.id, 'available'
    from c join canvas.enrollment_terms t on t.name = term;
insert into canvas.courses values (100, 'Unpublished', 1, 'claimed');
insert into canvas.users select distinct learner_id, name from e union all select 99999, 'Simulated Teacher';
insert into canvas.enrollments select id, learner_id, run, 'StudentEnrollment',
    (case when withdrawn_on is null then 'active' else 'deleted' end)::canvas.enrollments__workflow_state,
    utc(enrolled_on), utc(coalesce(withdrawn_on, enrolled_on)) from e;
insert into canvas.enrollments select -id, learner_id, run, 'StudentEnrollment', 'deleted', utc(enrolled_on),
    utc(enrolled_on) from e;
insert into canvas.enrollments select 0, 99999, id, 'TeacherEnrollment', 'active', starts_on, starts_on from c;
insert into canvas.scores select id, true, 'active', 59 + (outcome = 'Pass')::int from e;
insert into canvas.scores select id, false, 'active', 100 from e;
insert into canvas_logs.web_logs select learner_id, run, null, utc(date), kind, 'show' from clicks;
insert into canvas_logs.web_logs select learner_id, run, real, utc(enrolled_on), 'page', action
    from e, (values (99999, 'show'), (null, 'ping')) others (real, action);
insert into canvas.assignments select id, run, 'Course', 'published', utc(due_on), weight from a;
insert into canvas.assignments values (1000, 1, 'Course', 'deleted'), (1001, 100, 'Course', 'published');
insert into canvas.submissions select learner_id, id, 'graded', utc(submitted_on), score, utc(graded_on) from s;
insert into canvas.submissions select learner_id, 1000, 'graded', utc(submitted_on) from s;
"""


def put(url, tables, script=""):
    engine = sqlalchemy.create_engine(url.replace("postgresql:", "postgresql+psycopg2:"), poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        for name, table in tables.items():
            table.to_sql(name, connection, index=False, if_exists="replace")
        if script:
            connection.connection.cursor().execute(script)
    return url


def queries(names):
    return "".join(f"[tables.{name}]\nquery = \"select * from {name} where 'a:b' like '%' -- all\"\n" for name in names)


def stored(threshold):
    """Each course run's roster and events, as stored."""
    return threshold.sql("select roster, attributes, activity, submissions, assessments from partitions order by part")


def test_postgresql_and_sqlite_store_what_files_do(fresh, new_database, tmp_path):
    files = fresh()
    files.load_folder(SMALL)
    with closing(sqlite3.connect(tmp_path / "records.db")) as connection:
        for name, table in SMALL.items():
            table.to_sql(name, connection, index=False)
    for url in (put(new_database("template0"), SMALL), f"sqlite:///{tmp_path}/records.db"):
        threshold = fresh()
        threshold.configure(queries(SMALL))
        threshold("load", url, *AT_RISK)
        assert stored(threshold) == stored(files)
        before = threshold.everything()
        for query in ("delete from courses returning *", "select 1; commit; delete from courses", "select nonesuch"):
            threshold.configure(queries(["enrolments"]) + f"[tables.courses]\nquery = '{query}'")
            assert "The courses query failed" in threshold("load", url, *AT_RISK, code=2).err
        assert threshold.everything() == before
        threshold.configure(queries(SMALL))
        assert threshold.json("load", url, *AT_RISK, "--dry-run")["tables"][0]["rows"] == len(SMALL["courses"])


def test_each_night_asks_again_and_an_unchanged_answer_changes_nothing(threshold, new_database):
    table = learners_table()
    url = put(new_database("template0"), {"learners": table}, "create sequence counter")
    threshold.configure(queries(["learners"]))
    threshold("load", url, "--at-risk", "Fail")
    assert len(threshold.scores_on()) == 100
    assert not threshold.json("run")["changed"]
    put(url, {"learners": table.head(495)})
    assert threshold.json("run")["population"] == 95
    threshold.configure("[tables.learners]\nquery = \"select *, nextval('counter') from learners\"")
    assert "read-only transaction" in threshold("load", url, "--at-risk", "Fail", code=2).err


def test_the_password_comes_from_the_environment_and_goes_nowhere(threshold, new_database):
    url = put(new_database("template0"), {"learners": learners_table()})
    secret = "p@ss/w0rd"
    with threshold.connected() as db:
        db.run("create role guarded superuser login password %(secret)s", secret=secret)
        rules = Path(sqlalchemy.make_url(url).query["host"], "pg_hba.conf")
        rules.write_text(f"local all guarded scram-sha-256\n{rules.read_text()}")
        db.run("select pg_reload_conf(), pg_sleep(0.2)")
    url = url.replace("threshold@", "guarded@")
    threshold.configure(queries(["learners"]))
    for given in (url.replace("@", f":{secret}@"), f"{url}&password={secret}", f"not a scheme://{secret}"):
        assert "w0rd" not in threshold("load", given, code=2).err
    threshold.env["THRESHOLD_SOURCE_PASSWORD"] = "wrong"
    assert "password authentication failed" in threshold("load", url, code=2).err
    threshold.env["THRESHOLD_SOURCE_PASSWORD"] = secret
    said = threshold("load", url, "--at-risk", "Fail")
    assert "w0rd" not in f"{said} {threshold.everything()}"
    with threshold.connected() as db, pytest.raises(Unavailable):  # which a night retries
        loaded = loads.latest(db)
        gone = loaded.source.model_copy(update={"path": url.replace("/test_", "/gone_")})
        refresh(db, replace(loaded, source=gone), TODAY)


def as_in_an_lms():
    """Simulated terms, the last of which is under way by the real clock, and with numbers for ids."""
    today = pd.Timestamp.now(ZONE).date()
    tables = known_before(simulate(today, learners=12, terms=2), today)
    for name, table in tables.items():
        dates = {key: pd.to_datetime(table[key]) for key in table if key.endswith("_on")}
        ids = {"learner_id": table["learner_id"].str[1:].astype(int)} if "learner_id" in table else {}
        tables[name] = table.assign(**dates, **ids)
    return tables


def renamed_as_by_the_queries(tables, *, term_is_month):
    runs = tables["courses"].sort_values(["term", "course"])
    names = runs[["course", "term"]].assign(
        new_course=runs["course"] + [f" #{number + 1}" for number in range(len(runs))],
        new_term=runs["starts_on"].dt.strftime("%Y-%m") if term_is_month else runs["term"],
    )
    numbers = {name: number + 1 for number, name in enumerate(sorted(tables["assessments"]["assessment_id"]))}
    renamed = {}
    for name, table in tables.items():
        if "course" in table:
            table = table.merge(names).drop(columns=["course", "term"]).rename(columns=lambda c: c.removeprefix("new_"))
        renamed[name] = (
            table.assign(assessment_id=table["assessment_id"].map(numbers)) if "assessment_id" in table else table
        )
    return renamed | {"enrolments": renamed["enrolments"].drop(columns=["gender", "disability"])}


@pytest.mark.parametrize(
    ("product", "script"), [("moodle", MOODLE + IN_MOODLE), ("canvas", CANVAS + IN_CANVAS)], ids=["moodle", "canvas"]
)
def test_the_shipped_queries_recover_the_simulated_tables(threshold, new_database, product, script):
    tables = as_in_an_lms()
    url = put(new_database("template0"), tables, NUMBERED + script)
    threshold.load_folder(renamed_as_by_the_queries(tables, term_is_month=product == "moodle"))
    expected = stored(threshold)
    threshold.configure(f"time_zone = '{ZONE}'" + threshold("queries", product).out)
    threshold("load", url, *AT_RISK, "--replace")
    assert stored(threshold) == expected
    if product == "canvas":  # whose web logs forget all but recent weeks
        put(url, {}, "delete from canvas_logs.web_logs where timestamp < now() - interval '30 days'")
        threshold("load", url, *AT_RISK)
        assert stored(threshold) == expected
