"""The term's forecast: how it counts, that it foresees the backtest, and where it is shown and kept."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TODAY, export_on, later, learners_table

from threshold_core.domain.college import College
from threshold_core.domain.dates import day_date
from threshold_core.domain.decision import QueueRules
from threshold_core.domain.settings import Settings
from threshold_core.domain.term import Outlook, ScorePaths
from threshold_core.evaluation import reach
from threshold_core.evaluation.backtest import ScoredTerm, backtest_row
from threshold_core.evaluation.forecast import forecaster_of
from threshold_core.evaluation.paths import scores_on
from threshold_core.questions.days import path_dates
from threshold_core.questions.outlook import outlook
from threshold_core.questions.tonight import Tonight
from threshold_core.store import paths, sweeps

NAN = np.nan
SHARES = ("recall", "in_time", "precision", "others_flagged")


def test_a_term_is_counted_in_learners_as_in_a_worked_example():
    columns = ["learner_key", "at_risk", "withdrawn_on", "flagged_from"]
    rows = [
        (1, 1, NAN, 50),  # on the last day of the first half
        (1, 0, NAN, 50),  # the same learner, and the same place
        (2, 1, NAN, 51),
        (3, 1, 30, 16),  # 14 days before withdrawing
        (4, 1, 30, 17),
        (5, 1, NAN, NAN),
        (6, 0, NAN, 3),
        (6, 0, NAN, 20),  # a second arrival, on night 31, when their rest is over
        (7, 0, NAN, NAN),
        (8, 0, NAN, NAN),
        (9, NAN, NAN, 0),  # work for the team, and in no share
    ]
    enrolments = pd.DataFrame(rows, columns=columns).assign(starts_on=0, ends_on=100)
    scores = enrolments.reset_index(names="who").merge(pd.DataFrame({"date": range(101)}), how="cross")
    scores = scores[~(scores["date"] > scores["withdrawn_on"])]
    scores = scores.assign(score=np.where(scores["date"] >= scores["flagged_from"], 0.9, 0.1))
    found = backtest_row(ScoredTerm.of(enrolments, scores), 0.5, None).over_term
    assert [getattr(found, name) for name in SHARES] == [4 / 5, 2 / 5, 4 / 5, 1 / 3]
    assert found.by_week == [2, 0, 2, 0, 1, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0]
    assert (found.per_week, found.busiest_week) == (7 / 15, 2)


@given(st.lists(st.tuples(st.integers(0, 20), st.lists(st.none() | st.floats(0, 1), max_size=12)), min_size=1))
def test_filled_scores_pass_through_the_known_ones_and_stop_where_scoring_did(enrolments):
    nightly = [(first, [*scores[:3], 0.5, *scores[3:]]) for first, scores in enrolments]
    spans = [(key, first, first + len(scores) - 1) for key, (first, scores) in enumerate(nightly)]
    cells = [(key, first + day, s) for key, (first, scores) in enumerate(nightly) for day, s in enumerate(scores)]
    cells = pd.DataFrame(cells, columns=["enrolment_key", "date", "score"])
    known = cells.dropna().sample(frac=1, random_state=0)
    stored = ScorePaths(pd.DataFrame(spans, columns=["enrolment_key", "first_on", "last_on"]), known)
    filled = scores_on(stored, np.tile(np.arange(40)[:, None], len(spans)))
    assert filled[known["date"], known["enrolment_key"]] == pytest.approx(known["score"].to_numpy(), abs=1e-6)
    assert (filled[cells["date"], cells["enrolment_key"]] >= 0).all()
    assert (~np.isnan(filled)).sum() == len(cells)


def wandering_term(rng, term, learners, days=140):
    """Simulated scores for every night, which drift towards each learner's outcome and jitter on the way."""
    label = (rng.random(learners) < 0.4) * 1.0
    steps = rng.normal(0.012 * (2 * label - 1), 0.1, (days, learners))
    log_odds = label - 1 + rng.normal(0, 0.7, learners) + steps.cumsum(axis=0) + rng.normal(0, 0.12, steps.shape)
    keys = 10**6 * term + np.arange(learners)
    enrolments = pd.DataFrame({"enrolment_key": keys, "learner_hash": rng.random(learners), "label": label})
    enrolments = enrolments.assign(learner_key=keys, at_risk=label, course=keys % 4, term=f"T{term}", withdrawn_on=NAN)
    enrolments = enrolments.assign(starts_on=0, first_on=0, ends_on=days - 1, closes_on=days - 1, last_on=days - 1)
    date, who = np.indices(steps.shape).reshape(2, -1)
    score = 1 / (1 + np.exp(-log_odds.ravel()))
    return enrolments, pd.DataFrame({"who": who, "enrolment_key": keys[who], "date": date, "score": score})


def ahead_of(learners, **changes):
    return replace(Outlook("tonight", learners, 0, days=[0], delays=[0], nights=140, mean_nights=140), **changes)


