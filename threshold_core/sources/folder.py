"""The `folder` format: dated tables, each in a file named for it."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from threshold_core.errors import BadInput
from threshold_core.sources.dated import DatedSheets, join_dated
from threshold_core.sources.files import ENDINGS, read_sheet
from threshold_core.sources.sheet import Sheet
from threshold_core.sources.source import Source
from threshold_core.tables import Dataset


def find_sheet(source: Source, table: str, required: Sequence[str], *, optional: bool = False) -> Sheet:
    """The folder's file for one table, in any letter case and any readable format."""
    names = {table.lower() + ending for ending in ENDINGS}
    names |= {name.replace("enrolments", "enrollments") for name in names}
    found = sorted(path for path in Path(source.path).iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise BadInput(f"{source.path} has both {found[0].name} and {found[1].name}. Keep one.")
    if found:
        return read_sheet(found[0], required, source.spelling)
    if not optional:
        raise BadInput(f"{source.path} has no {table}.csv, with the columns {', '.join(required)}.")
    return Sheet(f"{table}.csv", pd.DataFrame(), {}, source.spelling)


def read_folder(source: Source) -> Dataset:
    sheets = DatedSheets(
        find_sheet(source, "courses", ["course", "term", "starts_on", "ends_on"]),
        find_sheet(source, "enrolments", ["learner_id", "course", "term", source.outcome]),
        find_sheet(source, "activity", ["learner_id", "course", "term", "date"], optional=True),
        find_sheet(source, "assessments", ["assessment_id", "course", "term"], optional=True),
        find_sheet(source, "submissions", ["learner_id", "assessment_id", "submitted_on"], optional=True),
    )
    return join_dated(sheets, source)
