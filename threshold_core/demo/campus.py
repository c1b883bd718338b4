"""A simulated campus, with registers and a registrar's records, and no activity. Nothing here describes a real person.

Each learner has a hidden commitment, which drifts from term to term, and an ability. Both show through attendance and
grades, and bear on whether they come back. Illness keeps some away for a while: it is excused, and bears on nothing.
"""

from datetime import date, timedelta

import numpy as np
import pandas as pd

from threshold_core.demo.simulate import RUN_DAYS, TERM_EVERY, Tables, sigmoid

SUBJECTS = ("ART100", "BUS110", "CHE120", "ENG130")
PROGRAMMES = {"Arts": 0.0, "Business": 0.3, "Nursing": 0.6}  # how well each keeps its learners
COURSES_EACH = 2
CREDITS = 15
TO_GRADUATE = 90  # credits
CLASS_DAYS = np.flatnonzero(np.isin(np.arange(RUN_DAYS - 7) % 7, (0, 3)))


def _entrants(rng: np.random.Generator, numbers: range) -> pd.DataFrame:
    size, ability = len(numbers), rng.normal(size=len(numbers))
    return pd.DataFrame(
        {
            "learner_id": [f"C{number:06d}" for number in numbers],
            "name": [f"Simulated learner {number}" for number in numbers],
            "email": [f"c{number:06d}@example.org" for number in numbers],
            "gender": rng.choice(["F", "M"], size),
            "entry_test": (50 + 6 * ability + rng.normal(0, 8, size)).round(),
            "programme": rng.choice(list(PROGRAMMES), size),
            "ability": ability,
            "commitment": rng.normal(size=size),
            "earned": 0,
        }
    )


def _enrolments(rng: np.random.Generator, here: pd.DataFrame, term: str, class_size: int) -> pd.DataFrame:
    """With the learners' hidden columns."""
    subjects = rng.permuted(np.tile(SUBJECTS, (len(here), 1)), axis=1)[:, :COURSES_EACH]
    rows = here.loc[here.index.repeat(COURSES_EACH)].assign(subject=subjects.ravel(), term=term, credits=CREDITS)
    rows = rows.sample(frac=1, random_state=rng).reset_index(drop=True)
    section = rows.groupby("subject").cumcount() // class_size + 1
    rows["keenness"] = rows["commitment"] + rng.normal(0, 0.5, len(rows))
    grade = (2.5 + 0.6 * rows["keenness"] + 0.4 * rows["ability"] + rng.normal(0, 0.5, len(rows))).clip(0, 4).round(1)
    return rows.assign(
        course=rows["subject"] + "-" + section.astype(str),
        grade=grade,
        credits_earned=CREDITS * (grade >= 1.7),
        outcome=np.where(grade >= 1.7, "Pass", "Fail"),
    )


def _register(rng: np.random.Generator, enrolments: pd.DataFrame, start: date) -> pd.DataFrame:
    shape = len(enrolments), len(CLASS_DAYS)
    is_absent = rng.random(shape) < sigmoid(-2.2 - 1.2 * enrolments[["keenness"]].to_numpy())
    falls_ill = rng.integers(0, 6 * len(CLASS_DAYS), (len(enrolments), 1))
    is_ill = (np.arange(len(CLASS_DAYS)) - falls_ill) // 5 == 0
    rows = enrolments.loc[enrolments.index.repeat(len(CLASS_DAYS)), ["learner_id", "course", "term"]]
    return rows.assign(
        date=np.tile(pd.Timestamp(start) + pd.to_timedelta(CLASS_DAYS, unit="D"), len(enrolments)),
        status=np.select([is_ill, is_absent], ["Excused", "Absent"], "Present").ravel(),
    )


def simulate_campus(
    today: date, *, entrants: int = 120, terms: int = 6, day: int = 35, class_size: int = 30, seed: int = 0
) -> Tables:
    """Whole terms with so many `entrants` in each, the last term standing on `day` today."""
    rng = np.random.default_rng(seed)
    parts: dict[str, list[pd.DataFrame]] = {
        name: [] for name in ("courses", "enrolments", "learners", "awards", "attendance")
    }
    here = _entrants(rng, range(0))
    for term in range(terms):
        start = today - timedelta(day + TERM_EVERY * (terms - 1 - term))
        end, new = start + timedelta(RUN_DAYS), _entrants(rng, range(term * entrants + 1, (term + 1) * entrants + 1))
        here = pd.concat([here, new], ignore_index=True) if len(here) else new
        rows = _enrolments(rng, here, f"T{term + 1}", class_size)
        parts["learners"].append(new[["learner_id", "name", "email", "gender", "entry_test"]])
        parts["courses"].append(
            rows[["course", "term", "subject"]].drop_duplicates().assign(starts_on=start, ends_on=end)
        )
        columns = ["learner_id", "course", "term", "programme", "credits", "grade", "credits_earned", "outcome"]
        parts["enrolments"].append(rows[columns])
        parts["attendance"].append(_register(rng, rows, start))

        earned = here["learner_id"].map(rows.groupby("learner_id")["credits_earned"].sum())
        here = here.assign(earned=here["earned"] + earned)
        graduates = here["earned"] >= TO_GRADUATE
        parts["awards"].append(here.loc[graduates, ["learner_id"]].assign(awarded_on=pd.Timestamp(end + timedelta(10))))
        pull = 0.6 + 0.9 * here["commitment"] + 0.04 * earned + here["programme"].map(PROGRAMMES)
        here = here[~graduates & (rng.random(len(here)) < sigmoid(pull.to_numpy()))]
        here = here.assign(commitment=0.8 * here["commitment"] + rng.normal(0, 0.6, len(here)))
    return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}


def campus_before(tables: Tables, today: date) -> Tables:
    """The tables as an export made on the morning of `today` would have them."""
    now, enrolments = pd.Timestamp(today), tables["enrolments"]
    runs = enrolments[["course", "term"]].merge(tables["courses"], how="left")
    final = {name: enrolments[name].where(runs["ends_on"] < today) for name in ("outcome", "grade", "credits_earned")}
    return tables | {
        "enrolments": enrolments.assign(**final)[runs["starts_on"] <= today],
        "awards": tables["awards"][tables["awards"]["awarded_on"] < now],
        "attendance": tables["attendance"][tables["attendance"]["date"] < now],
    }
