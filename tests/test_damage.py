"""A nightly export, damaged at random: a whole column, table, term or course."""

import os

import numpy as np
import pandas as pd
import pytest
from support import TODAY, export_on, later

SEEDS = range(int(os.environ.get("THRESHOLD_DAMAGE_SEEDS", 4)))
QUEUE = ["learner_id", "course", "term", "score", "reasons"]


def shuffled(cells, rng):
    return pd.Series(rng.permutation(cells.to_numpy()), cells.index)


def misread(cells, rng):
    """As a changed query or another program would give them."""
    if cells.name.endswith("_on") or cells.name == "date":
        days = pd.to_datetime(cells)
        return (
            days + pd.Timedelta(days=int(rng.choice([-365, -30, -1, 1, 30])))
            if rng.random() < 0.8
            else days.fillna("1900-01-01")
        )
    if cells.dtype.kind in "if":
        return cells * 2
    return cells.str.swapcase() if rng.random() < 0.5 else cells.str.lstrip("0") + "x"


CELLS = {
    "blank": lambda cells, _: cells.where(cells.index < 0),
    "constant": lambda cells, _: pd.Series(cells.dropna().min(), cells.index),
    "shuffled": shuffled,
    "misread": misread,
}


def damaged(tables, seed):
    """The tables, and what was done to them."""
    rng = np.random.default_rng(seed)
    name = rng.choice(list(tables))
    table = tables[name].reset_index(drop=True)
    column = rng.choice(table.columns)
    runs = table if "term" in table else table.merge(tables["assessments"], how="left")
    scope = rng.choice(["all", "term", "course"])
    which = None if scope == "all" else rng.choice(runs[scope].unique())
    rows = np.ones(len(table), bool) if scope == "all" else (runs[scope] == which).to_numpy()
    how = rng.choice(["no table", "no column", "no rows", "few rows", "rows twice", *CELLS, *CELLS])
    if how == "no table":
        return {other: table for other, table in tables.items() if other != name}, f"no {name}"
    if how == "no column":
        table = table.drop(columns=column)
    elif how in ("no rows", "few rows"):
        table = table[~rows | (rng.random(len(table)) < (how == "few rows") * 0.4)]
    elif how == "rows twice":
        table = pd.concat([table, table[rows]])
    else:
        table[column] = table[column].astype(object).mask(rows, CELLS[how](table[column][rows], rng))
    return tables | {name: table}, f"{name}, {column}, {which or 'all'}: {how}"


@pytest.fixture(scope="module")
def undamaged(fresh, simulated):
    """Tomorrow's scores, in a home of its own."""
    threshold = fresh()
    threshold.load_folder(export_on(simulated, later(1)))
    return threshold.scores_on(later(1))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_damaged_export_does_no_harm(college, simulated, undamaged, seed):
    export, damage = damaged(export_on(simulated, TODAY), seed)
    before = college.export("flags")[QUEUE]
    ran = college.night(export, code=None)
    assert ran.code in (0, 2, 4), (damage, ran)
    after = college.export("flags")[QUEUE]
    assert after.equals(before), damage  # a held course keeps its flags, so this is true of it too

    college.night(export_on(simulated, later(1)), later(1))
    assert college.scores().equals(undamaged), damage
