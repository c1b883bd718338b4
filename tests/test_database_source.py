"""A database as the source."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
import sqlalchemy
from platform_support import AT_RISK, activity
from support import TODAY, learners_table

from threshold_core.demo.simulate import known_before, simulate
from threshold_core.domain.errors import BadInput, Unavailable
from threshold_core.domain.settings import Settings
from threshold_core.night.refresh import refresh
from threshold_core.sources.read.placeholders import Placeholders
from threshold_core.store import loads

SMALL = simulate(TODAY, learners=12, terms=2)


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
        refresh(db, replace(loaded, source=gone), TODAY, 60)


def test_a_night_asks_only_for_recent_days_and_stores_what_a_whole_export_would(fresh, new_database):
    today = Settings().today()
    whole, url = simulate(today, learners=12, terms=2), new_database("template0")
    threshold, files = fresh(), fresh()
    recent = "select a.* from activity a join ${courses} c using (course, term) where date >= ${since}"
    threshold.configure(queries(set(whole) - {"activity"}) + f"[tables.activity]\nquery = '{recent}'")
    threshold("load", put(url, known_before(whole, today - timedelta(9))), *AT_RISK)
    files.load_folder(known_before(whole, today))
    put(url, known_before(whole, today), f"update activity set count = 999 where date < '{today - timedelta(12)}'")
    threshold("train", code=None)
    assert (
        activity(threshold, today)
        .drop(columns="enrolment_key")
        .equals(activity(files, today).drop(columns="enrolment_key"))
    )


def test_only_our_placeholders_are_filled_in():
    queries = {"courses": "select '${other}', '{{1}}', ${since_unix}, ${since};", "a": "${b}", "b": "${a}"}
    placeholders = Placeholders(queries, "postgresql", ZoneInfo("Asia/Tokyo"), date(2026, 1, 2))
    assert placeholders.query("courses") == "select '${other}', '{{1}}', 1767279600, '2026-01-02'"
    with pytest.raises(BadInput, match="includes itself"):
        placeholders.query("a")


@pytest.mark.parametrize("backend", ["postgresql", "sqlite"])
def test_a_query_that_runs_out_of_time_says_so_and_is_not_one_to_retry(threshold, new_database, tmp_path, backend):
    (tmp_path / "records.db").touch()
    url = new_database("template0") if backend == "postgresql" else f"sqlite:///{tmp_path}/records.db"
    put(url, {"learners": learners_table(), "pause": pd.DataFrame({"steps": [1]})})
    counting = "with recursive n (i) as (select 1 union all select i + 1 from n, pause where i < steps)"
    query = f"{counting} select * from learners where (select count(*) from n) > 0"
    threshold.configure(f"query_seconds = 1\n[tables.learners]\nquery = '{query}'")
    threshold("load", url, "--at-risk", "Fail")
    put(url, {"pause": pd.DataFrame({"steps": [2_000_000_000]})})
    assert "The learners query ran out of time, after 1 second." in threshold("run", code=2).err