def sampled(terms):
    enrolments, scores = (pd.concat(frames, ignore_index=True) for frames in zip(*terms, strict=True))
    return ScorePaths(enrolments, scores[scores["date"].isin(path_dates(enrolments, 0))])


@pytest.mark.parametrize("per_week", [None, 30])
def test_twenty_scored_nights_forecast_what_all_of_them_give(per_week):
    term = wandering_term(np.random.default_rng(0), 1, 3000)
    forecaster = forecaster_of(sampled([term]), ahead_of(3000))
    for threshold in (0.5, 0.7, 0.9):
        ahead, real = forecaster.forecast(threshold, per_week), backtest_row(ScoredTerm.of(*term), threshold, per_week)
        for name in SHARES:
            assert getattr(ahead, name) == pytest.approx(getattr(real.over_term, name), abs=0.03)
        assert ahead.per_week == pytest.approx(real.over_term.per_week, rel=0.08)


def test_a_small_holdouts_ranges_hold_the_next_term_and_its_pace_is_scaled():
    rng, held, widths, workloads = np.random.default_rng(0), [], [], []
    for _ in range(10):
        forecaster = forecaster_of(sampled([wandering_term(rng, t, 100) for t in (1, 2)]), ahead_of(500))
        following = ScoredTerm.of(*wandering_term(rng, 3, 500))
        for per_week in (None, 4):
            ahead, real = forecaster.forecast(0.6, per_week), backtest_row(following, 0.6, per_week).over_term
            bounds = {name: getattr(ahead, f"{name}_range") for name in SHARES}
            held += [low <= getattr(real, name) <= high for name, (low, high) in bounds.items()]
            widths += [high - low for low, high in bounds.values()]
            workloads.append(ahead.per_week / real.per_week)
        assert ahead.busiest_week == 4
    assert np.mean(held) >= 0.9
    assert np.mean(widths) < 0.35
    assert 0.7 < min(workloads) < max(workloads) < 1.3


def test_the_forecast_follows_the_calendar_of_the_term_ahead():
    stored = sampled([wandering_term(np.random.default_rng(0), 1, 2000)])

    def forecast(per_week=10, **calendar):
        return forecaster_of(stored, ahead_of(2000, **calendar)).forecast(0.5, per_week)

    whole, short = forecast(), forecast(nights=70, mean_nights=70)
    assert (len(whole.by_week), len(short.by_week)) == (20, 10)
    assert 0 < short.in_time < short.recall < 0.7 * whole.recall
    past_halfway = forecast(days=[70], nights=70, mean_nights=70)
    assert (past_halfway.in_time, past_halfway.in_time_range) == (0, (0, 0))
    longer_than_any_before = forecast(days=[150], nights=250, mean_nights=250)
    assert longer_than_any_before.in_time > 0

    together, in_two_intakes = forecast(None), forecast(None, delays=[0, 70], nights=210)
    assert sum(in_two_intakes.by_week) == sum(together.by_week)
    assert in_two_intakes.in_time == together.in_time
    assert in_two_intakes.busiest_week < 0.7 * together.busiest_week


@pytest.mark.parametrize(
    ("today", "expected"),
    [
        (110, Outlook("last term", 6, 0, [7], [0] * 20, 94, 94)),
        (190, Outlook("next term", 4, 0, [7], [0] * 10 + [28] * 10, 72, 44)),
        (206, Outlook("next term", 4, 0, [7], [0] * 10 + [28] * 10, 72, 44)),
        (210, Outlook("tonight", 2, 2, [10] * 20, [0], 41, 41)),
    ],
)
def test_whom_a_night_forecasts_for(today, expected):
    runs = [("T1", 0, 100, 6, "Pass"), ("T2", 200, 250, 2, None), ("T2", 228, 278, 2, None)]
    runs = pd.DataFrame(runs, columns=["term", "starts_on", "ends_on", "size", "outcome"]).reset_index(names="run_key")
    enrolments = runs.loc[runs.index.repeat(runs["size"])].reset_index(drop=True).reset_index(names="learner_key")
    blank = dict.fromkeys(["enrolled_on", "withdrawn_on", "posted_on"], NAN)
    enrolments = enrolments.assign(
        learner_hash=0.5,
        is_result=enrolments["outcome"].notna(),
        at_risk=enrolments["outcome"].map({"Pass": 0.0}),
        **blank,
    )
    tonight = Tonight(
        College([], runs, enrolments, None),
        SimpleNamespace(source=SimpleNamespace(score=None)),
        day_date(today),
        Settings().for_a_night(),
    )
    assert outlook(tonight) == expected


