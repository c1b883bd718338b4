"""OULAD, rearranged for the benchmarks. 2014J is only reported on: no feature or model setting was chosen with it."""

from datetime import date, timedelta
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

KEYS = {"id_student": "learner_id", "code_module": "course", "code_presentation": "term"}
DAYS = (14, 28, 56, 112)


def day_of_2014j(day: int) -> date:
    return date(2014, 10, 1) + timedelta(day)


@cache
def table(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(folder / f"{name}.csv", engine="pyarrow", dtype_backend="numpy_nullable")


def with_outcomes(folder: Path, scores: pd.DataFrame) -> pd.DataFrame:
    results = table(folder, "studentInfo").rename(columns=KEYS)
    return scores.merge(results[list(KEYS.values())].assign(label=results["final_result"].isin(["Fail", "Withdrawn"])))


def _write(target: Path, source: Path, changed: dict[str, list[pd.DataFrame]]) -> Path:
    target.mkdir(exist_ok=True)
    for path in source.glob("*.csv"):
        with (target / path.name).open("wb") as file:
            for place, part in enumerate(changed.get(path.stem, [table(source, path.stem)])):
                options = pyarrow.csv.WriteOptions(include_header=not place)
                pyarrow.csv.write_csv(pa.Table.from_pandas(part, preserve_index=False), file, options)
    return target


def export(source: Path, target: Path, until: int, *, newest_only: bool = False) -> Path:
    """The events known on the morning of a day of 2014J: all of them, or yesterday's alone."""

    def known(name: str, terms: pd.Series, column: str) -> list[pd.DataFrame]:
        rows = table(source, name)
        now = terms == "2014J"
        return [rows[now & (rows[column] == until - 1) if newest_only else ~now | (rows[column] < until)]]

    handed_in = table(source, "studentAssessment").merge(table(source, "assessments"), how="left")["code_presentation"]
    changed = {
        "studentVle": known("studentVle", table(source, "studentVle")["code_presentation"], "date"),
        "studentAssessment": known("studentAssessment", handed_in, "date_submitted"),
    }
    return _write(target, source, changed)


def multiplied(source: Path, target: Path, times: int) -> Path:
    """Every learner several times over, under other ids. Good for timing, and not for accuracy."""
    changed = {
        name: [rows.assign(id_student=rows["id_student"] + copy * 10**7) for copy in range(times)]
        for name in ("studentInfo", "studentRegistration", "studentAssessment", "studentVle")
        for rows in [table(source, name)]
    }
    return _write(target, source, changed)


KNOWN = ("highest_education", "num_of_prev_attempts", "studied_credits")
LOAD_OPTIONS = ("--at-risk=Fail", "--at-risk=Withdrawn", *(f"--feature={column}" for column in KNOWN))
Tables = dict[str, pd.DataFrame]


@cache
def as_dated(source: Path) -> Tables:
    """The five dated tables. As in the `oulad` format, a mark is known from the day of its submission."""
    names = {"final_result": "outcome", "id_assessment": "assessment_id", "activity_type": "kind", "sum_click": "count"}

    def dated(rows: pd.DataFrame, **columns: str) -> pd.DataFrame:
        term = rows["code_presentation"].astype("category")
        starts = pd.to_datetime(term.map(lambda name: f"{name[:4]}-{'02' if name[4] == 'B' else '10'}-01").astype(str))
        dates = {new: starts + pd.to_timedelta(rows[old].astype(float), unit="D") for new, old in columns.items()}
        return rows.drop(columns=list(set(columns.values()))).assign(**dates).rename(columns=KEYS | names)

    work = table(source, "assessments")
    enrolments = table(source, "studentInfo").merge(table(source, "studentRegistration"))
    clicks = table(source, "studentVle").merge(table(source, "vle")[["id_site", "activity_type"]])
    handed = table(source, "studentAssessment").merge(work[["id_assessment", "code_module", "code_presentation"]])
    return {
        "courses": dated(
            table(source, "courses").assign(zero=0), starts_on="zero", ends_on="module_presentation_length"
        ),
        "enrolments": dated(enrolments, enrolled_on="date_registration", withdrawn_on="date_unregistration"),
        "activity": dated(clicks.drop(columns="id_site"), date="date"),
        "assessments": dated(work, due_on="date"),
        "submissions": dated(handed, submitted_on="date_submitted", graded_on="date_submitted"),
    }


def until(tables: Tables, morning: date) -> Tables:
    now = pd.Timestamp(morning)
    return tables | {
        "activity": tables["activity"][tables["activity"]["date"] < now],
        "submissions": tables["submissions"][tables["submissions"]["submitted_on"] < now],
    }


def in_classes(tables: Tables, size: int, *, subject: bool) -> Tables:
    """Each course run cut at random into classes, which have their own names and assessments."""
    run = ["course", "term"]
    shuffled = tables["enrolments"].sample(frac=1, random_state=0)
    runs = shuffled.groupby(run)
    number = runs.cumcount() % (runs["course"].transform("size") / size).round().clip(lower=1).astype(int)
    members = shuffled[["learner_id", *run]].assign(suffix=("-" + number.astype(str)).astype("category"))
    classes = members[[*run, "suffix"]].drop_duplicates()

    def cut(rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows.merge(members if "learner_id" in rows else classes)
        named = (name for name in ("course", "assessment_id") if name in rows)
        renamed = {name: rows[name].astype("str") + rows["suffix"].astype("str") for name in named}
        return rows.assign(**renamed).drop(columns="suffix")

    courses = tables["courses"].assign(subject=tables["courses"]["course"]) if subject else tables["courses"]
    return {name: cut(rows) for name, rows in (tables | {"courses": courses}).items()}


def write_folder(tables: Tables, target: Path) -> Path:
    """As CSV."""
    target.mkdir(exist_ok=True)
    for name, rows in tables.items():
        cells = pa.Table.from_pandas(rows, preserve_index=False)
        types = [field.with_type(pa.date32()) if pa.types.is_timestamp(field.type) else field for field in cells.schema]
        pyarrow.csv.write_csv(cells.cast(pa.schema(types)), target / f"{name}.csv")
    return target
