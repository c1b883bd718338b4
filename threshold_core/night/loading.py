"""Loads a source, whole or not at all, and says what was read."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from threshold_core.errors import BadInput, Unavailable
from threshold_core.sources.findings import Findings
from threshold_core.sources.read import read, stamp
from threshold_core.sources.source import Source
from threshold_core.store import nights
from threshold_core.store.database import Database
from threshold_core.store.loading import store_dataset
from threshold_core.tables import Dataset, day_date


def _coverage(dataset: Dataset) -> list[dict[str, Any]]:
    runs = pd.DataFrame(
        {
            "term": dataset.runs["term"][run],
            "course_runs": 1,
            "with_activity": int(len(events.activity) > 0),
            "first": events.activity["date"].min(),
            "last": events.activity["date"].max(),
            "activity": float(events.activity["count"].sum()),
            "submissions": len(events.submissions),
        }
        for run, events in dataset.events.items()
    )
    if runs.empty:
        return []
    totals = dict.fromkeys(("course_runs", "with_activity", "activity", "submissions"), "sum")
    terms = runs.groupby("term", as_index=False).agg(totals | {"first": "min", "last": "max"})
    return [
        {str(key): value for key, value in term.items()}
        | {key: None if pd.isna(term[key]) else day_date(term[key]) for key in ("first", "last")}
        for term in terms.to_dict("records")
    ]


def describe(dataset: Dataset) -> dict[str, Any]:
    return {
        "enrolments": len(dataset.enrolments),
        "learners": int(dataset.enrolments["learner_id"].nunique()),
        "outcomes": [dict(zip(("value", "count", "class"), outcome, strict=True)) for outcome in dataset.outcomes],
        "columns": [asdict(column) for column in dataset.columns],
        "terms": _coverage(dataset),
        "notes": dataset.notes,
    }


def dry_run(source: Source) -> dict[str, Any]:
    """How each column would be read, and every problem. With none, also what `load` would say. Stores nothing."""
    findings = Findings(dry_run=True)
    described: dict[str, Any] = {}
    try:
        dataset = read(source, findings)
        described = {} if findings.problems else describe(dataset)
    except (BadInput, Unavailable) as error:
        findings.problems.append(str(error))
    tables = [
        {"name": name, "rows": findings.rows[name], "columns": [asdict(column) for column in columns.values()]}
        for name, columns in findings.columns.items()
    ]
    return described | {"tables": tables, "problems": list(dict.fromkeys(findings.problems))}


def load(db: Database, source: Source, *, replace: bool = False, after: int | None = None) -> dict[str, Any]:
    """A night's refresh passes `after`, the load that it repeats, and gives way if somebody has loaded since."""
    try:
        stamped = stamp(source)
        dataset = read(source)
    except (BadInput, Unavailable) as error:
        # A night tries an unreachable source again. For a person who has just typed its URL, it is bad input.
        raise (type(error) if after else BadInput)(
            f"{error} Nothing was loaded.", without_data=f"{error.without_data} Nothing was loaded."
        ) from None
    with db.exclusive():
        latest = nights.latest_load(db)
        if not (after and latest and latest["load_id"] != after):
            store_dataset(db, dataset, source=source.model_dump(mode="json"), stamp=stamped, replace=replace)
    return describe(dataset)
