"""A simulated college's year, as the exports of 365 mornings. No night of it may stop."""

from datetime import timedelta
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from support import TODAY, export_on

from threshold_core.demo.simulate import simulate
from threshold_core.night import loading, refresh

FIRST = TODAY - timedelta(400)  # the last weeks of the second term
DAY = pd.Timedelta(days=1)


def college():
    """Five terms, with a course that is new in the fourth, and a week's holiday in each."""
    tables = simulate(TODAY, learners=80, terms=5, day=100, seed=3)
    rng = np.random.default_rng(0)
    late = "course == 'MAT120' and term in ('T1', 'T2', 'T3')"
    tables |= {name: table.query(f"not ({late})") for name, table in tables.items() if "term" in table}
    tables["submissions"] = tables["submissions"].merge(tables["assessments"]["assessment_id"])
    activity = tables["activity"].merge(tables["courses"])
    on_holiday = (activity["date"] - pd.to_datetime(activity["starts_on"])).dt.days.between(62, 70)
    tables["activity"] = activity[~on_holiday | (activity["learner_id"].str[-1] < "2")].drop(
        columns=["starts_on", "ends_on"]
    )

    enrolments = tables["enrolments"].merge(tables["courses"]).astype({"starts_on": "M8[s]", "ends_on": "M8[s]"})
    draw = rng.random(len(enrolments))
    week_one = enrolments["starts_on"] + DAY * rng.integers(1, 8, len(enrolments))
    enrolments["enrolled_on"] = enrolments["enrolled_on"].mask(
        (draw < 0.15) & enrolments["withdrawn_on"].isna(), week_one
    )
    enrolments["deleted_on"] = week_one.where(draw > 0.85)  # a drop in week one leaves no row
    # HIS110 posts all its results in its last days. The others post late, and their fails later still.
    delay = np.where(enrolments["course"] == "HIS110", -3, np.where(enrolments["outcome"] == "Pass", 6, 15))
    enrolments["posted_on"] = enrolments["withdrawn_on"].fillna(enrolments["ends_on"] + DAY * delay)
    enrolments["regraded"] = (enrolments["outcome"] == "Fail") & (rng.random(len(enrolments)) < 0.1)
    return tables | {"enrolments": enrolments}


def exported(tables, day, *, recent_only):
    now, whole = pd.Timestamp(day), tables["enrolments"]
    rows = whole[(whole["enrolled_on"] < now) & ~(whole["deleted_on"] < now)].reset_index(drop=True)
    outcome = rows["outcome"].mask(rows["regraded"] & (rows["ends_on"] + 30 * DAY < now), "Pass")
    export = export_on(tables | {"enrolments": rows.drop(columns=["starts_on", "ends_on"])}, day)
    enrolments = export["enrolments"].assign(outcome=outcome.where(rows["posted_on"] < now))
    export["enrolments"] = enrolments.drop(columns=["deleted_on", "posted_on", "regraded"])
    if recent_only:
        export["enrolments"] = export["enrolments"][rows["ends_on"] + 60 * DAY > now]
        export["activity"] = export["activity"][export["activity"]["date"] >= now - 7 * DAY]
    return export


@pytest.mark.parametrize("recent_only", [False, True], ids=["everything", "recent days"])
def test_no_night_of_an_ordinary_year_stops_or_holds(threshold, recent_only):
    tables, nights = college(), []
    for day in (FIRST + timedelta(number) for number in range(365)):
        calendar = mock.Mock(return_value=day)
        with (
            mock.patch.object(loading, "calendar_date", calendar),
            mock.patch.object(refresh, "calendar_date", calendar),
        ):
            if day == FIRST:
                threshold.load_folder(exported(tables, day, recent_only=False))
                threshold.decide(day)
            threshold.write_folder(exported(tables, day, recent_only=recent_only))
            nights.append(threshold.json("run", "--as-of", day))
    assert [(night["as_of"], night["warnings"]) for night in nights if night["held"]] == []
    assert not threshold.sql("select from nights where idle")
    assert threshold.json("train", "--as-of", day)["terms"] == ["T1", "T2", "T3", "T4"]
    assert sum(night["population"] > 0 for night in nights) > 240
