"""A simulated course that learners begin whenever they like. Nothing here describes a real person."""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from threshold_core.demo.simulate import RUN_DAYS, Tables, simulate

SPAN = 540  # days over which learners start


def simulate_rolling(today: date, *, learners: int = 600, seed: int = 0) -> Tables:
    """One long run, with each learner's own dates and deadlines. Their whole story is moved to their own start."""
    run = {"course": "OPEN100", "term": "Rolling"}
    fixed = simulate(today, learners=learners, terms=1, day=0, seed=seed)
    fixed |= {
        name: fixed[name][fixed[name]["course"] == "BIO101"].assign(**run)
        for name in ("enrolments", "activity", "assessments")
    }
    ids = fixed["enrolments"]["learner_id"]
    days_ago = pd.Series(pd.to_timedelta(np.random.default_rng(seed).integers(-20, SPAN, len(ids)), unit="D"), ids)

    def moved(table: pd.DataFrame, *columns: str) -> pd.DataFrame:
        return table.assign(**{name: table[name] - table["learner_id"].map(days_ago) for name in columns})

    own_dates = {"starts_on": pd.Timestamp(today), "ends_on": pd.Timestamp(today + timedelta(RUN_DAYS))}
    tasks = ids.to_frame().merge(fixed["assessments"][["assessment_id", "due_on"]], how="cross")
    return {
        "courses": pd.DataFrame([run | {"starts_on": today - timedelta(SPAN), "ends_on": today + timedelta(365)}]),
        "enrolments": moved(fixed["enrolments"].assign(**own_dates), "enrolled_on", "withdrawn_on", *own_dates),
        "activity": moved(fixed["activity"], "date"),
        "assessments": fixed["assessments"].drop(columns="due_on"),
        "submissions": moved(tasks.merge(fixed["submissions"], how="left"), "due_on", "submitted_on", "graded_on"),
    }


def rolling_before(tables: Tables, today: date) -> Tables:
    """The tables as an export made on the morning of `today` would have them."""
    now, enrolments, work = pd.Timestamp(today), tables["enrolments"], tables["submissions"]
    left, graded = enrolments["withdrawn_on"] < now, work["graded_on"] < now
    return tables | {
        "enrolments": enrolments.assign(
            outcome=enrolments["outcome"].where(left | (enrolments["ends_on"] < now)),
            withdrawn_on=enrolments["withdrawn_on"].where(left),
        ),
        "activity": tables["activity"][tables["activity"]["date"] < now],
        "submissions": work.assign(
            submitted_on=work["submitted_on"].where(work["submitted_on"] < now),
            score=work["score"].where(graded),
            graded_on=work["graded_on"].where(graded),
        ),
    }