def test_a_pace_shows_in_the_group_that_it_leaves_waiting():
    enrolments, scores = wandering_term(np.random.default_rng(0), 1, 1000)
    lower = scores.assign(score=scores["score"].where(scores["who"] % 2 == 0, scores["score"].clip(upper=0.7)))
    forecaster = forecaster_of(sampled([(enrolments, lower)]), ahead_of(1000))
    cells = pd.Series(np.where(enrolments.index < 5, "few", np.where(enrolments.index % 2, "capped", "free")))
    assert (
        reach.breakdown(forecaster, "kind", cells, QueueRules(0.5, None)).hidden == 2
    )  # the totals would give "few" away
    cells = cells.where(cells != "few", "free")
    unpaced, paced = (reach.breakdown(forecaster, "kind", cells, QueueRules(0.5, per_week)) for per_week in (None, 5))
    capped, free = unpaced.groups
    assert (capped.left_waiting, capped.recall) == (0, pytest.approx(free.recall, abs=0.1))
    capped, free = paced.groups
    assert capped.recall < 0.05 < 0.3 < free.recall
    assert capped.left_waiting > 0.8 > free.left_waiting
    assert reach.missed_most([paced], 0.2).name == "Capped"
    assert reach.missed_most([replace(paced, groups=[replace(capped, at_risk=9), free])], 0.2).name == "Capped"


def test_the_sweep_leads_with_the_term_and_the_record_keeps_both(college):
    text = college("sweep", "--as-of", TODAY, "--at", 0.5, "--recall", 0.7, "--cost-ratio", 2).out
    assert text.index("Over the term, with no weekly limit") < text.index("Tonight alone")
    assert text.count("judged on tonight alone") == text.count("Over the term it gives") == 2

    swept = college.json("sweep", "--as-of", TODAY, "--per-week", 5)
    [suggestion], forecasts = swept["suggestions"], {row["threshold"]: row["over_term"] for row in swept["rows"]}
    assert forecasts[suggestion["threshold"]]["in_time"] == max(each["in_time"] for each in forecasts.values()) > 0
    assert max(each["busiest_week"] for each in forecasts.values()) == 5
    assert swept["outlook"]["learners"] == college.export("scores")["learner_id"].nunique()
    college.approve(**swept["draft"] | {"why": "Five a week."})
    decision = college.json("status")["decision"]
    assert decision["per_week"] == 5
    assert decision["figures"] in swept["rows"]

    found = college.json("errors")
    assert (found["figures"], found["is_chosen"]) == (decision["figures"], True)
    by = {each["by"]: each["groups"] for each in found["over_term_by_group"]}
    assert set(by) == {"gender", "disability", "course"}
    reached = sum(group["recall"] * group["at_risk"] for group in by["gender"])
    assert reached / sum(group["at_risk"] for group in by["gender"]) == pytest.approx(
        found["missed_most"]["recall_of_all"]
    )


def test_one_table_has_no_term_to_forecast(threshold):
    threshold.load_table(learners_table())
    swept = threshold.json("sweep", "--per-week", 5)
    assert {row["over_term"] for row in swept["rows"]} == {None}
    assert swept["suggestions"][0]["answer"].startswith("a forecast needs dated tables")


def test_the_holdout_is_scored_once_for_a_model_and_an_erasure_reaches_it(college, simulated):
    def stored():
        with college.connected() as db:
            return paths.get(db, sweeps.get(db, sweeps.on_show(db, "course")).about)

    written = college.sql("select xmin::text from score_paths")
    college.night(export_on(simulated, later(1)), later(1))
    assert college.sql("select xmin::text from score_paths") == written
    key = int(stored().enrolments["enrolment_key"].iloc[0])
    [learner] = college.sql(
        "select * from learners join enrolments using (learner_key) where enrolment_key = %(k)s", k=key
    )
    college("erase", learner["learner_id"], "--by", "Priya")
    assert key not in {*stored().enrolments["enrolment_key"], *stored().scores["enrolment_key"]}
    college.approve(per_week=5)


def test_between_terms_the_forecast_is_for_a_whole_term_and_status_says_how_the_last_went(college, simulated):
    college("run", "--as-of", later(10))
    flags, scored = pd.DataFrame(college.sql("select * from flag_details")), college.export("scores", "--as-of", TODAY)
    ended = export_on(simulated, later(90))
    college.load_folder(ended)
    swept = college.json("sweep", "--as-of", later(90), "--at", 0.5)
    assert (swept["population"], swept["outlook"]["days"], len(swept["rows"][0]["over_term"]["by_week"])) == (
        0,
        [7],
        16,
    )

    bad = scored.merge(ended["enrolments"]).query("outcome != 'Pass'")["learner_id"].drop_duplicates()
    [outcome] = college.json("status")["outcomes"]
    assert outcome["over_term"]["recall"] == pytest.approx(bad.isin(flags["learner_id"]).mean())
    assert outcome["over_term"]["by_week"][0] == flags.query("opened_on == @TODAY")["learner_id"].nunique()
    assert len(outcome["over_term"]["by_week"]) == len(outcome["promised"]["over_term"]["by_week"])
    assert outcome["nights_missed"] == 78 - 2
    assert "as it went" in college("status").out
