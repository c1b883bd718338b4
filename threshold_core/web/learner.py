"""One learner's page: reasons, activity and score over time, and history."""

from datetime import date

from fastapi import APIRouter, HTTPException, Response

from threshold_core.store import blocks, learners, opt_outs, status
from threshold_core.store.database import Database, Row
from threshold_core.tables import day_number
from threshold_core.web.desk import Key
from threshold_core.web.visit import Visitor

router = APIRouter()


def _over_time(db: Database, enrolment_key: int, until: date) -> Row:
    """Points for the charts, by course day or, for one table, by day since the first score."""
    run, scores = learners.course_run(db, enrolment_key), learners.scores_over_time(db, enrolment_key)
    start = run["starts_on"] or (scores[0]["as_of"] if scores else until)
    days = (min(until, run["ends_on"] or until) - start).days
    activity = []
    if events := blocks.events_of_run(db, run["run_key"]):
        own = events.activity[events.activity["enrolment_key"] == enrolment_key]
        daily = own.groupby(own["date"] - day_number(start))["count"].sum()
        activity = [(day, amount) for day, amount in zip(daily.index, daily, strict=True) if 0 <= day < days]
    return {
        "dated": run["starts_on"] is not None,
        "days": days,
        "activity": activity,
        "has_activity": events is not None and len(events.activity) > 0,
        "scores": [((night["as_of"] - start).days, night["score"]) for night in scores],
    }


@router.get("/learners/{learner_key}")
def learner(visit: Visitor, learner_key: Key) -> Response:
    with visit.db.snapshot():
        flags, night = learners.flags(visit.db, learner_key, visit.routes), status.latest_night(visit.db)
        if not flags or not night:
            raise HTTPException(404, "There is no such learner in your caseload.")
        keys = dict.fromkeys(flag["enrolment_key"] for flag in flags)
        enrolments = [
            _over_time(visit.db, key, night["as_of"])
            | {"flags": [flag for flag in flags if flag["enrolment_key"] == key]}
            for key in keys
        ]
        history = opt_outs.history(visit.db, learner_key)
    return visit.page("learner.html", learner=flags[0], enrolments=enrolments, opt_outs=history)
