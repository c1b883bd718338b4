"""Features on an example that is small enough to work out on paper. No database is involved."""

from dataclasses import replace
from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from threshold_core.domain import schemas
from threshold_core.domain.college import College, Partition, with_runs, with_subjects
from threshold_core.domain.dates import day_number
from threshold_core.domain.events import Events
from threshold_core.domain.examples import Examples
from threshold_core.domain.form import Form
from threshold_core.domain.night import NightSettings
from threshold_core.domain.source import Source
from threshold_core.features import catalogue, peers
from threshold_core.features.building import Builder
from threshold_core.questions.tonight import Tonight

START = day_number(date(2025, 1, 6))
NAN = np.nan
FORM = Form(tables={}, at_risk=[], unknown=[], seen=[], absent=["a"], excused=["e"], statuses=["a", "e", "p"])
ANA, BEN, CAL, DEE = 1, 2, 3, 4  # enrolment keys in the course Art, and learner keys


def frame(schema, columns, rows, *, days=()):
    """`days` are the columns that count from START."""
    given = pd.DataFrame(rows, columns=columns.split())
    return schemas.blank(schema, len(rows)).assign(**given).assign(**{name: given[name] + START for name in days})


def college(runs, enrolments, events):
    runs = frame(schemas.RUNS, "run_key course term subject starts_on ends_on", runs, days=["starts_on", "ends_on"])
    runs = with_subjects(runs.astype({"subject": "str"}).set_index("run_key"))
    dates = ["enrolled_on", "withdrawn_on"]
    roster = frame(
        schemas.ROSTER, "enrolment_key learner_key run_key enrolled_on withdrawn_on at_risk", enrolments, days=dates
    )
    roster = with_runs(roster.assign(partition_key=1, place=roster.index, is_result=False), runs, on="run_key")
    archive = SimpleNamespace(events=lambda *_: events, attributes=lambda _: pd.DataFrame())
    return College([Partition(1, "", "", [], None, ["attendance"])], runs, roster, archive)


def tonight_at(college):
    settings = NightSettings(first_day=7, mark_delay_days=14, seed=0, keep_days=400)
    return Tonight(
        college,
        SimpleNamespace(columns=[], form=FORM, source=Source(path="", format="folder")),
        date(2026, 1, 1),
        settings,
    )


def on_day(college, day, keys):
    places = np.flatnonzero(college.enrolments["enrolment_key"].isin(keys))
    found = Builder(tonight_at(college), ["forum", "page"]).on_dates(places, np.full(len(places), START + day), None)
    return found.features.join(found.facts).set_axis(found.rows["enrolment_key"])


@pytest.fixture(scope="module")
def art():
    """On the morning of day 20. Cal joined on day 10, after the essay was due, and Dee left on day 15.

    Nobody was active on days 8 to 15, so the open days are -2, 0 to 7, and 16 to 19.
    """
    activity = [(ANA, -2, "page", 4), *((ANA, day, "page", 2) for day in (*range(8), 16, 17, 18, 19))]
    activity += [(ANA, 19, "forum", 6), (BEN, 1, "page", 1), (BEN, 5, "page", 3), (CAL, 17, "forum", 8)]
    activity += [(BEN, 20, "page", 100)]  # today's, which no feature may see
    activity = frame(schemas.ACTIVITY, "enrolment_key date kind count", activity, days=["date"])
    assessments = [(1, "essay", 5, 30), (1, "quiz", 18, 10), (1, "project", 40, 60), (1, "nobody's", 3, 5)]
    submissions = [
        (ANA, "essay", 3, 80, 10),
        (BEN, "essay", 7, 40, 10),
        (DEE, "essay", 5, 60, 10),
        (ANA, "project", 19, 99, 25),
        (ANA, "quiz", 18, 5, 19),
        (CAL, "quiz", 17, 10, 19),
    ]
    events = Events(
        activity.astype({"kind": "category", "date": "int32"}).sort_values(["date", "enrolment_key"]),
        frame(schemas.ASSESSMENTS, "run_key assessment_id due_on weight", assessments, days=["due_on"]),
        frame(
            schemas.SUBMISSIONS,
            "enrolment_key assessment_id submitted_on score graded_on",
            submissions,
            days=["submitted_on", "graded_on"],
        ).assign(graded_is_given=True),
    )
    runs = [(1, "Art", "T2", None, 0, 60), (2, "Art B", "T1", "ART", -200, -100), (3, "Law", "T2", None, 0, 60)]
    enrolments = [(ANA, ANA, 1, -9, NAN, NAN), (BEN, BEN, 1, -3, NAN, NAN), (CAL, CAL, 1, 10, NAN, NAN)]
    enrolments += [(DEE, DEE, 1, -5, 15, NAN), (5, BEN, 2, NAN, NAN, 1), (6, ANA, 3, NAN, NAN, NAN)]
    enrolments += [(7, BEN, 3, NAN, 12, NAN), (8, CAL, 3, NAN, -4, NAN)]
    return on_day(college(runs, enrolments, events), 20, [ANA, BEN, CAL, DEE])


