"""How long things take, through the command line."""

import shutil
import time
from collections.abc import Iterator
from statistics import median

import numpy as np
import pandas as pd
import sqlalchemy

from benchmarks import oulad
from benchmarks.accuracy import auc, top
from benchmarks.bench import Bench, Cost, Figure, Product, Skipped
from benchmarks.triage import run_triage
from threshold_core.api import nights, session
from threshold_core.domain.examples import Examples
from threshold_core.domain.load import ATTRIBUTE
from threshold_core.domain.settings import Settings
from threshold_core.features import examples
from threshold_core.night import steps
from threshold_core.runtime.databases import connect
from threshold_core.scorers.model import classifier
from threshold_core.store import models
from threshold_core.store.frames import copy_in

DAY_28 = ("--as-of", oulad.day_of_2014j(28))


def _from_files(bench: Bench, folder: object) -> tuple[Product, Cost]:
    product = bench.product()
    return product, product("load", folder) + product.to_flags(*DAY_28)


def _a_new_day(bench: Bench, product: Product, day: int, *, newest_only: bool = True) -> Cost:
    oulad.export(bench.oulad, product.home / "feed", day, newest_only=newest_only)
    return product("run", "--as-of", oulad.day_of_2014j(day))


def _a_term_from(bench: Bench, day: int) -> Product:
    product = bench.product()
    product("load", oulad.export(bench.oulad, product.home / "feed", day))
    product.to_flags("--as-of", oulad.day_of_2014j(day))
    return product


def beside_triage(bench: Bench) -> Iterator[Figure]:
    peer = run_triage(bench)
    best = max((scores for _, scores in peer.scores.groupby("model_id")), key=auc)
    alarms = 1 - top(best)["label"].mean()
    yield Figure(
        "Triage's best model on day 28", "", f"ROC-AUC {auc(best):.4f}; {alarms:.1%} false alarms in its top 15%"
    )

    _, cost = _from_files(bench, bench.oulad)
    ratio = peer.seconds / cost.seconds
    yield Figure(
        "OULAD, CSV files to flags with reasons, empty database",
        f"{cost}: {ratio:.1f}x faster",
        f"Triage {peer.seconds:.1f} s",
        "4x, under 2 GB",
        ratio >= 4 and cost.gigabytes < 2,
    )
    product = _a_term_from(bench, 27)
    for day, feed, newest_only in ((28, "the whole export again", False), (29, "one new day of activity", True)):
        seconds = _a_new_day(bench, product, day, newest_only=newest_only).seconds
        ratio = peer.next_night_seconds / seconds
        least = 4 if newest_only else 3
        theirs = f"`triage predictlist`, which loads nothing, {peer.next_night_seconds:.1f} s"
        yield Figure(
            f"The next night, {feed}", f"{seconds:.1f} s: {ratio:.1f}x faster", theirs, f"{least}x", ratio >= least
        )


def ten_times_oulad(bench: Bench) -> Iterator[Figure]:
    _, once = _from_files(bench, bench.oulad)
    folder = oulad.multiplied(bench.oulad, bench.path("ten"), 10)
    product, cost = _from_files(bench, folder)
    ratio = cost.seconds / once.seconds
    shown = f"{cost}: {ratio:.1f}x the time"
    yield Figure(
        "Ten times OULAD, files to flags",
        shown,
        f"once: {once}",
        "8x, under 2.5 GB",
        ratio <= 8 and cost.gigabytes < 2.5,
    )
    try:
        yield _on_the_gpu(product)
    except Skipped as why:
        yield Figure("Training on ten times OULAD, GPU against CPU", f"not measured: {why}", target="5x")
    shutil.rmtree(folder)


def _on_the_gpu(product: Product) -> Figure:
    import torch

    from threshold_core.scorers.model import training

    if not torch.cuda.is_available():
        raise Skipped("there is no CUDA device")
    with connect(product.url) as db:
        tonight = steps.refresh_sources(db, Settings(), DAY_28[1])[0].tonight
        kinds = examples.common_kinds(tonight)
        past, holdout = examples.for_training(tonight, kinds), examples.holdout(tonight, kinds, [28])
    results = []
    for device in ("cuda", "cpu"):
        began = time.perf_counter()
        model = training.train(past, 0, device).model
        results.append((time.perf_counter() - began, auc(holdout.rows.assign(score=classifier.score(model, holdout)))))
    (gpu, gpu_auc), (cpu, cpu_auc) = results
    ours, theirs = (
        f"{gpu:.1f} s, ROC-AUC {gpu_auc:.4f}: {cpu / gpu:.1f}x faster",
        f"CPU {cpu:.1f} s, ROC-AUC {cpu_auc:.4f}",
    )
    return Figure(
        "Training on ten times OULAD, GPU against CPU", ours, theirs, "5x", cpu / gpu >= 5 and gpu_auc > cpu_auc - 0.002
    )


