"""Simulated learners, online, as dated tables. Nothing here describes a real person.

Each learner has a hidden diligence and ability, which show through noisy activity and marks. Some fade away at a random
point, often with no early sign, and some quiet ones pass, so no threshold separates them cleanly.
"""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

COURSES = {"BIO101": 0.0, "HIS110": 0.3, "MAT120": -0.4}  # how easy each is
KINDS = {"page": 5.0, "quiz": 1.5, "forum": 0.6}  # typical count on an active day
RUN_DAYS = 112
TERM_EVERY = 140
DUE_DAYS = (12, 30, 55, 80, 105)
type Tables = dict[str, pd.DataFrame]


def sigmoid(values: np.ndarray) -> np.ndarray:
    return np.asarray(1 / (1 + np.exp(-values)))


def _course_run(rng: np.random.Generator, course: str, term: str, start: date, ids: np.ndarray) -> Tables:
    size, run = len(ids), {"course": course, "term": term}

    def on(days: np.ndarray) -> pd.DatetimeIndex:
        return pd.Timestamp(start) + pd.to_timedelta(days, unit="D")

    diligence = rng.normal(size=size)
    ability = 0.4 * diligence + rng.normal(size=size) + COURSES[course] + rng.normal(0, 0.15)
    fades = rng.random(size) < sigmoid(-1.7 - 0.9 * diligence - 0.3 * ability)
    fades_on = np.where(fades, rng.integers(3, RUN_DAYS - 15, size), 10_000)
    leaves_on = np.where(fades & (rng.random(size) < 0.6), fades_on + rng.integers(10, 40, size), np.inf)
    leaves_on[leaves_on >= RUN_DAYS] = np.nan

    days = np.arange(-7, RUN_DAYS)
    weekend = np.isin((days + start.weekday()) % 7, (5, 6))
    habit = 0.7 * diligence + rng.normal(0, 0.6, size)
    drive = habit[:, None] - 0.5 * weekend - 1.5 * (days < 0) - np.clip((days - fades_on[:, None]) / 5, 0, 5)
    who, day = np.nonzero((rng.random(drive.shape) < sigmoid(drive)) & ~(days >= leaves_on[:, None]))
    visits = pd.DataFrame({"learner_id": ids[who], **run, "date": on(days[day])})
    activity = pd.concat(
        visits.assign(kind=kind, count=rng.poisson(usual * np.exp(0.3 * habit[who]))) for kind, usual in KINDS.items()
    )

    due = np.array(DUE_DAYS)
    names = np.array([f"{course}-{term}-{number + 1}" for number in range(len(due))])
    handed = rng.random((size, len(due))) < sigmoid(2.8 + diligence[:, None] - 4 * (due > fades_on[:, None] + 5))
    handed &= ~(due >= leaves_on[:, None])
    marks = np.clip(63 + 10 * ability[:, None] + rng.normal(0, 12, handed.shape), 0, 100).round()
    who, which = np.nonzero(handed)
    submitted = due[which] + np.round(rng.normal(-1 - 0.7 * diligence[who], 2))
    passed = 0.6 * (marks * handed).mean(axis=1) + 0.4 * rng.normal(58 + 10 * ability, 14) >= 46
    return {
        "courses": pd.DataFrame([run | {"starts_on": start, "ends_on": start + timedelta(RUN_DAYS)}]),
        "enrolments": pd.DataFrame(
            {
                "learner_id": ids,
                **run,
                "outcome": np.where(~np.isnan(leaves_on), "Withdrawn", np.where(passed, "Pass", "Fail")),
                "enrolled_on": on(-rng.integers(8, 60, size)),
                "withdrawn_on": on(leaves_on),
            }
        ),
        "activity": activity[activity["count"] > 0],
        "assessments": pd.DataFrame({"assessment_id": names, **run, "due_on": on(due), "weight": 20}),
        "submissions": pd.DataFrame(
            {
                "learner_id": ids[who],
                "assessment_id": names[which],
                "submitted_on": on(submitted),
                "score": marks[who, which],
                "graded_on": on(np.maximum(submitted, due[which]) + 7),
            }
        ),
    }


def simulate(today: date, *, learners: int = 300, terms: int = 4, day: int = 35, seed: int = 0) -> Tables:
    """Whole terms with `learners` in each course run, the last term standing on course `day` today."""
    rng = np.random.default_rng(seed)
    everyone = np.array([f"S{number:06d}" for number in range(1, terms * learners * len(COURSES) + 1)])
    runs = []
    for term in range(terms):
        start = today - timedelta(day + TERM_EVERY * (terms - 1 - term))
        pool = everyone[term * learners * 2 :][: learners * len(COURSES)]  # some stay on from the term before
        runs += [
            _course_run(rng, course, f"T{term + 1}", start, np.sort(rng.choice(pool, learners, replace=False)))
            for course in COURSES
        ]
    tables = {name: pd.concat([run[name] for run in runs], ignore_index=True) for name in runs[0]}
    ids = tables["enrolments"]["learner_id"]
    person = ids.str[1:].astype(int)
    tables["enrolments"] = tables["enrolments"].assign(
        name="Simulated learner " + person.astype(str),
        email=ids.str.lower() + "@example.org",
        gender=rng.choice(["F", "M"], len(everyone) + 1)[person],
        disability=rng.choice(["N", "Y"], len(everyone) + 1, p=[0.88, 0.12])[person],
    )
    return tables


def known_before(tables: Tables, today: date) -> Tables:
    """The tables as an export made on the morning of `today` would have them."""
    now = pd.Timestamp(today)
    enrolments, activity, submissions = (tables[name] for name in ("enrolments", "activity", "submissions"))
    ended = enrolments.merge(tables["courses"], how="left")["ends_on"] < today
    left, graded = enrolments["withdrawn_on"] < now, submissions["graded_on"] < now
    return tables | {
        "enrolments": enrolments.assign(
            outcome=enrolments["outcome"].where(ended | left), withdrawn_on=enrolments["withdrawn_on"].where(left)
        ),
        "activity": activity[activity["date"] < now],
        "submissions": submissions.assign(
            score=submissions["score"].where(graded), graded_on=submissions["graded_on"].where(graded)
        )[submissions["submitted_on"] < now],
    }


def write_folder(tables: Tables, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder
