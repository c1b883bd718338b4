"""Colleges of other kinds: a registrar's records, a campus with registers, a first year, and rolling starts."""

import sys
import tarfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy import auc, lightgbm_scores
from benchmarks.bench import Bench, Cost, Figure, Product, timed
from threshold_core.demo.campus import campus_before, simulate_campus
from threshold_core.demo.rolling import rolling_before, simulate_rolling
from threshold_core.demo.simulate import Tables, write_folder

AT_ENTRY = ("entry", "hours_transfer", "sat_math", "sat_verbal", "act_comp")
MIDFIELD_NIGHTS = {"20051": "2005-09-22", "20053": "2006-02-09", "20071": "2007-09-22", "20073": "2008-02-09"}
TODAY, TOMORROW = date(2025, 3, 10), date(2025, 3, 11)
REGISTER = ("--absent", "Absent", "--excused", "Excused")
BOTH = ("--question", "course", "--question", "return", "--at-risk", "Fail", *REGISTER)
SIZES = {"small": 100, "large": 10_000}  # entrants a term

FROM_PYTHON = """
import pathlib, sys, pandas
from threshold_core import Threshold
tables = {path.stem: pandas.read_csv(path) for path in pathlib.Path(sys.argv[1]).iterdir()}
Threshold().load(tables, question=["course", "return"], at_risk="Fail", absent="Absent", excused="Excused")
"""


def _row(measure: str, costs: dict[str, Cost]) -> Figure:
    return Figure(measure, "; ".join(f"{name} {it}".strip() for name, it in costs.items()))


def _did_not_come_back(folder: Path, term: str) -> pd.Series[bool]:
    """By learner, straight from the files."""
    runs = pd.read_csv(folder / "courses.csv", dtype={"term": str}, parse_dates=["starts_on", "ends_on"])
    enrolments = pd.read_csv(folder / "enrolments.csv", dtype=str).merge(runs)
    awards, run = pd.read_csv(folder / "awards.csv", parse_dates=["awarded_on"]), runs.set_index("term").loc[term]
    last_day = run["ends_on"] + timedelta(183)
    back = enrolments["learner_id"][enrolments["starts_on"].between(run["ends_on"], last_day)]
    graduated = awards["learner_id"][awards["awarded_on"].between(run["starts_on"], last_day)]
    learners = enrolments["learner_id"][enrolments["term"] == term]
    return pd.Series(~learners.isin({*back, *graduated}).to_numpy(), learners)


def on_midfield(bench: Bench) -> Iterator[Figure]:
    with tarfile.open(bench.data("midfield.tar.xz")) as archive:
        archive.extractall(bench.folder, filter="data")
    folder, product = bench.folder / "midfield", bench.product()
    first = product("load", folder, "--question", "return", *(f"--feature={name}" for name in AT_ENTRY))
    first += product.to_flags("--as-of", MIDFIELD_NIGHTS["20051"])
    script, its_scores = Path(__file__).with_name("plain_midfield.py"), bench.path("scores")
    plain = timed([sys.executable, script, folder, MIDFIELD_NIGHTS["20051"], its_scores], {})
    scored = pd.read_csv(its_scores).join(_did_not_come_back(folder, "20051").rename("label"), on="learner_id")
    yield Figure(
        "MIDFIELD, files to flags",
        f"{first}: {first.seconds / plain.seconds:.1f}x the time",
        f"a plain script that only scores: {plain}, ROC-AUC {auc(scored):.4f}",
        "2x",
        first.seconds <= 2 * plain.seconds,
    )
    ours, theirs = [], []
    for term, night in MIDFIELD_NIGHTS.items():
        product("run", "--as-of", night)
        labels, scores = _did_not_come_back(folder, term), product.scores().astype({"term": str})
        scores = scores[scores["term"] == term].set_index("learner_id")["score"]
        by_lightgbm = lightgbm_scores(product, date.fromisoformat(night), 28).query("term == @term")
        ours.append(auc(pd.DataFrame({"label": labels, "score": scores})))
        theirs.append(auc(pd.DataFrame({"label": labels, "score": by_lightgbm.set_index("learner_id")["score"]})))
        measure = f"MIDFIELD {term}, {len(labels):,} learners of whom {labels.sum()} did not come back: ROC-AUC"
        yield Figure(measure, f"{ours[-1]:.4f}", f"LightGBM {theirs[-1]:.4f}")
    mean = np.mean(ours)
    yield Figure("MIDFIELD, mean ROC-AUC", f"{mean:.4f}", f"LightGBM {np.mean(theirs):.4f}", "0.667", mean >= 0.667)
    costs = {
        "the next night": product("run", "--as-of", "2008-02-10"),
        "`sweep --per-week 50`": product("sweep", "--as-of", "2008-02-10", "--per-week", 50),
        "`errors`": product("errors"),
        "`backtest`, with its model stored": product("backtest", "--term", "20071"),
    }
    for measure, cost in costs.items():
        yield _row(f"MIDFIELD, {measure}", {"": cost})