def a_long_term(bench: Bench) -> Iterator[Figure]:
    """Every night between the second and the 200th really runs, so that its scores and flags have piled up."""
    product = _a_term_from(bench, 7)
    second = _a_new_day(bench, product, 8).seconds
    oulad.export(bench.oulad, product.home / "feed", 205)
    with session.connect(product.url) as connected:
        for day in range(9, 206):
            nights.run(connected, oulad.day_of_2014j(day))
    late = _a_new_day(bench, product, 206).seconds
    yield Figure(
        "The 200th night of a term",
        f"{late:.1f} s: {late / second:.2f}x the time",
        f"the second: {second:.1f} s",
        "1.5x",
        late <= 1.5 * second,
    )


def a_million_rows(bench: Bench) -> Iterator[Figure]:
    """A simulated table with 30 features: 20,000 learners with outcomes, and a million to score."""
    rng, size, source = np.random.default_rng(0), 1_020_000, bench.database()
    table = pd.DataFrame(rng.normal(50, 15, (size, 30)).round(2)).add_prefix("x")
    at_risk = (table["x0"] + table["x1"] - table["x2"] - 75) / 15 + rng.logistic(size=size) > 0
    table = table.assign(learner_id=np.arange(size), outcome=at_risk.astype("Int64").where(table.index < 20_000))
    with connect(source) as db:
        floats = ", ".join(f"{name} float8" for name in table.columns[:30])
        db.run(f"create table students ({floats}, learner_id integer, outcome integer)")
        copy_in(db, "students", table)
        db.run("alter table students set schema public")

    product = bench.product()
    product.configure('[tables.learners]\nquery = "select * from public.students"')
    loading = product("load", source, "--once")
    product("train")
    scoring = product("sweep")

    with connect(product.url) as db:
        model = models.get(db, 1).parameters
    engine = sqlalchemy.create_engine(source.replace("postgresql:", "postgresql+psycopg2:"))
    began = time.perf_counter()
    rows = pd.read_sql("select * from public.students where outcome is null", engine)
    scores = classifier.score(model, Examples(rows, rows.add_prefix(ATTRIBUTE), rows, rows))
    rows[["learner_id"]].assign(score=scores).to_sql("scores", engine, schema="public", index=False)
    peer = time.perf_counter() - began
    theirs = f"`read_sql`, the same model, `to_sql`: {peer:.1f} s"
    starts = ("Threshold's own tables", scoring, 5), ("another database, with the load,", loading + scoring, 2)
    for start, cost, least in starts:
        ratio = peer / cost.seconds
        yield Figure(
            f"1,000,000 x 30, from {start} to stored scores",
            f"{cost}: {ratio:.1f}x as fast",
            theirs,
            f"{least}x",
            ratio >= least,
        )


def commands(bench: Bench) -> Iterator[Figure]:
    """Each on the UCI file and on OULAD. Those that can be repeated are the median of three."""
    small, (large, _) = bench.product(), _from_files(bench, bench.oulad)
    small(
        "load",
        bench.data("uci-dropout/data.csv"),
        "--row-ids",
        "--outcome=Target",
        "--at-risk=Dropout",
        "--unknown=Enrolled",
    )
    small.to_flags()

    def each(product: Product, night: tuple[object, ...]) -> dict[str, float]:
        who = product.scores()["learner_id"][0]
        quick = {
            "--help": lambda _: product("--help"),
            "status": lambda _: product("status"),
            "review": lambda turn: product("review", turn + 1, "confirm", "--by=Ravi"),
            "approve": lambda _: product.approve(),
            "audit": lambda _: product("audit", who),
            "export flags": lambda _: product("export", "flags"),
            "errors": lambda _: product("errors"),
            "report": lambda _: product("report", "--output", product.home / "report.html"),
            "effect": lambda _: product("effect"),
            "sweep": lambda _: product("sweep", *night),
            "sweep --per-week 100": lambda _: product("sweep", "--per-week=100", *night),
        }
        slow = {
            "run, after a new decision": ("run", *night),
            "backup": ("backup", product.home / "backup"),
            "erase": ("erase", who, "--by=Priya"),
        }
        seconds = {name: median(run(turn).seconds for turn in range(3)) for name, run in quick.items()}
        return seconds | {name: product(*arguments).seconds for name, arguments in slow.items()}

    limits = {
        "--help": 0.3,
        "status": 1,
        "review": 1,
        "approve": 1,
        "errors": 2,
        "report": 2,
        "sweep": 1.5,
        "sweep --per-week 100": 1.5,
    }
    on_small, on_large = each(small, ()), each(large, DAY_28)
    for name, seconds in on_large.items():
        judged = (f"under {limits[name]} s", max(seconds, on_small[name]) < limits[name]) if name in limits else ()
        yield Figure(f"`{name}`", f"UCI {on_small[name]:.2f} s; OULAD {seconds:.2f} s", "", *judged)
    untrained = large("backtest").seconds
    large("train", *DAY_28)
    stored = median(large("backtest").seconds for _ in range(3))
    yield Figure("`backtest`, with its model stored", f"OULAD {stored:.1f} s", "", "under 10 s", stored < 10)
    yield Figure("`backtest`, training its model first", f"OULAD {untrained:.1f} s")
