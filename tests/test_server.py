"""The private server, and other people's."""

import os
import pwd
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg2
import pytest
from support import Threshold

from threshold_core.runtime import programs, server


@pytest.mark.parametrize("name", ["short", "a long, odd 'name' \"é$ " + "x" * 100])
def test_the_server_starts_on_demand_connects_as_printed_and_stops(tmp_path, name):
    threshold = Threshold(tmp_path / name, None)
    try:
        racing = [threshold.spawn("status") for _ in range(3)]
        assert [process.wait() for process in racing] == [0, 0, 0]
        url = threshold.json("status")["database_url"]
        cursor = psycopg2.connect(url).cursor()
        cursor.execute("select count(*), current_setting('listen_addresses') from threshold.review_queue")
        assert cursor.fetchall() == [(0, "")]
        assert (threshold.home / "postgres").stat().st_mode & 0o077 == 0
    finally:
        assert threshold.json("down") == {"stopped": True}
    with pytest.raises(psycopg2.OperationalError):
        psycopg2.connect(url)
    assert threshold.json("down") == {"stopped": False}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_cannot_connect_even_if_the_home_is_open(private):
    private("status")
    private.home.chmod(0o755)
    nobody = pwd.getpwnam("nobody")
    entered = subprocess.run(["ls", "postgres"], cwd=private.home, user=nobody.pw_uid, capture_output=True, text=True)
    assert "Permission denied" in entered.stderr


def test_with_no_server_installed_one_is_fetched(private, monkeypatch):
    monkeypatch.setattr(programs, "installed", lambda _: [])
    private("status")
    assert Path(private.home, "postgres", "PG_VERSION").read_text().strip() == str(programs.FETCHED)


def test_an_empty_database_is_migrated_and_a_newer_one_refused(tmp_path, new_database):
    threshold = Threshold(tmp_path / "home", new_database("template0").replace("postgresql:", "postgresql+psycopg:"))
    assert threshold.json("status")["data"] is None
    assert threshold("export", "flags").out.startswith(
        "flag_id,learner_id,course,term,score,threshold,as_of,status,decision_id,must_not_be_used_for"
    )
    assert not (threshold.home / "postgres").exists()
    threshold.sql("update alembic_version set version_num = '9999'")
    assert "newer Threshold" in threshold("status", code=1).err


def test_passwords_reach_no_output(tmp_path, new_database):
    working = new_database().replace("threshold@", "threshold:s3cret@")
    nowhere = server.url(tmp_path)
    for url, code in [
        (working, 0),
        (working.replace(":s3cret", "") + "&password=s3cret", 0),
        (nowhere.replace("threshold@", "threshold:s3cret@"), 1),
        ("postgresql://me:s3cret%zz@/db", 2),
        ("postgresql://me:p@s3cret@127.0.0.1/db", 2),
        ("mysql://me:s3cret@/db", 2),
    ]:
        result = Threshold(tmp_path / "home", url)("status", "--json", code=code)
        assert "s3cret" not in result.out + result.err


def test_a_bad_setting_is_named(threshold):
    for text, name in [("first_dya = 3", "first_dya"), ("time_zone = 'Mars/Base'", "time_zone"), ("= 3", "line 1")]:
        threshold.configure(text)
        assert name in threshold("status", code=2).err


@pytest.mark.skipif(os.geteuid(), reason="only root adds an account")
def test_homes_that_start_together_on_a_new_machine_get_one_account(monkeypatch):
    name = f"threshold-test-{os.getpid()}"
    monkeypatch.setattr(server, "ACCOUNT", name)
    try:
        with ThreadPoolExecutor(6) as pool:
            accounts = [pool.submit(server._account) for _ in range(6)]
        assert {account.result().pw_uid for account in accounts} == {pwd.getpwnam(name).pw_uid}
    finally:
        subprocess.run(["/usr/sbin/userdel", name], check=False)
        Path(f"/run/{name}.lock").unlink(missing_ok=True)
