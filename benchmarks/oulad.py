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


def as_folder(source: Path, target: Path) -> list[object]:
    """The five dated tables with no grading dates, so that marks count after 14 days. Returns `load`'s arguments."""

    def dated(rows: pd.DataFrame, **columns: str) -> pd.DataFrame:
        term = rows["code_presentation"].astype("category")
        starts = pd.to_datetime(term.map(lambda name: f"{name[:4]}-{'02' if name[4] == 'B' else '10'}-01").astype(str))
        dates = {new: starts + pd.to_timedelta(rows[old].astype(float), unit="D") for new, old in columns.items()}
        return rows.drop(columns=list(columns.values())).assign(**dates).rename(columns=KEYS | names)

    names = {"final_result": "outcome", "id_assessment": "assessment_id", "activity_type": "kind", "sum_click": "count"}
    courses, info, registered, clicks, sites, work, handed = (
        table(source, name)
        for name in (
            "courses",
            "studentInfo",
            "studentRegistration",
            "studentVle",
            "vle",
            "assessments",
            "studentAssessment",
        )
    )
    tables = {
        "courses": dated(courses.assign(zero=0), starts_on="zero", ends_on="module_presentation_length"),
        "enrolments": dated(
            info.merge(registered), enrolled_on="date_registration", withdrawn_on="date_unregistration"
        ),
        "activity": dated(clicks.merge(sites[["id_site", "activity_type"]]), date="date"),
        "assessments": dated(work, due_on="date"),
        "submissions": dated(handed.merge(work[["id_assessment", "code_presentation"]]), submitted_on="date_submitted"),
    }
    target.mkdir()
    for name, rows in tables.items():
        rows.to_parquet(target / f"{name}.parquet")
    known = ("highest_education", "num_of_prev_attempts", "studied_credits")
    return [target, "--at-risk=Fail", "--at-risk=Withdrawn", *(f"--feature={column}" for column in known)]
