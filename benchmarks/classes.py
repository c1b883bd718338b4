"""What it costs a college to teach in small classes."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import pandas as pd

from benchmarks import oulad
from benchmarks.accuracy import auc
from benchmarks.bench import Bench, Cost, Figure
from threshold_core.demo.simulate import known_before, simulate

CLASS = 20
DAY_28 = oulad.day_of_2014j(28)


@dataclass(frozen=True)
class TwoNights:
    first: Cost  # from CSV files to flags
    next: Cost  # on the whole export again, with one more day
    scores: pd.DataFrame  # of the first


def _two_nights(bench: Bench, exports: Iterator[oulad.Tables], first: date, *options: str) -> TwoNights:
    product, folder = bench.product(), bench.path("export")
    cost = product("load", oulad.write_folder(next(exports), folder), *options) + product.to_flags("--as-of", first)
    scores = product.scores()
    oulad.write_folder(next(exports), folder)
    next_night = product("run", "--as-of", first + timedelta(1))
    shutil.rmtree(folder)
    return TwoNights(cost, next_night, scores)


def _beside(measure: str, ours: TwoNights, base: TwoNights, base_name: str, most: float) -> Iterator[Figure]:
    for night, cost, base_cost in (
        ("files to flags", ours.first, base.first),
        ("the next night", ours.next, base.next),
    ):
        ratio = cost.seconds / base_cost.seconds
        shown = f"{cost}: {ratio:.2f}x the time"
        yield Figure(f"{measure}, {night}", shown, f"{base_name}: {base_cost.seconds:.1f} s", f"{most}x", ratio <= most)


def small_classes(bench: Bench) -> Iterator[Figure]:
    def run(tables: oulad.Tables) -> tuple[TwoNights, float]:
        exports = (oulad.until(tables, DAY_28 + timedelta(days)) for days in (0, 1))
        nights = _two_nights(bench, exports, DAY_28, *oulad.LOAD_OPTIONS)
        scores = nights.scores.assign(course=nights.scores["course"].str.partition("-")[0])
        return nights, auc(oulad.with_outcomes(bench.oulad, scores))

    tables = oulad.as_dated(bench.oulad)
    whole, whole_auc = run(tables)
    for subject, most_lost in ((True, 0.004), (False, 0.006)):
        name = f"OULAD in classes of {CLASS}, {'with' if subject else 'without'} `subject`"
        cut, cut_auc = run(oulad.in_classes(tables, CLASS, subject=subject))
        yield from _beside(name, cut, whole, "in whole runs", 1.2)
        met = whole_auc - cut_auc <= most_lost
        yield Figure(
            f"{name}, ROC-AUC on day 28", f"{cut_auc:.4f}", f"in whole runs: {whole_auc:.4f}", f"{most_lost} less", met
        )


def many_classes(bench: Bench) -> Iterator[Figure]:
    """A simulated college of four terms and three subjects."""

    def run(classes: int) -> TwoNights:
        tables = simulate(DAY_28, learners=round(classes * CLASS / 12))
        tables["submissions"] = tables["submissions"].merge(tables["assessments"][["assessment_id", "course", "term"]])
        tables = oulad.in_classes(tables, CLASS, subject=True)
        exports = (known_before(tables, DAY_28 + timedelta(days)) for days in (0, 1))
        return _two_nights(bench, exports, DAY_28, "--at-risk=Fail", "--at-risk=Withdrawn")

    yield from _beside(f"20,000 simulated classes of {CLASS}", run(20_000), run(1_600), "1,600 classes", 13)