def _two_nights(product: Product, folder: Path, exports: list[Tables], *options: str) -> dict[str, Cost]:
    first = product("load", write_folder(exports[0], folder), *options) + product("run", "--as-of", TODAY, code=3)
    for question in ("course", "return") if "return" in options else ("course",):
        first += product.approve(question=question)
    first += product("run", "--as-of", TODAY)
    write_folder(exports[1], folder)
    return {"files to flags": first, "the next night": product("run", "--as-of", TOMORROW)}


def _rows(what: str, by_size: dict[str, dict[str, Cost]]) -> Iterator[Figure]:
    for measure in by_size["small"]:
        yield _row(f"{what}, {measure}", {size: costs[measure] for size, costs in by_size.items()})


def campuses(bench: Bench) -> Iterator[Figure]:
    def run(entrants: int) -> dict[str, Cost]:
        whole, product, folder = simulate_campus(TODAY, entrants=entrants), bench.product(), bench.path("export")
        costs = _two_nights(product, folder, [campus_before(whole, day) for day in (TODAY, TOMORROW)], *BOTH)
        costs["`errors` for `return`"] = product("errors", "--question", "return")
        costs["`backtest` for `return`"] = product("backtest", "--question", "return", "--term", "T5")
        costs["`export cases`"] = product("export", "cases")
        costs["`load` from DataFrames"] = timed([sys.executable, "-c", FROM_PYTHON, folder], bench.product().env)
        (folder / "courses.csv").rename(folder / "Module list.csv")
        costs["a guessed mapping"] = product("load", folder, *BOTH, code=2)
        return costs

    yield from _rows("A campus, both questions", {size: run(entrants) for size, entrants in SIZES.items()})


def other_scorers(bench: Bench) -> Iterator[Figure]:
    def by_rules(entrants: int, terms: int, *options: str) -> dict[str, Cost]:
        whole, product = simulate_campus(TODAY, entrants=entrants, terms=terms), bench.product()
        product.configure("[rules]\nabsences = 3")
        exports = [campus_before(whole, day) for day in (TODAY, TOMORROW)]
        return _two_nights(product, bench.path("export"), exports, *REGISTER, *options)

    def of_one_table(rows: int, *options: str) -> dict[str, Cost]:
        rng, product, path = np.random.default_rng(0), bench.product(), bench.path("table").with_suffix(".csv")
        risk = rng.beta(1, 4, rows)
        marks = pd.Series(rng.normal(14 - 12 * risk, 2).round(2)).where(np.arange(rows) % 2 == 0)
        pd.DataFrame({"learner_id": range(rows), "risk": risk, "outcome": marks}).to_csv(path, index=False)
        return {"file to flags": product("load", path, "--at-risk-below", 10, *options) + product.to_flags()}

    yield from _rows("Rules in a first term", {size: by_rules(3 * each, 1) for size, each in SIZES.items()})
    with_a_model = {size: by_rules(2 * each, 2, "--at-risk", "Fail") for size, each in SIZES.items()}
    yield from _rows("Rules with the model beside them", with_a_model)
    given = {"small": of_one_table(1_000, "--score", "risk"), "large": of_one_table(200_000, "--score", "risk")}
    yield from _rows("Given scores, with marks as outcomes", given)


def rolling_starts(bench: Bench) -> Iterator[Figure]:
    def run(learners: int) -> dict[str, Cost]:
        whole = simulate_rolling(TODAY, learners=learners)
        exports = [rolling_before(whole, day) for day in (TODAY, TOMORROW)]
        return _two_nights(bench.product(), bench.path("export"), exports, "--at-risk=Fail", "--at-risk=Withdrawn")

    yield from _rows("Rolling starts", {"small": run(600), "large": run(20_000)})
