"""On somebody else's PostgreSQL: in a schema that its administrator made, and behind PgBouncer."""

import uuid
from contextlib import closing

import psycopg2
import pytest
from page_support import Client
from pgbouncer_support import pgbouncer
from psycopg2.extensions import parse_dsn
from support import TODAY, Threshold, export_on, later

from threshold_core.api.session import connection_string
from threshold_core.runtime import backups
from threshold_core.store.schema import REVISIONS


@pytest.fixture
def tenant(new_database, tmp_path):
    """Its role may fill the schema, and neither make nor drop one. `reader` may read what the role makes."""
    url, role = new_database("template0"), f"app_{uuid.uuid4().hex}"
    with closing(psycopg2.connect(url)) as connection:
        connection.autocommit = True
        connection.cursor().execute(
            f"""create role {role} login; create role {role}_reader; create role {role}_bi; create schema threshold;
            grant usage, create on schema threshold to {role}; grant usage on schema threshold to {role}_reader;
            alter default privileges for role {role} in schema threshold grant select on tables to {role}_reader"""
        )
        threshold = Threshold(tmp_path / "home", url.replace("threshold@", f"{role}@"))
        threshold.role, threshold.administrator = role, connection.cursor()
        yield threshold


def test_nights_and_casework_through_a_pool_of_transactions(tenant, college, simulated, tmp_path):
    with pgbouncer(tmp_path, tenant.url) as pools:
        pooled = Threshold(tenant.home, f"{pools}transactions")
        pooled.load_folder(export_on(simulated, TODAY))
        assert pooled.scores_on(TODAY).equals(college.scores())
        pooled.night(export_on(simulated, later(1)), later(1))
        kept, erased, *_ = pooled.export("cases")["learner_id"]
        pooled.hire("dana", "approver")
        assert kept in Client(pooled, "dana").get("").text
        pooled("review", "--learner", kept, "confirm", "--by", "Ravi")
        assert pooled.export("contacts")["learner_id"].tolist() == [kept]
        pooled("erase", erased, "--by", "Priya")
        assert erased not in str(pooled.everything())
        assert kept in pooled("audit", kept).out
        assert pooled.json("status")["decision"]["state"] == "in force"

        assert "at PostgreSQL itself" in pooled("backup", tmp_path / "backup", code=2).err
        Threshold(tenant.home, f"{pools}sessions")("backup", tmp_path / "backup")


def test_restore_keeps_the_schema_and_its_grants(tenant, college, tmp_path):
    def rights():
        tenant.administrator.execute(
            """select oid, nspowner, nspacl::text, has_table_privilege(%s, 'threshold.learners', 'select'),
                has_column_privilege(%s, 'threshold.course_runs', 'course', 'select'),
                has_table_privilege(%s, 'threshold.cases', 'select'),
                has_table_privilege(%s, 'threshold.cases', 'select'),
                has_table_privilege(%s, 'threshold.learners', 'select')
            from pg_namespace where nspname = 'threshold'""",
            [f"{tenant.role}_{who}" for who in ("reader", "bi", "reader", "bi", "bi")],
        )
        return tenant.administrator.fetchone()

    assert (
        f'grant usage on schema threshold to "{tenant.role}_bi"'
        in tenant("grant-reading", f"{tenant.role}_bi", code=1).err
    )
    tenant.administrator.execute(
        f"""revoke select on threshold.learners from {tenant.role}_reader; set role {tenant.role};
        grant select (course) on threshold.course_runs to {tenant.role}_bi; reset role;
        create view public.report as table threshold.cases"""
    )
    before = rights()
    assert before[3:] == (False, True, True, True, False)
    college("backup", tmp_path / "backup")
    (tmp_path / "short").write_bytes((tmp_path / "backup").read_bytes()[:-5000])
    tenant("restore", tmp_path / "short", code=2)
    assert "public.report" in tenant("restore", tmp_path / "backup", code=2).err
    tenant.administrator.execute("drop view public.report")
    with college.connected() as db:
        db.run("update alembic_version set version_num = '9999'")
        backups.backup(db, tmp_path / "newer")
        db.run("update alembic_version set version_num = %(it)s", it=REVISIONS[-1])
    assert "The backup has schema 9999" in tenant("restore", tmp_path / "newer", code=1).err
    tenant("restore", tmp_path / "backup")
    assert rights() == before
    assert tenant.everything() == college.everything()


def test_a_connections_unrelated_extras_are_left_out():
    extras = {"sslmode": "require", "iam": False, "cursor": "dictcursor", "ssh": {"port": 22}, "connect_timeout": 5}
    fields = {"host": "db.college.test", "password": "it's a = b", "dbname": "records"}
    assert parse_dsn(connection_string(extras | fields)) == fields | {"sslmode": "require", "connect_timeout": "5"}