WORKED = {  # for Ana, Ben and Cal
    "day": [20, 20, 20],
    "enrolled_on_day": [-9, -3, 10],
    "earlier_at_risk": [0, 1, 0],
    "earlier_share_at_risk": [NAN, 1, NAN],
    "repeating": [0, 1, 0],
    "other_courses": [1, 0, 0],
    "other_courses_left": [0, 1, 0],
    "activity_3": [12 / 3, 0, 8 / 3],
    "days_active_3": [1, 0, 1 / 3],
    "activity_14": [18 / 6, 0, 8 / 4],
    "activity_all": [34 / 13, 4 / 13, 8 / 4],
    "days_active_all": [1, 2 / 13, 1 / 4],
    "activity_early": [4, 0, NAN],
    "days_silent": [1, 15 - 8, 3],
    "recent_activity": [34, 4, 8],
    "days_since_joining": [np.inf, np.inf, 10],
    "due": [2, 2, 1],
    "weight_due": [40, 40, 10],
    "handed": [3, 1, 1 + 1],
    "ahead": [1, 0, 0],
    "missed": [0, 1, 0],
    "weight_missed": [0, 10 / 40, 0],
    "behind_class": [0, (2 / 3) ** 2 + (1 / 3) ** 2, (1 / 3) ** 2],
    "missed_last": [0, 1, 0],
    "days_since_due": [2, 2, 2],
    "days_since_handed": [1, 13, 3],
    "share_late": [0, 1, 0],
    "days_early": [1, -2, 1],
    "mark_mean": [(5 / 6 + 1 / 4) / 2, 1 / 6, 3 / 4],
    "mark_z": [(1.5**0.5 - 1) / 2, -(1.5**0.5), 1],
    "mark_lowest": [1 / 4, 1 / 6, 3 / 4],
    "last_score": [5, 40, 10],
    "last_average": [7.5, 60, 7.5],
    "marks_of_best": [(30 + 10 / 2) / 40, 1 / 2, 1],
    "marks_lost": [5 / 40, (15 + 10) / 40, 0],
    "points": [(30 * 5 / 6 + 10 / 4) / 40, 30 / 6 / 40, 3 / 4],
    "activity_all_rank": [5 / 6, 1 / 6, 3 / 6],
    "kind:forum": [6 / 13, 0, 8 / 4],
    "kind:forum_rank": [3 / 6, 1 / 6, 5 / 6],
    "share:forum": [6 / 34, 0, 1],
    "mark_as_given_rank": [5 / 6, 3 / 6, 1 / 6],
}


@pytest.mark.parametrize("name", WORKED)
def test_a_worked_example(art, name):
    assert art[name].to_dict() == pytest.approx(
        dict(zip([ANA, BEN, CAL], WORKED[name], strict=True)), 1e-5, nan_ok=True
    )


@pytest.fixture(scope="module")
def in_partitions():
    """Five runs, each in its own partition, with amounts whose sums depend on the order of adding."""
    rng, keys, events = np.random.default_rng(0), np.arange(1, 51), {}
    run_of = 1 + (keys - 1) // 10
    for run in range(1, 6):
        own = keys[run_of == run]
        cells = [(key, day, kind) for day in range(-3, 40) for key in own for kind in ("forum", "page")]
        rows = [(*cell, rng.exponential()) for cell in cells if rng.random() < 0.3]
        activity = frame(schemas.ACTIVITY, "enrolment_key date kind count", rows, days=["date"])
        assessments = [(run, f"task {day}", day, rng.random()) for day in (5, 15, 25)]
        rows = [(key, name, day + rng.integers(-3, 4), rng.random()) for _, name, day, _ in assessments for key in own]
        submissions = frame(
            schemas.SUBMISSIONS, "enrolment_key assessment_id submitted_on score", rows[::2], days=["submitted_on"]
        )
        events[run] = Events(
            activity.astype({"kind": "category", "date": "int32"}),
            frame(schemas.ASSESSMENTS, "run_key assessment_id due_on weight", assessments, days=["due_on"]),
            submissions.assign(graded_is_given=False),
        )
    runs = [(run, f"Course {run}", "T1", None, run, 40) for run in events]
    stays = zip(keys, run_of, rng.integers(-9, 12, len(keys)), rng.integers(12, 90, len(keys)), strict=True)
    whole = college(runs, [(key, key, run, joins, leaves, NAN) for key, run, joins, leaves in stays], None)
    archive = SimpleNamespace(events=lambda key, _: events[key], attributes=whole.archive.attributes)
    return tonight_at(replace(whole, enrolments=whole.enrolments.assign(partition_key=run_of), archive=archive))


