"""Reviews, contacts and notes that a team has kept in a spreadsheet or another system, for `review --file`."""

import difflib
import logging
from pathlib import Path
from typing import get_args

import pandas as pd

from threshold_core.domain.case import Action, Request, Result, Row
from threshold_core.domain.dates import day_date
from threshold_core.domain.display import listing
from threshold_core.domain.errors import BadInput
from threshold_core.domain.source import Spelling
from threshold_core.sources.parse import values
from threshold_core.sources.read.files import read_file
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.text_table import BLANKS, TextTable, key_of

log = logging.getLogger(__name__)

MAX_ROWS = 20_000
SPEC = TableSpec("entries", ("learner_id", "action"), ("result", "note", "until"), is_mappable=False, has_prose=True)

_ACTIONS: dict[str, Action] = {key_of(action): action for action in get_args(Action)}
_RESULTS: dict[str, Result] = {key_of(result): result for result in get_args(Result)}


def _request(action: str, result: str, note: str, until: float, *, by: str, corrects: bool) -> Request:
    if key_of(action) not in _ACTIONS:
        problem = f"action is {action[:60]!r}" if action else "action is empty"
        raise BadInput(f"{problem}. Use one of {', '.join(_ACTIONS.values())}, or remove the row.")
    may_be_blank = ("",) if key_of(action) == "contacted" else BLANKS  # in a log of calls, N/A may be "no answer"
    if key_of(result) not in _RESULTS and result.lower() not in may_be_blank:
        raise BadInput(f"result is {result[:60]!r}. Use one of {', '.join(_RESULTS.values())}, or leave it empty.")
    ends_on = None if pd.isna(until) else day_date(until)
    return Request(_ACTIONS[key_of(action)], by, note, ends_on, _RESULTS.get(key_of(result)), corrects=corrects)


def _check_other_columns(table: TextTable) -> None:
    """A result under another name would be stored as reached, and a note would be lost."""
    others = [key for key in table.headers if key not in SPEC.known]
    for key in others:
        meant = difflib.get_close_matches(key, [name for name in SPEC.optional if name not in table], 1, 0.85)
        has_results = not _RESULTS.keys().isdisjoint(map(key_of, table.distinct(key)))
        if meant or (has_results and "result" not in table):
            name = meant[0] if meant else "result"
            raise BadInput(f"{table.name} has a column {table.headers[key]}. Rename it {name}, or remove it.")
    if others:
        log.warning("These columns are not stored: %s.", listing([table.headers[key] for key in others]))


def read_entries(path: Path, spelling: Spelling, *, by: str, corrects: bool) -> list[Row]:
    table = read_file(path.name, path, SPEC, spelling, Findings())
    table.require_rows()
    if len(table) > MAX_ROWS:
        raise BadInput(f"{path.name} has {len(table):,} rows. The limit is {MAX_ROWS:,}: store it in parts.")
    table.require("learner_id")
    _check_other_columns(table)
    cells = table.text("action"), table.text("result"), table.text("note"), values.dates(table, "until")
    rows = []
    for number, learner_id, *theirs in zip(table.cells.index, table.text("learner_id"), *cells, strict=True):
        place = f"{path.name}, row {number}"
        try:
            rows.append(Row(place, learner_id, _request(*theirs, by=by, corrects=corrects)))
        except BadInput as error:
            raise BadInput(f"{place} ({learner_id}): {error} Nothing was stored.") from None
    return rows
