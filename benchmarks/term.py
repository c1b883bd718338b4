"""Whether the term's forecast foresaw the backtest, and what a pace achieves."""

import json
from collections.abc import Iterator
from datetime import date
from unittest import mock

import numpy as np

from benchmarks import oulad
from benchmarks.bench import Bench, Figure
from threshold_core.api import data, evidence
from threshold_core.api.session import connect
from threshold_core.demo.simulate import simulate, write_folder
from threshold_core.domain.source import Source
from threshold_core.domain.staff import Login, Role
from threshold_core.domain.sweep import Targets
from threshold_core.domain.term import Forecast, OverTerm
from threshold_core.evaluation import paths
from threshold_core.questions import days
from threshold_core.store import staff
from threshold_core.web.app import create_app
from threshold_core.web.login import Airflow

SHARES = ("recall", "in_time", "precision", "others_flagged")
THRESHOLDS = (0.5, 0.7, 0.9)


def _forecasts(url: str, night: date, per_week: int) -> list[Forecast]:
    """At each threshold, without and then with the pace."""
    with connect(url) as session:
        sweeps = [evidence.sweep(session, THRESHOLDS, pace, Targets(), night) for pace in (None, per_week)]
    return [row.over_term for swept in sweeps for row in swept.rows]


def _backtests(url: str, term: str, per_week: int) -> list[OverTerm]:
    with connect(url) as session:
        backtests = [evidence.backtest(session, THRESHOLDS, pace, term) for pace in (None, per_week)]
    return [row.over_term for backtest in backtests for row in backtest.rows]


def _compared(forecasts: list[Forecast], backtests: list[OverTerm]) -> tuple[list[bool], float, list[float]]:
    """Whether each range held, their mean width, and how far each `per_week` was off."""
    both = list(zip(forecasts, backtests, strict=True))
    pairs = [(getattr(ahead, f"{name}_range"), getattr(real, name)) for ahead, real in both for name in SHARES]
    pairs = [(bounds, real) for bounds, real in pairs if bounds and real is not None]
    held = [low <= real <= high for (low, high), real in pairs]
    off = [abs(ahead.per_week / real.per_week - 1) for ahead, real in both if real.per_week]
    return held, float(np.mean([high - low for (low, high), _ in pairs])), off


def forecast_on_oulad(bench: Bench) -> Iterator[Figure]:
    product, day_7 = bench.product(), oulad.day_of_2014j(7)
    product("load", bench.oulad)
    forecasts, backtests = _forecasts(product.url, day_7, 100), _backtests(product.url, "2014J", 100)
    held, width, off = _compared(forecasts, backtests)
    yield Figure(
        "OULAD 2014J, forecast on day 7: ranges that held",
        f"{sum(held)} of {len(held)}, mean width {width:.3f}",
        target="20, at most 0.20 wide",
        met=sum(held) >= 20 and width <= 0.2,
    )
    yield Figure("The same, `per_week`", f"at most {max(off):.0%} off", target="30%", met=max(off) <= 0.3)

    paced = backtests[len(THRESHOLDS) + THRESHOLDS.index(0.7)]
    yield Figure(
        "2014J at 0.7 and 100 a week",
        f"{paced.recall:.1%} reached, {paced.in_time:.1%} in time, precision {paced.precision:.1%}, "
        f"busiest week {paced.busiest_week}",
        target="45%, 25%, at most 100",
        met=paced.recall >= 0.45 and paced.in_time >= 0.25 and paced.busiest_week <= 100,
    )
    high = [f"--at={1 - thousandths / 1000:.3f}" for thousandths in range(1, 41)]
    rows = json.loads(product("backtest", *high, "--json").out)["rows"]
    lowest = next(row for row in rows if row["over_term"]["busiest_week"] <= 100)
    alone = lowest["over_term"]
    yield Figure(
        "2014J at the lowest threshold that keeps to 100 a week with no pace",
        f"{lowest['threshold']}: {alone['recall']:.1%} reached, {alone['in_time']:.1%} in time",
    )

    product = bench.product()
    february = {name: rows[rows["term"].isin(["2013B", "2014B"])] for name, rows in oulad.as_dated(bench.oulad).items()}
    product("load", oulad.write_folder(february, bench.path("folder")), *oulad.LOAD_OPTIONS)
    held, width, off = _compared(_forecasts(product.url, date(2014, 2, 8), 65), _backtests(product.url, "2014B", 65))
    yield Figure(
        "OULAD 2014B, forecast on day 7 from 2013B alone",
        f"{sum(held)} of {len(held)} held, mean width {width:.3f}; `per_week` at most {max(off):.0%} off",
    )


def decision_page(bench: Bench) -> Iterator[Figure]:
    """Without Airflow's login around it."""
    from fastapi.testclient import TestClient

    product = bench.product()
    product("load", bench.oulad)
    product.to_flags("--as-of", oulad.day_of_2014j(7))
    with connect(product.url) as session:
        staff.save(session.db, "dana", [Role.approver], courses=["*"])

    async def logged_in(_request: object) -> Login:
        return Login("dana")

    pages = TestClient(create_app(Airflow(logged_in), lambda: product.url, secret="A benchmark"))
    for measure, part in (
        ("a move of the slider", "answer"),
        ("the table and suggestion for a new pace", "thresholds"),
    ):
        answers = [pages.get(f"/decision/{part}?threshold=0.7&per_week=100").raise_for_status() for _ in range(5)]
        seconds = np.median([answer.elapsed.total_seconds() for answer in answers])
        yield Figure(f"The Decision page on OULAD: {measure}", f"{1000 * seconds:.0f} ms")


def filled_nights(bench: Bench) -> Iterator[Figure]:
    """The forecast from some scored nights of each term, against the same from all of them."""
    homes, day_7 = (bench.product(), bench.product()), oulad.day_of_2014j(7)
    for product in homes:
        product("load", bench.oulad)
    with mock.patch.object(days, "path_dates", days.every_night):
        exact = _forecasts(homes[0].url, day_7, 100)
    for name, wander in (("as it fills them", paths.WANDER), ("with straight lines between them", 0)):
        with mock.patch.object(paths, "WANDER", wander):
            both = zip(_forecasts(homes[1].url, day_7, 100), exact, strict=True)
        gaps = [abs(getattr(filled, share) - getattr(real, share)) for filled, real in both for share in SHARES]
        measure = f"Shares from some twenty scored nights of a term, {name}, against those from every night"
        yield Figure(measure, f"off by {np.mean(gaps):.3f} on average, and {max(gaps):.3f} at most")


def forecast_on_simulated_colleges(bench: Bench) -> Iterator[Figure]:
    day_7 = date(2025, 3, 10)
    for learners in (100, 600):
        forecasts, backtests, per_week = [], [], learners // 20
        for seed in range(10):
            url = bench.database()
            folder = write_folder(simulate(day_7, learners=learners, day=7, seed=seed), bench.path("folder"))
            source = Source(path=str(folder), format="folder", at_risk=("Fail", "Withdrawn"))
            with connect(url) as session:
                data.load(session, source)
            forecasts += _forecasts(url, day_7, per_week)
            backtests += _backtests(url, "T4", per_week)
        held, width, off = _compared(forecasts, backtests)
        yield Figure(
            f"Ten simulated colleges of {3 * learners:,} enrolments a term",
            f"{np.mean(held):.0%} held, mean width {width:.2f}; `per_week` {np.median(off):.0%} off at the median",
        )
