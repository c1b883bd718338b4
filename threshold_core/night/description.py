"""What a load says of the data that it read."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from threshold_core.form import Form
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


def _outcomes(dataset: Dataset, form: Form) -> list[dict[str, object]]:
    classes, labels = {1.0: "at risk", 0.0: "not at risk", None: "not known yet"}, form.labels
    found = [
        {"value": dataset.outcomes.spelt[value], "count": rows, "class": classes[labels.get(value)]}
        for value, rows in dataset.outcomes.rows.items()
    ]
    blanks = int(dataset.enrolments["outcome"].isna().sum())
    return [*found, {"value": "(blank)", "count": blanks, "class": classes[None]}] if blanks else found


def describe(dataset: Dataset, form: Form) -> dict[str, Any]:
    return {
        "enrolments": len(dataset.enrolments),
        "learners": int(dataset.enrolments["learner_id"].nunique()),
        "outcomes": _outcomes(dataset, form),
        "columns": [asdict(column) for column in dataset.columns],
        "terms": _coverage(dataset),
        "notes": dataset.notes,
    }
