"""The README and the guides work as written, and the docs keep up with the product."""

import csv
import os
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from airflow_support import processes_under
from support import learners_table

from threshold_core.demo.simulate import known_before, simulate
from threshold_core.domain.settings import Settings

ROOT = Path(__file__).parents[1]
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def write_raw_exports(mapping, folder):
    """Simulated learners in mid-term, under the names of files and columns that a mapping gives."""
    today = Settings().today()
    folder.mkdir()
    tables = known_before(simulate(today, learners=120, terms=3), today)
    details = tables["enrolments"][["learner_id", "name", "email", "gender"]].drop_duplicates("learner_id")
    names = details.pop("name").str.partition(" ")
    tables["learners"] = details.assign(Forename=names[0], Surname=names[2], phone="07700 900123")
    tables["enrolments"] = tables["enrolments"].drop(columns=["name", "email", "gender"])
    for name, table in tables.items():
        path, table = folder / mapping[name]["file"], table.rename(columns=mapping[name]["columns"])
        write = table.to_excel if path.suffix == ".xlsx" else table.to_csv
        write(path, index=False)


@pytest.mark.drill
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


def test_the_guide_for_raw_exports_ends_with_one_contact(threshold, monkeypatch):
    guide = "docs/sources/folder.md"
    mapping = blocks(guide, "toml")[0]
    monkeypatch.chdir(threshold.files)
    write_raw_exports(tomllib.loads(mapping)["tables"], Path("exports"))
    Path("decision.json").write_text(blocks(guide, "json")[0])
    lines = "".join(blocks(guide, "sh")).splitlines()
    first_try, *commands = [shlex.split(line.partition(">")[0])[1:] for line in lines if line.startswith("threshold")]

    assert mapping in threshold(*first_try, code=2).err
    threshold.configure(mapping)
    for command in commands:
        if "--learner" in command:
            learner_id = threshold.export("cases")["learner_id"][0]
            command[command.index("--learner") + 1] = learner_id
        printed = threshold(*command).out
    [contact] = csv.DictReader(printed.splitlines())
    assert (contact["learner_id"], contact["note"]) == (learner_id, "Ring after five")
    assert contact["email"].endswith("@example.org")


def test_the_generated_tables_are_up_to_date():
    generator = runpy.run_path(str(ROOT / "docs" / "generate.py"))
    pages = {path.name: path.read_text() for path in ROOT.glob("docs/**/*.md")}
    shown = [block["name"] for page in pages.values() for block in generator["BLOCK"].finditer(page)]
    assert sorted(shown) == sorted(generator["TABLES"])
    assert [name for name, page in pages.items() if generator["up_to_date"](page) != page] == [], "Run `make docs`."


def test_the_index_lists_every_page():
    docs = ROOT / "docs"
    linked = set(re.findall(r"\]\(([^)#]+)", (docs / "README.md").read_text()))
    assert {str(page.relative_to(docs)) for page in docs.rglob("*.md")} - linked == {"README.md"}


def test_every_link_leads_somewhere():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / (target or page.name)
            assert path.exists(), f"{page.name}: {target}"
            titles = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in anchors, f"{page.name}: {target}#{anchor}"
