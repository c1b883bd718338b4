"""How well the scores tell who is at risk, at default settings."""

import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import oulad
from benchmarks.bench import Bench, Figure, Product
from threshold_core.domain.examples import Examples
from threshold_core.domain.identity import HOLDOUT_SHARE, hash_ids, in_holdout
from threshold_core.domain.settings import Settings
from threshold_core.domain.source import Asking, Source
from threshold_core.evaluation import chance
from threshold_core.evaluation.sweep import sweep
from threshold_core.features import examples
from threshold_core.night import loading, steps
from threshold_core.runtime.databases import connect
from threshold_core.sources.reading import read


def top(scores: pd.DataFrame) -> pd.DataFrame:
    return scores.nlargest(round(0.15 * len(scores)), "score")


def auc(scored: pd.DataFrame) -> float:
    return roc_auc_score(scored["label"], scored["score"])


def lightgbm_scores(product: Product, night: date, day: int) -> pd.DataFrame:
    """One model for this day, on Threshold's own features and every past learner. Its settings are Triage's."""
    from lightgbm import LGBMClassifier

    with connect(product.url) as db:
        tonight = steps.refresh_sources(db, Settings(), night)[0].tonight
        kinds = examples.common_kinds(tonight)
        past, now = examples.of_the_past(tonight, tonight.past, kinds, [day]), examples.to_score(tonight, kinds)
        stored = pd.DataFrame(db.rows("select * from enrolments join learners using (learner_key)"))
    both = pd.concat([past.features, now.features], ignore_index=True)
    both = pd.get_dummies(both).to_numpy(float)
    model = LGBMClassifier(n_estimators=300, learning_rate=0.03, num_leaves=15, verbose=-1)
    scores = model.fit(both[: len(past)], past.rows["label"]).booster_.predict(both[len(past) :])
    scored = now.rows[["enrolment_key", "term"]].assign(score=scores)
    return scored.merge(stored[["enrolment_key", "learner_id", "at_risk"]].rename(columns={"at_risk": "label"}))


def on_oulad(bench: Bench) -> Iterator[Figure]:
    product, day_28 = bench.product(), ("--as-of", oulad.day_of_2014j(28))
    product("load", bench.oulad)
    product.to_flags("--as-of", oulad.day_of_2014j(14))
    scored = {}
    for day, target in zip(oulad.DAYS, (0.723, 0.776, 0.830, 0.878), strict=True):
        product("run", "--as-of", oulad.day_of_2014j(day))
        scored[day] = oulad.with_outcomes(bench.oulad, product.scores())
        ours, theirs = auc(scored[day]), auc(lightgbm_scores(product, oulad.day_of_2014j(day), day))
        yield Figure(
            f"OULAD 2014J, ROC-AUC on day {day}",
            f"{ours:.4f}",
            f"LightGBM {theirs:.4f}",
            f"{target:.3f}",
            ours >= target,
        )
    alarms = 1 - top(scored[28])["label"].mean()
    yield Figure("False alarms among the top 15%, day 28", f"{alarms:.1%}", target="16.5%", met=alarms <= 0.165)

    product.configure("seed = 1")
    product("run", *day_28)
    replaced = 1 - len(top(product.scores(*day_28)).merge(top(scored[28]), on=["learner_id", "course"])) / len(
        top(scored[28])
    )
    yield Figure("Top 15% replaced by another training seed", f"{replaced:.1%}", target="4%", met=replaced <= 0.04)

    delayed = bench.product()
    tables = oulad.as_dated(bench.oulad)
    tables = tables | {"submissions": tables["submissions"].drop(columns="graded_on")}
    delayed("load", oulad.write_folder(tables, bench.path("folder")), *oulad.LOAD_OPTIONS)
    delayed.to_flags(*day_28)
    ours = auc(oulad.with_outcomes(bench.oulad, delayed.scores()))
    yield Figure(
        "ROC-AUC on day 28, marks known 14 days after submission", f"{ours:.4f}", target="0.755", met=ours >= 0.755
    )


