"""What a load says of the data that it read."""

import numpy as np

from threshold_core.domain.dataset import Dataset
from threshold_core.domain.dates import day_date
from threshold_core.domain.events import Events
from threshold_core.domain.form import Form
from threshold_core.domain.load import LoadReport, OutcomeClass, OutcomeCount, TermCoverage

CLASSES: dict[float | None, OutcomeClass] = {1.0: "at risk", 0.0: "not at risk", None: "not known yet"}


def _coverage(dataset: Dataset, term: str, events: Events) -> TermCoverage:
    run, activity = dataset.enrolments["run"], events.activity
    is_active = np.zeros(len(run), bool)
    is_active[activity["enrolment_key"]] = True
    return TermCoverage(
        term=term,
        course_runs=run[run.isin(dataset.runs.index[dataset.runs["term"] == term])].nunique(),
        with_activity=run[is_active].nunique(),
        activity=float(activity["count"].sum()),
        submissions=len(events.submissions),
        first=day_date(activity["date"].min()) if len(activity) else None,
        last=day_date(activity["date"].max()) if len(activity) else None,
    )


def _outcomes(dataset: Dataset, form: Form) -> list[OutcomeCount]:
    found = [
        OutcomeCount(dataset.outcomes.spelt[value], rows, CLASSES[form.labels.get(value)])
        for value, rows in dataset.outcomes.rows.items()
    ]
    blanks = int(dataset.enrolments["outcome"].isna().sum())
    return [*found, OutcomeCount("(blank)", blanks, CLASSES[None])] if blanks else found


def describe(dataset: Dataset, form: Form) -> LoadReport:
    return LoadReport(
        enrolments=len(dataset.enrolments),
        learners=dataset.enrolments["learner_id"].nunique(),
        outcomes=_outcomes(dataset, form),
        columns=dataset.columns,
        terms=[_coverage(dataset, term, events) for term, events in dataset.events.items()],
        notes=dataset.notes,
    )
