"""Behind the documented TLS proxy, and inside an Airflow that is not the home's own."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import httpx
import pytest
from airflow_support import free_port, log_in, until
from alert_support import SECRET_PATH, inbox_in
from login_support import PASSWORD, documented, listed
from proxy_support import proxy
from support import learners_table

from threshold_core.runtime import server


def test_a_reviewer_works_through_the_documented_proxy(private, browser, tmp_path):
    inner, outer = free_port(), free_port()
    private.configure(f"port = {inner}\npublic_url = 'https://127.0.0.1:{outer}'")
    private.load_table(learners_table())
    private.scores_on()
    kept = private.json("user", "add", "ravi", "--role", "reviewer", "--course", "*")["password_file"]
    pages = private.json("up")["pages"]

    with proxy(tmp_path, outer=outer, inner=inner):
        page = browser.new_page(ignore_https_errors=True)
        page.goto(pages)
        page.get_by_label("Username").fill("ravi")
        page.get_by_label("Password").fill(Path(kept).read_text().strip())
        page.keyboard.press("Enter")
        page.wait_for_url(pages)
        page.get_by_role("button", name="Confirm").first.click()
        page.wait_for_url(f"{pages}?*done=*")
        assert list(private.export("contacts")["confirmed_by"]) == ["ravi"]
        assert [cookie["secure"] for cookie in page.context.cookies() if cookie["name"] == "_token"] == [True]
        assert page.goto(f"https://127.0.0.1:{outer}/execution/health").status == 404


def test_inside_another_airflow_without_fab(threshold, tmp_path):
    port, home = free_port(), tmp_path / "unused"
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags" / "threshold.py").write_text(
        "from threshold_dags.threshold_nightly import nightly  # an Airflow DAG\n"
    )
    env = os.environ | {"AIRFLOW_HOME": str(tmp_path), "THRESHOLD_HOME": str(home), "THRESHOLD_DATABASE_URL": ""}
    env |= {"AIRFLOW__CORE__LOAD_EXAMPLES": "false", "AIRFLOW__API__HOST": "127.0.0.1", "AIRFLOW__API__PORT": str(port)}

    def airflow(*arguments):
        return subprocess.run([sys.executable, "-m", "airflow", *arguments], env=env, capture_output=True, text=True)

    airflow("db", "migrate")
    without = airflow("dags", "test", "threshold_nightly")
    assert without.returncode != 0
    assert "Threshold has no database here" in without.stdout + without.stderr
    assert not home.exists()

    threshold.load_table(learners_table())
    threshold.decide()
    with_extras = f"{threshold.url}&cursor=dictcursor&owner=data-team"
    assert airflow("connections", "add", "threshold", "--conn-uri", with_extras).returncode == 0
    assert airflow("dags", "test", "threshold_nightly").returncode == 0
    assert len(threshold.export("flags")) > 0
    assert not server.stop(home)

    with inbox_in(tmp_path) as inbox, mock.patch.dict(threshold.env, AIRFLOW_HOME=str(tmp_path)):
        assert "No alert can be sent" in threshold("alert-test", code=2).err
        airflow(
            "connections", "add", "threshold_webhook", "--conn-uri", inbox.environment["AIRFLOW_CONN_THRESHOLD_WEBHOOK"]
        )
        threshold.configure("alert_emails = ['staff@college.test']")
        said = threshold("alert-test", code=1).out
        assert said.endswith("was not sent. Airflow has no Connection smtp_default.\nThe webhook was sent.\n")
        assert [hook.path for hook in inbox.hooks] == [SECRET_PATH]

    with (tmp_path / "api.log").open("w") as log:
        api = subprocess.Popen([sys.executable, "-m", "airflow", "api-server"], env=env, stdout=log, stderr=log)
    try:
        until(lambda: "Application startup complete" in (tmp_path / "api.log").read_text())
        refused = httpx.get(f"http://127.0.0.1:{port}/threshold/", timeout=60, trust_env=False)
        assert (refused.status_code, "FAB auth manager" in refused.text) == (503, True)
    finally:
        api.terminate()
        api.wait()


@pytest.mark.parametrize("file_with", ["threshold_plugins.webserver_config", "AUTH_ROLES_MAPPING"])
def test_inside_another_airflow_with_each_documented_ldap_file(threshold, new_database, tmp_path, file_with):
    from ldap_support import BIND_PASSWORD, slapd

    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    threshold.env |= {
        "AIRFLOW_HOME": str(tmp_path),
        "AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": new_database("template0").replace(":", "+psycopg2:", 1),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(port),
        "AIRFLOW__FAB__SESSION_MAX_LIFETIME_MINUTES": "720",
        "THRESHOLD_LDAP_PASSWORD": BIND_PASSWORD,
    }
    env = os.environ | threshold.env

    def status(name):
        return log_in(url, name, PASSWORD).get("threshold/").status_code

    with slapd(tmp_path) as directory, (tmp_path / "api.log").open("w") as log:
        address = f'"{directory.url}"\nca_file = "{directory.certificate}"'
        file = documented("python", file_with).replace("ldaps://ldap.example.edu", directory.url)
        file = file.replace("/etc/ssl/certs/ca-certificates.crt", str(directory.certificate))
        (tmp_path / "webserver_config.py").write_text(file)
        commands = ["airflow db migrate", documented("sh", "airflow roles create")]
        if "AUTH_" not in file:
            threshold.configure(documented("toml", "[ldap]").replace('"ldaps://ldap.example.edu"', address))
            commands.pop()
        for command in commands:
            subprocess.run([sys.executable, "-m", *shlex.split(command)], env=env, check=True, capture_output=True)
        api = subprocess.Popen([sys.executable, "-m", "airflow", "api-server"], env=env, stdout=log, stderr=log)
        try:
            until(lambda: "Application startup complete" in (tmp_path / "api.log").read_text(), 90)
            directory.add("ravi", "advisers", "it", mail="ravi@example.edu")
            threshold("user", "add", "ravi", "--course", "BIO101")
            assert status("ravi") == 200
            ravi = listed(threshold)["ravi"]
            assert (ravi["roles"], ravi["email"]) == (["reviewer", "operator"], "ravi@example.edu")
            assert "course:bio101" in ravi["routes"]
            directory.leave("ravi", "advisers")
            assert status("ravi") == 403

            directory.add("mei", "advisers")
            assert log_in(url, "mei", PASSWORD).get("").headers["location"] == "/threshold/"
            assert status("mei") == 200
            threshold("user", "remove", "mei")
            assert (status("mei"), status("mei ")) == (403, 403)
        finally:
            api.terminate()
            api.wait()
    assert not (threshold.home / "airflow").exists()
