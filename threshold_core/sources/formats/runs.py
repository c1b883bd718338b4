"""The course runs: as `courses` lists them, or as a calendar of terms implies them."""

from collections.abc import Sequence

import pandas as pd

from threshold_core.domain import inputs
from threshold_core.domain.errors import Unfound
from threshold_core.sources.parse.declared import declared_columns
from threshold_core.sources.read.text_table import TextTable, blank

MAX_RUN_DAYS = 3_660


def _checked(table: TextTable) -> pd.DataFrame:
    runs = declared_columns(table, inputs.COURSES)
    for key in ("starts_on", "ends_on"):
        table.refuse_rows(runs[key].isna(), key, "which is not a date.")
    length = runs["ends_on"] - runs["starts_on"]
    table.refuse_rows(length < 0, "ends_on", "which is before the run starts.")
    table.refuse_rows(length > MAX_RUN_DAYS, "ends_on", f"which makes the run longer than {MAX_RUN_DAYS:,} days.")
    return runs


def _require_one_row_a_term(calendar: TextTable) -> None:
    if calendar.text("term").duplicated().any():
        problem = f"{calendar.name} has no column named course, and more than one row for a term."
        error = Unfound(
            f"{problem} Map yours under [tables.courses.columns] in threshold.toml, or keep one row a term."
        )
        error.table, error.header = inputs.COURSES.name, tuple(calendar.headers.values())
        calendar.findings.refuse(error)


def _runs_named_in(tables: Sequence[TextTable]) -> pd.DataFrame:
    each = [table.cells[inputs.RUN].drop_duplicates().astype("str") for table in tables if len(table)]
    return pd.concat(each or [pd.DataFrame(columns=inputs.RUN, dtype="str")]).drop_duplicates()


def read_runs(courses: TextTable, naming_runs: Sequence[TextTable]) -> pd.DataFrame:
    """With no column `course`, a term's dates hold for each course that the other tables name in it."""
    if "course" in courses or not len(courses):
        courses.require(*inputs.RUN)
        courses.require_unique(*inputs.RUN)
        if "platform_id" in courses:
            courses.require_unique(
                "platform_id", but=courses.spread("platform_id", blank(courses.distinct("platform_id")))
            )
        return _checked(courses)
    courses.require("term")
    _require_one_row_a_term(courses)
    terms = _checked(courses.without({"platform_id"} & set(courses.headers)))
    named = _runs_named_in(naming_runs).sort_values(inputs.RUN)
    return named.merge(terms.drop(columns="course").drop_duplicates("term"))[terms.columns]
