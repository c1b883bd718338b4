"""Reviews, contacts and notes that a team has kept in a spreadsheet or another system, for `review --file`."""

from pathlib import Path
from typing import get_args

import pandas as pd

from threshold_core.domain.case import Action, Request, Result, Row
from threshold_core.domain.dates import day_date
from threshold_core.domain.errors import BadInput
from threshold_core.domain.source import Spelling
from threshold_core.sources.parse import values
from threshold_core.sources.read.files import read_file
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.text_table import BLANKS, key_of

MAX_ROWS = 20_000
SPEC = TableSpec("entries", ("learner_id", "action"), ("result", "note", "until"), is_mappable=False, has_prose=True)

_ACTIONS: dict[str, Action] = {key_of(action): action for action in get_args(Action)}
_RESULTS: dict[str, Result] = {key_of(result): result for result in get_args(Result)}


def _request(action: str, result: str, note: str, until: float, *, by: str, corrects: bool) -> Request:
    if key_of(action) not in _ACTIONS:
        problem = f"action is {action[:60]!r}" if action else "action is empty"
        raise BadInput(f"{problem}. Use one of {', '.join(_ACTIONS.values())}, or remove the row.")
    if key_of(result) not in _RESULTS and result.lower() not in BLANKS:
        raise BadInput(f"result is {result[:60]!r}. Use one of {', '.join(_RESULTS.values())}, or leave it empty.")
    ends_on = None if pd.isna(until) else day_date(until)
    return Request(_ACTIONS[key_of(action)], by, note, ends_on, _RESULTS.get(key_of(result)), corrects=corrects)


def read_entries(path: Path, spelling: Spelling, *, by: str, corrects: bool) -> list[Row]:
    table = read_file(path.name, path, SPEC, spelling, Findings())
    table.require_rows()
    if len(table) > MAX_ROWS:
        raise BadInput(f"{path.name} has {len(table):,} rows. The limit is {MAX_ROWS:,}: store it in parts.")
    table.require("learner_id")
    cells = table.text("action"), table.text("result"), table.text("note"), values.dates(table, "until")
    rows = []
    for number, learner_id, *theirs in zip(table.cells.index, table.text("learner_id"), *cells, strict=True):
        place = f"{path.name}, row {number}"
        try:
            rows.append(Row(place, learner_id, _request(*theirs, by=by, corrects=corrects)))
        except BadInput as error:
            raise BadInput(f"{place} ({learner_id}): {error} Nothing was stored.") from None
    return rows
