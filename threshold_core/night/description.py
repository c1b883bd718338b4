"""What a load says of the data that it read."""

import numpy as np

from threshold_core.domain.dataset import Dataset
from threshold_core.domain.dates import day_date
from threshold_core.domain.events import Events
from threshold_core.domain.form import Form
from threshold_core.domain.inputs import FEEDING
from threshold_core.domain.load import LoadReport, OutcomeClass, StatusClass, TermCoverage, ValueCount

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
        submissions=int(events.submissions["submitted_on"].count()),
        attendance=len(events.attendance),
        first=day_date(activity["date"].min()) if len(activity) else None,
        last=day_date(activity["date"].max()) if len(activity) else None,
    )


def _marks(dataset: Dataset, form: Form) -> list[ValueCount]:
    outcomes = dataset.enrolments["outcome"].dropna()
    labels = form.label(outcomes[~outcomes.isin(list(dataset.outcomes.rows))])
    return [
        ValueCount(f"below {form.at_risk_below:.12g}", int(labels.eq(1).sum()), CLASSES[1]),
        ValueCount(f"{form.at_risk_below:.12g} or more", int(labels.eq(0).sum()), CLASSES[0]),
    ]


def _outcomes(dataset: Dataset, form: Form) -> list[ValueCount]:
    tally, labels = dataset.outcomes, form.labels_of([])
    found = _marks(dataset, form) if form.at_risk_below is not None else []
    for value, rows in tally.rows.items():
        has_a_class = form.is_classed or value in form.unknown
        found.append(ValueCount(tally.spelt[value], rows, CLASSES[labels.get(value)] if has_a_class else "not classed"))
    blanks = int(dataset.enrolments["outcome"].isna().sum())
    return [*found, ValueCount("(blank)", blanks, CLASSES[None])] if blanks else found


def _statuses(dataset: Dataset, form: Form) -> list[ValueCount]:
    def class_of(status: str) -> StatusClass:
        return "absent" if status in form.absent else "excused" if status in form.excused else "present"

    tally = dataset.statuses
    return [ValueCount(tally.spelt[status], rows, class_of(status)) for status, rows in tally.rows.items()]


def describe(dataset: Dataset, form: Form) -> LoadReport:
    return LoadReport(
        enrolments=len(dataset.enrolments),
        learners=dataset.enrolments["learner_id"].nunique(),
        awards=len(dataset.awards),
        outcomes=_outcomes(dataset, form),
        statuses=_statuses(dataset, form),
        declared=[key for key in FEEDING if dataset.enrolments[key].notna().any()],
        columns=dataset.columns,
        terms=[_coverage(dataset, term, events) for term, events in dataset.events.items()],
        notes=dataset.notes,
    )
