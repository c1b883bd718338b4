"""One enrolment's activity, attendance, marks and scores up to a date, for the learner's page."""

from datetime import date

import pandas as pd

from threshold_core.domain.dates import day_date, day_number
from threshold_core.domain.events import Events
from threshold_core.domain.form import Form
from threshold_core.domain.question import QUESTIONS
from threshold_core.domain.record import Enrolment, Progress, Register, Score, Task


def _date(number: float) -> date | None:
    return None if pd.isna(number) else day_date(number)


def _number(value: float) -> float | None:
    return None if pd.isna(value) else float(value)


def _tasks(events: Events, enrolment_key: int, until: int) -> list[Task]:
    """Those that were due or handed in, in the order of their dates. The last submission's mark stands."""
    handed = events.submissions[events.submissions["submitted_on"] < until]
    handed = handed.assign(score=handed["score"].mask(handed["graded_on"] >= until))
    each = handed.groupby(["assessment_id", "enrolment_key"], as_index=False).agg(
        submitted_on=("submitted_on", "min"), mark=("score", "last")
    )
    averages = each.groupby("assessment_id")["mark"].mean().rename("class_average")
    own = each[each["enrolment_key"] == enrolment_key]
    tasks = events.assessments.merge(own, how="left", on="assessment_id").join(averages, on="assessment_id")
    theirs = events.submissions[events.submissions["enrolment_key"] == enrolment_key].groupby("assessment_id")
    tasks["due_on"] = tasks["assessment_id"].map(theirs["due_on"].last()).astype(float).fillna(tasks["due_on"])
    tasks["is_excused"] = tasks["assessment_id"].map(theirs["excused"].last()).eq(1)
    tasks["date"] = tasks["due_on"].fillna(tasks["submitted_on"])
    tasks = tasks[(tasks["date"] < until) | tasks["submitted_on"].notna()].sort_values(["date", "assessment_id"])
    return [
        Task(
            assessment_id=task["assessment_id"],
            due_on=_date(task["due_on"]),
            submitted_on=_date(task["submitted_on"]),
            is_excused=task["is_excused"],
            mark=_number(task["mark"]),
            class_average=_number(task["class_average"]),
        )
        for _, task in tasks.iterrows()
    ]


def _register(attendance: pd.DataFrame, enrolment_key: int, form: Form, until: int) -> Register | None:
    classes = attendance[(attendance["enrolment_key"] == enrolment_key) & (attendance["date"] < until)]
    if classes.empty:
        return None
    absences, excused = (classes["date"][classes["status"].isin(statuses)] for statuses in (form.absent, form.excused))
    return Register(
        [*map(day_date, absences)], [*map(day_date, excused)], None if form.lists_only_absences else len(classes)
    )


def progress(enrolment: Enrolment, events: Events, form: Form, scores: list[Score], until: date) -> Progress:
    """`events` are those of the whole course run."""
    start = enrolment.starts_on or min((each.as_of for each in scores), default=until)
    days = max((min(until, enrolment.ends_on or until) - start).days, 0)
    own = events.activity[events.activity["enrolment_key"] == enrolment.enrolment_key]
    daily = own.groupby(own["date"] - day_number(start))["count"].sum()
    activity = [(day, amount) for day, amount in zip(daily.index, daily, strict=True) if 0 <= day < days]
    published = [each for each in scores if each.published]
    by_day = {
        name: {(it.as_of - start).days: it.score for it in published if it.question == name} for name in QUESTIONS
    }
    return Progress(
        enrolment=enrolment,
        days=days,
        scores={question: list(points.items()) for question, points in by_day.items() if points},
        activity=activity if len(events.activity) else None,
        register=_register(events.attendance, enrolment.enrolment_key, form, day_number(until)),
        tasks=_tasks(events, enrolment.enrolment_key, day_number(until)),
    )
