"""Suggestions, ranges, the error analysis, the backtest and the report."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TODAY, later, learners_table

from threshold_core.evaluation import suggestions
from threshold_core.evaluation.mistakes import breakdown
from threshold_core.evaluation.ranges import what_ranges_cover
from threshold_core.evaluation.sweep import sweep


def simulated_terms(rng, terms, *, spread, runs=6, size=400):
    """Scores and outcomes. `spread` is how far the share at risk, and the scores, move between terms."""
    frames = []
    for term in range(terms):
        risk_shift, score_shift = rng.normal(0, spread, 2)
        label = rng.random(runs * size) < 1 / (1 + np.exp(0.5 - risk_shift))
        score = 1 / (1 + np.exp(0.8 - 1.5 * label - score_shift / 2 - rng.normal(size=len(label))))
        frames.append(
            pd.DataFrame(
                {"score": score, "label": label * 1.0, "course": np.arange(len(label)) % runs, "term": f"T{term}"}
            )
        )
    return pd.concat(frames, ignore_index=True).reset_index(names="learner_hash")


def test_ranges_widen_as_terms_differ_and_hold_the_next_term():
    rng = np.random.default_rng(0)
    widths = []
    for spread in (0, 0.2, 0.6):
        held, width = [], []
        for _ in range(40):
            [past], [following] = (sweep(simulated_terms(rng, terms, spread=spread), [0.5]) for terms in (4, 1))
            for rate, (low, high) in (
                (following.recall, past.recall_range),
                (following.precision, past.precision_range),
            ):
                held.append(low <= rate <= high)
                width.append(high - low)
        assert np.mean(held) >= 0.8
        widths.append(np.mean(width))
    assert widths[0] < 0.1
    assert 1.5 * widths[0] < widths[1] < widths[2] / 1.5


def test_ranges_say_what_they_cannot_cover():
    one = simulated_terms(np.random.default_rng(0), 1, spread=0)
    assert "one finished term, so they cannot cover" in what_ranges_cover(one)
    assert "one undated table, so they cannot cover" in what_ranges_cover(one.assign(term=""))


@pytest.mark.parametrize("target", [0.7, 0.9])
def test_a_suggested_recall_is_met_on_fresh_learners(target):
    rng = np.random.default_rng(0)
    recalls = []
    for _ in range(200):
        holdout, fresh = (simulated_terms(rng, 1, spread=0, runs=1, size=size) for size in (260, 2600))
        recalls.append(sweep(fresh, [suggestions.for_recall(holdout, target).threshold])[0].recall)
    assert np.mean(np.array(recalls) >= target) >= 0.9
    assert np.mean(recalls) < target + 0.12


def test_an_unreachable_recall_is_said_to_be_so(threshold):
    threshold.load_table(learners_table())
    assert "Recall of 99%: no threshold, because it cannot be reached" in threshold("sweep", "--recall", 0.99).out


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 1)), max_size=30), st.integers(1, 20), st.floats(0.1, 10))
def test_capacity_and_cost_suggestions_are_the_best_possible(pairs, capacity, ratio):
    holdout = pd.DataFrame([*pairs, (0.2, 0), (0.6, 1)], columns=["score", "label"]).assign(course="", term="")
    every = sweep(holdout, [*holdout["score"], 1])
    [cheapest] = sweep(holdout, [suggestions.for_cost(holdout, ratio).threshold])
    assert ratio * cheapest.fn + cheapest.fp == min(ratio * row.fn + row.fp for row in every)
    cut = suggestions.for_capacity(holdout["score"].to_numpy(), capacity, "").threshold
    taken = 0 if cut is None else sweep(holdout, [cut])[0].flagged
    assert taken == max((row.flagged for row in every if row.flagged <= capacity), default=0)


def test_nothing_is_suggested_unasked_and_a_draft_cannot_be_approved(threshold):
    threshold.load_table(learners_table())
    unasked, asked = threshold.json("sweep"), threshold.json("sweep", "--capacity", 10)
    assert (unasked["suggestions"], unasked["draft"]["chosen_threshold"]) == ([], None)
    assert "accuracy" not in threshold("sweep").out
    assert "why" in threshold.approve(code=2, **asked["draft"]).err
    threshold.approve(**asked["draft"] | {"why": "Ten is what we can review."})
    assert threshold.json("run")["opened"] == 10


def test_groups_under_ten_are_not_shown_and_numbers_are_banded():
    holdout = simulated_terms(np.random.default_rng(0), 1, spread=0, runs=1, size=100)
    found = breakdown(holdout, "group", pd.Series(["big"] * 80 + ["ten"] * 10 + ["nine"] * 9 + ["one"]), 0.5)
    assert ([group.name for group in found.groups], found.hidden) == (["Big", "Ten"], 2)
    banded = breakdown(holdout, "age", pd.Series(np.arange(100.0)), 0.5)
    assert [group.name for group in banded.groups] == ["0 to 24", "25 to 49", "50 to 74", "75 to 99"]


def test_the_error_analysis_adds_up_to_the_sweep(threshold, simulated):
    threshold.load_folder(simulated)
    [row] = threshold.json("sweep", "--as-of", TODAY, "--at", 0.4)["rows"]
    found = threshold.json("errors", "--at", 0.4)
    by = {each["by"]: each["groups"] for each in found["by_setting"] + found["by_protected"]}
    assert set(by) == {"course", "week of the course", "gender", "disability"}
    for name in ("course", "gender"):
        assert [sum(group["figures"][key] for group in by[name]) for key in ("fn", "fp")] == [row["fn"], row["fp"]]
    model, everyone, _, regression = found["rivals"]
    assert (everyone["figures"]["recall"], everyone["verdict"]) == (1, "beats it")
    assert regression["figures"]["flagged"] == model["figures"]["flagged"] == row["flagged"]
    assert "Logistic regression" in threshold("errors").out


def test_the_report_is_self_contained_plain_spoken_and_names_no_learner(threshold, tmp_path):
    table = learners_table()
    threshold.load_table(table.drop(columns=["absences", "mode"]))
    threshold.decide(why="<script>alert(1)</script> is my reason")
    threshold("report", "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert not re.search(r"L\d{4}|Simulated Person|example\.org|<script|https?:|src=|href=", page)
    assert "&lt;script&gt;alert(1)&lt;/script&gt; is my reason" in page
    assert "grading; admission" in page
    assert "Of 100 learners who would fail or leave" in page
    assert re.search(r"the model does not (clearly )?beat it", page)


@pytest.mark.drill
def test_a_backtest_counts_what_real_nights_would_and_writes_nothing(threshold, simulated):
    threshold.load_folder(simulated)
    before = threshold.everything()
    result = threshold.json("backtest", "--at", 0.5)
    [row] = result["rows"]
    assert threshold.everything() == before
    assert (result["term"], result["enrolments"], len(row["new_flags_by_week"])) == ("T3", 360, 16)
    assert row["at_risk_ever_flagged"] > row["others_ever_flagged"]
    assert row["median_days_of_warning"] > 0

    threshold.decide(later(-28))
    first_week = 0
    for day in range(-28, -21):
        first_week += threshold.json("run", "--as-of", later(day))["opened"]
        threshold.sql(
            "insert into reviews (flag_id, action, reviewer) select flag_id, 'dismiss', 'Ravi' from review_queue"
        )
    assert first_week == row["new_flags_by_week"][0]
    assert "T1, T2, T3" in threshold("backtest", "--term", "T9", code=2).err