def on_uci(bench: Bench) -> Iterator[Figure]:
    """Some rows have their outcome hidden and are scored. The peers get the product's training rows and columns."""
    whole = pd.read_csv(bench.data("uci-dropout/data.csv"), sep=";").query("Target != 'Enrolled'")
    for name, labelled, samples in (("whole", round(0.7 * len(whole)), 3), ("300 labelled rows", 300, 20)):
        results = []
        for seed in range(samples):
            rows = whole.sample(frac=1, random_state=seed, ignore_index=True).rename_axis("learner_id").reset_index()
            known, label, product = rows.index < labelled, rows["Target"] == "Dropout", bench.product()
            rows.assign(Target=rows["Target"].where(known)).to_csv(product.home / "uci.csv", index=False)
            said = product("load", product.home / "uci.csv", "--outcome=Target", "--at-risk=Dropout", "--json").out
            product.to_flags()
            inputs = rows.rename(columns=str.strip)[[c["name"] for c in json.loads(said)["columns"] if c["feeds"]]]
            taught = known & ~in_holdout(pd.DataFrame({"learner_hash": hash_ids(rows["learner_id"].astype(str))}))
            peers = (
                make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
                HistGradientBoostingClassifier(),
            )
            scores = [peer.fit(inputs[taught], label[taught]).decision_function(inputs[~known]) for peer in peers]
            scores.insert(0, product.scores().sort_values("learner_id")["score"])
            results.append([roc_auc_score(label[~known], each) for each in scores])
        ours, linear, boosted = np.mean(results, axis=0)
        yield Figure(
            f"UCI dropout, {name}, mean ROC-AUC of {samples} samples",
            f"{ours:.4f}",
            f"logistic regression {linear:.4f}; gradient boosting {boosted:.4f}",
            "at most 0.005 below",
            ours >= max(linear, boosted) - 0.005,
        )


def against_chance(_bench: Bench) -> Iterator[Figure]:
    """How often a model passes, on simulated tables of six columns with as many at risk as not."""
    from threshold_core.scorers.model import training

    def passes(each_kind: int, signal: float, seed: int) -> bool:
        rng, size = np.random.default_rng(seed), round(2 * each_kind * (1 - HOLDOUT_SHARE))
        features = pd.DataFrame(rng.normal(size=(size, 6)), columns=list("abcdef"))
        at_risk = signal * features[["a", "b", "c"]].sum(axis=1) / 3**0.5 + rng.logistic(size=size) > 0
        rows = pd.DataFrame({"learner_hash": rng.random(size), "label": at_risk * 1.0, "day": np.nan})
        trained = training.train(Examples(rows, features, features[[]], features[[]]), seed=0)
        return chance.skill(rows, trained.out_of_fold).beats_chance

    for name, signal in (("nothing", 0), ("a little (ROC-AUC 0.70)", 0.8), ("a lot (ROC-AUC 0.80)", 1.4)):
        shares = [np.mean([passes(size, signal, seed) for seed in range(100)]) for size in (20, 50, 100, 200)]
        measure = f"Models that pass with 20, 50, 100 and 200 learners of each kind, where the columns tell {name}"
        yield Figure(measure, ", ".join(f"{share:.0%}" for share in shares))


def ranges(bench: Bench) -> Iterator[Figure]:
    """Whether the sweep's ranges held what 2014J then gave. Other ids draw another holdout."""
    source = Source(path=str(bench.oulad), format="oulad", once=True)
    dataset, held, widths = read(source), [], []
    for draw in range(10):
        renamed = dataset.enrolments.assign(learner_id=f"{draw}:" + dataset.enrolments["learner_id"])
        with connect(bench.database()) as db:
            with mock.patch.object(loading, "read", return_value=replace(dataset, enrolments=renamed)):
                loading.load(db, source, Asking(Settings().query_seconds))
            for day in oulad.DAYS:
                swept = steps.up_to_scores(steps.refresh_sources(db, Settings(), oulad.day_of_2014j(day))[0])
                real = db.rows(
                    """select score, at_risk::int as label, '' as course, '' as term
                    from scores join enrolments using (enrolment_key) where sweep_id = %(it)s""",
                    it=swept.about.sweep_id,
                )
                both = (sweep(rows, [0.3, 0.5, 0.7]) for rows in (swept.holdout, pd.DataFrame(real)))
                for promised, came in zip(*both, strict=True):
                    for (low, high), rate in (
                        (promised.recall_range, came.recall),
                        (promised.precision_range, came.precision),
                    ):
                        held.append(low <= rate <= high)
                        widths.append(high - low)
    of_24, width = 24 * np.mean(held), np.mean(widths)
    shown = f"{of_24:.1f} of 24, mean width {width:.3f}"
    yield Figure(
        "Ranges that held 2014J's value, ten holdouts",
        shown,
        target="20, at most 0.20 wide",
        met=of_24 >= 20 and width <= 0.2,
    )
