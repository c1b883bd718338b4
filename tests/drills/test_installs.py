"""A wheel, and a git URL, each run the demo, the DAG and the pages outside the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys

import pytest
from airflow_support import free_port, log_in
from compose_support import ROOT


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_runs_the_demo_and_its_pages(tmp_path, route):
    def run(*command, **env):
        ran = subprocess.run(command, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    run(sys.executable, "-m", "venv", "venv")
    pip, program = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/threshold"
    # The dependencies are borrowed from this environment, which saves gigabytes. Its link to the checkout is not.
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    source = f"git+file://{ROOT}"
    if route == "wheel":
        run(pip, "wheel", "--no-deps", source)
        [source] = tmp_path.glob("*.whl")
    run(pip, "install", "--no-deps", "--ignore-installed", source)
    assert str(packages) in run(tmp_path / "venv/bin/python", "-c", "import threshold_core as it; print(it.__file__)")
    assert "[tables.activity]" in run(program, "queries", "moodle")

    assert "The DAG ran again, and wrote flags" in run(program, "demo", XDG_DATA_HOME=str(tmp_path))
    home = tmp_path / "threshold-demo"
    (home / "threshold.toml").write_text(f"port = {free_port()}")
    try:
        url = json.loads(run(program, "up", "--json", THRESHOLD_HOME=str(home)))["airflow"]
        assert (
            "Simulated learner"
            in log_in(url, "demo", (home / "passwords/demo").read_text().strip()).get("threshold/").text
        )
    finally:
        run(program, "down", THRESHOLD_HOME=str(home))
        shutil.rmtree(home)