@pytest.mark.parametrize("for_scores_only", [False, True])
def test_nights_built_together_equal_each_night_built_alone(in_partitions, for_scores_only):
    """The stretches go back in time once, and nobody is scored in the first or the last."""
    stretches = [START + np.array(days) for days in ([0, 6], [7, 8, 9, 20], [35, 36], [12, 30], [41])]
    builder = Builder(in_partitions, ["forum", "page"])
    replaying = replace(builder, for_scores_only=for_scores_only)
    together = Examples.join(replaying.of_nights(builder.enrolments, stretches))
    scored = {
        night: np.flatnonzero(in_partitions.question.is_scored(builder.enrolments, night))
        for night in np.concatenate(stretches)
    }
    alone = Examples.join(builder.on_dates(who, np.full(len(who), night), None) for night, who in scored.items())
    assert len(alone) > 200
    pd.testing.assert_frame_equal(together.rows, alone.rows)
    pd.testing.assert_frame_equal(together.features, alone.features, check_exact=True)
    assert together.facts.empty if for_scores_only else together.facts.equals(alone.facts)


def test_no_two_features_share_a_name():
    features = catalogue.of_enrolments(["page"])
    assert len({feature.name for feature in features}) == len(features)
    assert len(catalogue.Catalogue("course", ["page"]).by_column) == sum(len(feature.feeds) for feature in features)


def test_peers_are_of_one_subject_and_term_and_start_in_the_same_week():
    runs = [
        (1, "Art A", "T1", "Art", 0, 60),
        (2, "Art B", "T1", "ART", 6, 60),
        (3, "Art", "T1", None, 2, 30),
        (4, "Art C", "T1", "Art", 30, 90),
        (5, "Art D", "T2", "Art", 0, 60),
        (6, "Law", "T1", None, 0, 60),
    ]
    stored = college(runs, [(key, key, key, NAN, NAN, NAN) for key in range(1, 7)], None)
    groups = peers.with_groups(stored.enrolments, stored.runs)
    assert pd.factorize(groups["peer_group"])[0].tolist() == [0, 0, 0, 1, 2, 3]
    assert pd.factorize(groups["intake"])[0].tolist() == [0, 0, 0, 1, 2, 0]


@given(st.lists(st.tuples(st.sampled_from([NAN, -1.5, 0, 2, 7]), st.integers(0, 3)), max_size=40))
def test_percentiles_equal_scipys_ranks_within_each_group(pairs):
    values, groups = np.array(pairs, float).reshape(-1, 2).T
    found = peers.percentiles(values, groups.astype(int))
    for group in set(groups):
        own = values[groups == group]
        expected = (rankdata(own, nan_policy="omit") - 0.5) / max(1, np.isfinite(own).sum())
        assert found[groups == group] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize(("rows", "most_groups"), [(0, 1), (1, 1), (64, 3), (5_000, 700), (70_000, 40_000)])
def test_percentiles_equal_pandas_ranks_of_any_floats(precision, rows, most_groups):
    """The largest has too many rows and groups for a float32's own bits to fit in a key."""
    rng, limits = np.random.default_rng(rows), np.finfo(precision)
    tiny, huge = limits.smallest_subnormal, limits.max
    odd = np.array([NAN, -NAN, -0.0, 0.0, np.inf, -np.inf, 1, 1 + limits.eps, -1, tiny, -tiny, huge, -huge], precision)
    values = np.where(rng.random(rows) < 0.6, rng.choice(odd, rows), rng.normal(size=rows).astype(precision))
    groups = (most_groups * rng.random(rows) ** 3).astype(np.int32)
    by_group = pd.Series(values.astype(float)).groupby(groups)
    expected = (by_group.rank() - 0.5) / by_group.transform("count")
    np.testing.assert_array_equal(peers.percentiles(values, groups), expected)


def test_a_small_class_leans_on_its_intake_and_a_large_one_does_not():
    small, large = peers.ENOUGH_PEERS // 4, 3 * peers.ENOUGH_PEERS
    groups = np.repeat([0, 1], [small, large])
    ranks = peers.Peers.of(groups, [np.zeros(len(groups))]).rank(np.arange(small + large, dtype=float))
    best_of_the_small = small - 0.5
    assert ranks[small - 1] == pytest.approx(best_of_the_small / small / 16 + best_of_the_small / len(groups) * 15 / 16)
    assert ranks[small] == pytest.approx(0.5 / large)


def test_in_a_large_intake_a_small_class_leans_on_the_classes_that_are_like_it():
    """Every other class works through a forum, and has a hundred times the activity."""
    rng = np.random.default_rng(0)
    groups = np.arange(2 * peers.WIDER_GROUP) // 20
    has_forum = groups % 2
    activity = rng.uniform(1, 2, len(groups)) * 100**has_forum
    ranks = peers.Peers.of(groups, [0.6 * has_forum + rng.uniform(0, 0.2, len(groups))]).rank(activity)
    assert ranks == pytest.approx(
        (peers.percentiles(activity, groups) + 8 * peers.percentiles(activity, has_forum)) / 9
    )
