"""The product's command line, driven in this process, and small simulated inputs."""

import io
import json
import os
import subprocess
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from threshold_core.cli.main import main
from threshold_core.demo.simulate import known_before, write_folder
from threshold_core.domain.staff import Role
from threshold_core.runtime.databases import connect
from threshold_core.store import staff

TODAY = date(2025, 3, 10)
UCI_OPTIONS = ("--row-ids", "--outcome", "Target", "--at-risk", "Dropout", "--unknown", "Enrolled")
REGISTER = ("--absent", "Absent", "--excused", "Excused")
CAMPUS = ("--question", "course", "--question", "return", "--at-risk", "Fail", "--feature", "entry_test", *REGISTER)
RECORD = {
    "chosen_threshold": 0.5,
    "why": "The team can review this many.",
    "must_not_be_used_for": ["grading", "admission"],
    "human_in_the_loop": "An adviser reviews each flag.",
}


def later(days):
    return TODAY + timedelta(days)


def export_on(simulated, day):
    """A morning's export, with a reviewer for each course, and ids that have leading zeros."""
    tables = known_before(simulated, day)
    tables["enrolments"] = tables["enrolments"].assign(reviewer="Tutor of " + tables["enrolments"]["course"])
    return changed_everywhere(tables, "learner_id", lambda ids: ids.str[1:] + "A")


def changed_everywhere(tables, column, change):
    return {
        name: table.assign(**{column: change(table[column])}) if column in table else table
        for name, table in tables.items()
    }


def with_cells(tables, name, where, /, **cells):
    """A copy with other cells in the rows of one table that a query picks."""
    table = tables[name].reset_index(drop=True)
    rows = table.eval(where, engine="python") if isinstance(where, str) else table.index.isin(where)
    assert rows.any()
    changed = {
        key: table.get(key, pd.Series("", table.index)).astype(object).mask(rows, new) for key, new in cells.items()
    }
    return tables | {name: table.assign(**changed)}


def without_rows(tables, name, where):
    return tables | {name: tables[name].query(f"not ({where})", engine="python")}


def learners_table(size=500, current=100, seed=0):
    """Simulated learners, the last `current` of whom have no outcome yet."""
    rng = np.random.default_rng(seed)
    grade, absences, mode = rng.normal(60, 12, size), rng.poisson(4, size), rng.choice(["day", "evening"], size)
    risk = (60 - grade) / 8 + (absences - 4) / 3 + 0.6 * (mode == "evening") - 0.8 + rng.logistic(size=size)
    return pd.DataFrame(
        {
            "learner_id": [f"L{number:04d}" for number in range(size)],
            "name": [f"Simulated Person {number}" for number in range(size)],
            "email": [f"person{number}@example.org" for number in range(size)],
            "grade": np.where(rng.random(size) < 0.05, np.nan, grade.round(1)),
            "absences": absences,
            "mode": mode,
            "gender": rng.choice(["F", "M"], size),
            "outcome": np.where(np.arange(size) >= size - current, "", np.where(risk > 0, "Fail", "Pass")),
        }
    )


@dataclass
class Result:
    code: int
    out: str
    err: str


class Threshold:
    def __init__(self, home, url):
        self.home, self.url = Path(home), url
        self.files = self.home.with_name(self.home.name + "-files")
        self.files.mkdir(exist_ok=True)
        self.env = {"THRESHOLD_HOME": str(home), "THRESHOLD_DATABASE_URL": url or ""}

    def __call__(self, *arguments, code=0, given=""):
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, self.env),
            mock.patch.object(sys, "argv", ["threshold", *map(str, arguments)]),
            mock.patch.object(sys, "stdin", io.StringIO(given)),
            redirect_stdout(out),
            redirect_stderr(err),
            pytest.raises(SystemExit) as ended,
        ):
            main()
        result = Result(ended.value.code or 0, out.getvalue(), err.getvalue())
        assert code is None or result.code == code, result
        return result

    def spawn(self, *arguments):
        command = [sys.executable, "-m", "threshold_core", *map(str, arguments)]
        return subprocess.Popen(
            command, env=os.environ | self.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").out)

    def export(self, what, *options):
        text = io.StringIO(self("export", what, *options).out)
        return pd.read_csv(text, dtype={"learner_id": str}, keep_default_na=False)

    def scores(self):
        return self.export("scores").set_index(["learner_id", "course", "term"])["score"].sort_index()

    @contextmanager
    def connected(self):
        with mock.patch.dict(os.environ, self.env), connect() as db:
            yield db

    def sql(self, statement, **values):
        with self.connected() as db:
            return db.rows(statement, **values) if statement.startswith("select") else db.run(statement, **values)

    def everything(self):
        """Every stored row, as text."""
        with self.connected() as db:
            tables = db.rows("select tablename from pg_tables where schemaname = 'threshold'")
            return {
                name: sorted(row["it"] for row in db.rows(f"select t::text as it from {name} t"))
                for name in (table["tablename"] for table in tables)
            }

    def hire(self, name, role, **whose):
        """Staff with no login in Airflow."""
        with self.connected() as db:
            staff.save(db, name, [Role(role)], **whose)

    def configure(self, text):
        self.home.mkdir(exist_ok=True)
        (self.home / "threshold.toml").write_text(text)

    def load_table(self, table, *options, code=0):
        table.to_csv(self.files / "learners.csv", index=False)
        return self("load", self.files / "learners.csv", "--at-risk", "Fail", *options, code=code)

    def write_folder(self, tables):
        for old in self.files.glob("folder/*"):
            old.unlink()
        return write_folder(tables, self.files / "folder")

    def load_folder(self, tables, *options, code=0):
        return self(
            "load", self.write_folder(tables), "--at-risk", "Fail", "--at-risk", "Withdrawn", *options, code=code
        )

    def night(self, tables, as_of=TODAY, code=0):
        """The export is overwritten, and the night runs unattended."""
        self.write_folder(tables)
        return self("run", "--as-of", as_of, code=code)

    def history(self):
        """Everything but the note of why a night failed."""
        return self.everything() | {"failures": []}

    def approve(self, code=0, **changes):
        (self.files / "record.json").write_text(json.dumps(RECORD | changes, default=str))
        return self("approve", "--record", self.files / "record.json", "--by", "Dana", code=code)

    def decide(self, as_of=None, **changes):
        self("sweep", *(["--as-of", as_of] if as_of else []))
        self.approve(**changes)

    def approve_both(self, **changes):
        self.approve(question="course", **changes)
        self.approve(question="return", **changes)

    def scores_on(self, as_of=None):
        self.decide(as_of)
        self("run", *(["--as-of", as_of] if as_of else []))
        return self.scores()
