"""The README and the first guide work as written, and the docs keep up with the product."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import typer.main
from airflow_support import processes_under
from support import learners_table

from threshold_core.cli.main import app
from threshold_core.domain import inputs
from threshold_core.domain.settings import Settings

ROOT = Path(__file__).parents[1]
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_the_readmes_demo_is_refused_then_flags_and_leaves_nothing_running(tmp_path):
    assert [line.split("#")[0].strip() for line in blocks("README.md", "sh")[0].splitlines()] == [
        "make demo",
        "make test",
    ]
    recipe = subprocess.run(
        ["make", "--dry-run", "--old-file=install", "--no-print-directory", "demo"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert recipe.stdout == ".venv/bin/threshold demo\n"
    own = {"THRESHOLD_HOME": str(tmp_path / "mine"), "THRESHOLD_DATABASE_URL": f"postgresql:///mine?host={tmp_path}"}
    env = os.environ | own | {"PATH": PATH, "XDG_DATA_HOME": str(tmp_path)}
    ran = subprocess.run(["threshold", "demo"], env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert re.search(
        r"simulated.*No decision has been recorded.*false alarms.*first of \d+ cases.*threshold up\n$",
        ran.stdout,
        re.DOTALL,
    )
    assert not (tmp_path / "mine").exists()
    assert processes_under(tmp_path) == []


def test_the_first_guide_ends_with_one_contact(private):
    table = learners_table().rename(columns={"learner_id": "student_id", "outcome": "result"})
    table.to_csv(private.files / "learners.csv", index=False)
    (private.files / "decision.json").write_text(blocks("docs/first-night.md", "json")[0])
    script = "".join(blocks("docs/first-night.md", "sh"))
    env = os.environ | private.env | {"PATH": PATH}
    ran = subprocess.run(["sh", "-ec", script], cwd=private.files, env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    header, contact, stopped = ran.stdout.splitlines()[-3:]
    assert (header.startswith("flag_id"), "Your Name" in contact, stopped) == (True, True, "Stopped.")


def test_the_commands_and_the_file_for_casework_work_as_written(flagged):
    for line in blocks("docs/without-the-pages.md", "sh")[0].splitlines():
        printed = flagged(*shlex.split(line)[1:]).out
    assert [row.split(",")[3] for row in printed.splitlines()[1:]] == ["refer", "confirm", "contacted", "contacted"]
    flagged("refer", "L0042", "--by", "Tara", "--note", "Again")
    (flagged.files / "calls.csv").write_text(blocks("docs/without-the-pages.md", "csv")[0])
    flagged("review", "--file", flagged.files / "calls.csv", "--by", "Ravi")
    assert flagged.export("contacts")[["learner_id", "attempts"]].values.tolist() == [["L0042", 1]]
    assert flagged.sql(blocks("docs/reference.md", "sql")[0]) == [{"learner_id": "L0042"}]


def test_the_reference_has_every_command_and_setting():
    reference = (ROOT / "docs" / "reference.md").read_text()
    names = [*typer.main.get_command(app).commands, *Settings.model_fields]
    assert [name for name in names if not re.search(rf"`\[?{name}\b", reference)] == []


def test_the_table_of_input_columns_is_that_of_the_declarations():
    for table in inputs.DATED_TABLES:
        optional = f" `{', '.join(table.optional)}`" if table.optional else ""
        row = f"| `{table.name}` | `{', '.join(table.required)}` |{optional}"
        assert row in (ROOT / "docs" / "data.md").read_text()


def test_every_link_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
            titles = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], anchor
