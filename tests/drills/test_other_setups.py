"""Behind the documented TLS proxy, and inside an Airflow that is not the home's own."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from airflow_support import free_port, until
from compose_support import ROOT
from support import learners_table

from threshold_core.runtime import server
from threshold_core.runtime.programs import fetch


@pytest.fixture(scope="session")
def nginx():
    return fetch("nginx", 1) / "nginx"


def test_a_reviewer_works_through_the_documented_proxy(nginx, private, browser, tmp_path):
    inner, outer = free_port(), free_port()
    private.configure(f"port = {inner}\npublic_url = 'https://127.0.0.1:{outer}'")
    private.load_table(learners_table())
    private.scores_on()
    kept = private.json("user", "add", "ravi", "--role", "reviewer", "--course", "*")["password_file"]
    pages = private.json("up")["pages"]

    certificate = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout threshold.key -out threshold.crt"
    subprocess.run(certificate.split(), cwd=tmp_path, check=True, capture_output=True)
    site = (ROOT / "docs" / "nginx.conf").read_text().replace("443", f"127.0.0.1:{outer}").replace("8080", str(inner))
    scratch = "".join(f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    whole = (
        f"daemon off; master_process off; pid {tmp_path}/pid; events {{}} http {{ access_log off; {scratch} {site} }}"
    )
    whole = "user root; " * (os.geteuid() == 0) + whole
    (tmp_path / "nginx.conf").write_text(whole.replace("/etc/ssl", str(tmp_path)))
    proxy = subprocess.Popen([nginx, "-e", "stderr", "-c", tmp_path / "nginx.conf"])
    try:
        until((tmp_path / "pid").exists, 20)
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
    finally:
        proxy.terminate()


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
    assert airflow("connections", "add", "threshold", "--conn-uri", threshold.url).returncode == 0
    assert airflow("dags", "test", "threshold_nightly").returncode == 0
    assert len(threshold.export("flags")) > 0
    assert not server.stop(home)

    with (tmp_path / "api.log").open("w") as log:
        api = subprocess.Popen([sys.executable, "-m", "airflow", "api-server"], env=env, stdout=log, stderr=log)
    try:
        until(lambda: "Application startup complete" in (tmp_path / "api.log").read_text())
        refused = httpx.get(f"http://127.0.0.1:{port}/threshold/", timeout=60, trust_env=False)
        assert (refused.status_code, "FAB auth manager" in refused.text) == (503, True)
    finally:
        api.terminate()
        api.wait()
