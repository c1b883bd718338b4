"""The sweep counts exactly."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ks_2samp
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score
from support import Threshold

from threshold_core.checks.columns import largest_gap
from threshold_core.domain import display
from threshold_core.domain.arrays import roc_auc
from threshold_core.domain.sweep import GRID
from threshold_core.domain.threshold import reaches
from threshold_core.evaluation.comparison import auc_gap
from threshold_core.evaluation.counts import flagged
from threshold_core.evaluation.mistakes import breakdown, calibration
from threshold_core.evaluation.ranges import wilson
from threshold_core.evaluation.sweep import sweep
from threshold_core.scorers.model import regression

shares = st.one_of(st.floats(0, 1), st.sampled_from(GRID))
labelled = st.lists(st.tuples(shares, st.integers(0, 1)), min_size=1, max_size=40)


def holdout(pairs):
    return pd.DataFrame(pairs, columns=["score", "label"]).assign(course="", term="")


@pytest.fixture
def sweep_file(tmp_path):
    """`sweep --scores`, with a database URL that leads nowhere: it must not need one."""
    threshold = Threshold(tmp_path / "home", f"postgresql:///none?host={tmp_path}")

    def run(rows, *options, code=0):
        (tmp_path / "scores.csv").write_text("score,outcome\n" + rows)
        arguments = ("sweep", "--scores", tmp_path / "scores.csv", *options)
        return threshold(*arguments, code=code).err if code else threshold.json(*arguments)

    return run


@given(labelled, st.lists(shares, min_size=1, max_size=5))
def test_the_sweep_equals_scikit_learn(pairs, thresholds):
    scores, labels = map(np.array, zip(*pairs, strict=True))
    for row in sweep(holdout(pairs), thresholds, scores):
        expected = confusion_matrix(labels, scores >= row.threshold, labels=[0, 1]).ravel()
        assert [row.tn, row.fp, row.fn, row.tp] == expected.tolist()
        assert row.flagged == row.flagged_tonight == row.tp + row.fp
        for rate, bounds in ((row.recall, row.recall_range), (row.precision, row.precision_range)):
            assert (rate is None and bounds is None) or 0 <= bounds[0] <= rate <= bounds[1] <= 1


@given(labelled, st.floats(0, 1))
def test_counting_from_one_sort_equals_the_comparison(pairs, threshold):
    scores = np.array([score for score, _ in pairs] + [threshold])
    assert flagged(scores, np.array([threshold])).tolist() == [reaches(scores, threshold).sum()]


@given(st.lists(st.tuples(shares, shares, st.integers(0, 1)), max_size=30))
def test_delong_equals_its_definition(rows):
    """DeLong, DeLong and Clarke-Pearson (1988), from every pair of learners and the covariance matrices."""
    ours, theirs, labels = np.array([*rows, (0.2, 0.3, 0), (0.6, 0.3, 0), (0.4, 0.9, 1), (0.7, 0.1, 1)]).T
    wins = np.array([(1 + np.sign(each[labels == 1, None] - each[labels == 0])) / 2 for each in (ours, theirs)])
    covariance = np.cov(wins.mean(axis=2)) / wins.shape[1] + np.cov(wins.mean(axis=1)) / wins.shape[2]
    gap, error = auc_gap(ours, theirs, labels)
    assert gap == pytest.approx(roc_auc_score(labels, ours) - roc_auc_score(labels, theirs), abs=1e-12)
    assert error**2 == pytest.approx(np.array([1, -1]) @ covariance @ [1, -1], abs=1e-12)


def test_calibration_bands_equal_scikit_learns_and_their_ranges_scipys():
    rng = np.random.default_rng(0)
    scores = rng.random(2_000)
    labels = (rng.random(len(scores)) < scores**2) * 1.0
    bands = calibration(pd.DataFrame({"score": scores, "label": labels, "learner_hash": range(len(scores))}))
    at_risk, mean_scores = calibration_curve(labels, scores, n_bins=10, strategy="uniform")
    assert [band.at_risk for band in bands] == pytest.approx(at_risk)
    assert [band.mean_score for band in bands] == pytest.approx(mean_scores)
    for band in bands:
        expected = binomtest(round(band.at_risk * band.size), band.size).proportion_ci(method="wilson")
        assert band.at_risk_range == pytest.approx(tuple(expected), abs=1e-4)


@pytest.mark.parametrize("threshold", [0.2, 0.6])
def test_ranges_widen_by_the_variance_between_course_runs(threshold):
    rng = np.random.default_rng(1)
    course = rng.integers(0, 12, 3_000)
    labels = rng.random(len(course)) < 0.1 + course / 20
    scores = np.clip(rng.normal(0.2 + 0.2 * labels + course % 4 / 10, 0.15), 0, 1)
    [row] = sweep(pd.DataFrame({"score": scores, "label": labels * 1.0, "course": course, "term": "T1"}), [threshold])
    hits = np.bincount(course, labels & (scores >= threshold))
    for found, among in ((row.recall_range, labels), (row.precision_range, scores >= threshold)):
        wholes = np.bincount(course, among)
        rate = hits.sum() / wholes.sum()
        variance = 12 / 11 * ((hits - rate * wholes) ** 2).sum() / wholes.sum() ** 2
        with_the_next_term = 2 * variance
        assert found == pytest.approx(wilson(rate, rate * (1 - rate) / with_the_next_term))


def test_with_nobody_at_risk_ratios_are_null_and_nothing_is_suggested(sweep_file):
    result = sweep_file("0.1,0\n0.2,0\n", "--at", 0.5, "--recall", 0.8, "--cost-ratio", 2)
    [row] = result["rows"]
    assert (row["tn"], row["recall"], row["precision"], row["recall_range"]) == (2, None, None, None)
    assert [found["threshold"] for found in result["suggestions"]] == [None, None]


def test_a_tie_is_never_split(sweep_file):
    result = sweep_file("0.5,1\n0.5,0\n", "--at", 0.5, "--capacity", 1)
    assert (result["rows"][0]["tp"], result["rows"][0]["fp"]) == (1, 1)
    assert result["suggestions"][0]["threshold"] is None


def test_with_nobody_flagged_precision_and_its_gaps_are_null(sweep_file):
    [row] = sweep_file("0.8,1\n", "--at", 0.9)["rows"]
    assert (row["recall"], row["precision"]) == (0, None)
    found = breakdown(holdout([(0.8, 1)] * 20).assign(learner_hash=range(20)), "group", pd.Series(["a", "b"] * 10), 0.9)
    assert (found.recall_gap, found.precision_gap) == (0, None)


def test_the_grid_holds_the_exact_decimals(sweep_file):
    rows = {row["threshold"]: row for row in sweep_file("0.7,1\n0.1,0\n")["rows"]}
    assert rows[0.7]["tp"] == 1
    assert {0.3, 0.5} < set(rows)


@pytest.mark.parametrize("threshold", ["nan", "-0.1", "1.01", "inf"])
def test_a_threshold_outside_0_to_1_is_refused(sweep_file, threshold):
    assert "from 0 to 1" in sweep_file("0.7,1\n", f"--at={threshold}", code=2)


@pytest.mark.parametrize("row", ["NaN,1", ",1", "1.2,1", "high,1", "0.5,", "0.5,2"])
def test_a_bad_score_or_outcome_is_refused_by_row(sweep_file, row):
    assert "scores.csv, row 3: " in sweep_file(f"0.7,1\n{row}\n", code=2)


@given(st.floats(0, 1), st.floats(-0.01, 0.01))
def test_a_shown_score_never_contradicts_its_flag(threshold, gap):
    score = min(max(threshold + gap, 0), 1)
    assert (float(display.score_beside(score, threshold)) >= float(display.threshold(threshold))) == (
        score >= threshold
    )


@given(st.integers(0, 2**32))
def test_our_statistics_equal_the_libraries(seed):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(int(rng.integers(20, 300)), 4)).round(1) * rng.choice([1, 10])
    labels = np.append(inputs[2:, 0] + rng.choice([0, 1, 10]) * rng.normal(size=len(inputs) - 2) > 0, [0.0, 1.0])
    assert roc_auc(inputs[:, 0], labels) == pytest.approx(roc_auc_score(labels, inputs[:, 0]))
    assert largest_gap(inputs[:, 0], inputs[5:, 1]) == pytest.approx(ks_2samp(inputs[:, 0], inputs[5:, 1]).statistic)
    theirs = LogisticRegression(alpha=5, solver="newton-cholesky", tol=1e-10).fit(inputs, labels)
    assert regression.fit(inputs, labels, 5) == pytest.approx(np.append(theirs.coef_, theirs.intercept_), abs=1e-4)
