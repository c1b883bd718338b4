"""What a night may see, and what it publishes."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from support import TODAY, later, learners_table

from threshold_core.demo.simulate import known_before
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.identity import hash_ids, in_holdout
from threshold_core.domain.settings import Settings
from threshold_core.features.building import Builder
from threshold_core.night import applying, steps
from threshold_core.store import partitioning

NOW = pd.Timestamp(TODAY)
OPPOSITE = {"Pass": "Fail", "Fail": "Pass"}


@pytest.fixture(scope="module")
def expected(fresh, simulated):
    threshold = fresh()
    threshold.load_folder(simulated)
    return threshold.scores_on(TODAY)


def scores_for(threshold, tables):
    threshold.load_folder(tables)
    return threshold.scores_on(TODAY)


def test_active_enrolments_are_scored_and_the_scores_tell(expected, simulated):
    now = simulated["enrolments"].query("term == 'T3' and not withdrawn_on < @NOW").set_index(expected.index.names)
    assert set(expected.index) == set(now.index)
    assert roc_auc_score(now["outcome"][expected.index] != "Pass", expected) > 0.7


def test_deleting_the_future_changes_no_score(threshold, simulated, expected):
    assert scores_for(threshold, known_before(simulated, TODAY)).equals(expected)


def test_rewriting_the_future_changes_no_score(threshold, simulated, expected):
    tables = {name: table.copy() for name, table in simulated.items()}
    courses, enrolments, activity, assessments, submissions = tables.values()
    current = enrolments["term"] == "T3"
    enrolments.loc[current, "outcome"] = "Fail"
    enrolments.loc[current & ~(enrolments["withdrawn_on"] < NOW), "withdrawn_on"] = NOW
    tables["enrolments"] = pd.concat(
        [
            enrolments,
            enrolments[current]
            .head(50)
            .assign(enrolled_on=NOW, course="BIO101", learner_id=[f"S{n:06d}" for n in range(1, 51)]),
        ]
    )
    activity.loc[activity["date"] >= NOW, ["kind", "count"]] = ["brand new", 999]
    assessments.loc[assessments["due_on"] >= NOW, ["due_on", "weight"]] = [NOW, 3]
    submissions.loc[submissions["graded_on"] >= NOW, ["graded_on", "score"]] = [NOW, 0]
    submissions.loc[submissions["submitted_on"] >= NOW, "submitted_on"] = NOW
    courses.loc[courses["term"] == "T3", "ends_on"] = TODAY
    assert scores_for(threshold, tables).equals(expected)


def test_yesterday_does_change_scores(threshold, simulated, expected):
    activity = simulated["activity"]
    changed = activity.assign(count=activity["count"].where(activity["date"] != NOW - pd.Timedelta(days=1), 50))
    assert (scores_for(threshold, simulated | {"activity": changed}) != expected).mean() > 0.5


def test_each_training_row_sees_only_its_own_past(fresh, simulated):
    def second_term_on_day_35(tables):
        threshold = fresh()
        threshold.load_folder(tables)
        with threshold.connected() as db:
            tonight = steps.refresh_sources(db, Settings(), TODAY)[0].tonight
            term = tonight.college.enrolments.query("term == 'T2'")
            dates = np.repeat([20, 35, 90], len(term)) + int(term["starts_on"].min())
            found = Builder(tonight, ["page", "quiz"]).on_dates(np.tile(term.index, 3), dates, None)
        return found.features[found.rows["day"] <= 35]

    pd.testing.assert_frame_equal(
        second_term_on_day_35(simulated), second_term_on_day_35(known_before(simulated, later(-140)))
    )


def test_the_order_of_rows_and_columns_and_their_case_change_no_score(threshold, simulated, expected):
    shuffled = {
        name: table.sample(frac=1, random_state=1).iloc[:, ::-1].rename(columns=str.upper)
        for name, table in simulated.items()
    }
    assert scores_for(threshold, shuffled).equals(expected)


def test_protected_attributes_change_no_score_unless_named(fresh):
    def scores(table, *options):
        threshold = fresh()
        threshold.load_table(table, *options)
        return threshold.scores_on()

    table = learners_table()
    plain = scores(table)
    assert scores(table.assign(gender=table["outcome"].str[:1], name="x", Age=table["absences"])).equals(plain)
    assert not scores(table, "--feature", "Gender").equals(plain)


def test_the_holdout_teaches_and_calibrates_nothing(fresh):
    table = learners_table()
    held = in_holdout(pd.DataFrame({"learner_hash": hash_ids(table["learner_id"])})) & (table["outcome"] != "")
    first, second = fresh(), fresh()
    first.load_table(table)
    second.load_table(table.assign(outcome=table["outcome"].mask(held, "Fail"), grade=table["grade"].mask(held, 1)))
    assert first.scores_on().equals(second.scores_on())
    [row] = second.json("sweep", "--at", 0)["rows"]
    assert (row["tp"], row["fp"]) == (held.sum(), 0)


def test_the_holdout_hash_never_changes():
    assert hash_ids(["7", "007"]).round(6).tolist() == [0.903566, 0.285805]


def test_a_mark_without_a_grading_date_counts_after_the_delay(fresh, simulated):
    submissions = simulated["submissions"]
    stated = submissions.assign(graded_on=submissions["submitted_on"] + pd.Timedelta(days=14))
    unstated = submissions.drop(columns="graded_on")
    assert scores_for(fresh(), simulated | {"submissions": stated}).equals(
        scores_for(fresh(), simulated | {"submissions": unstated})
    )


def test_the_sweep_takes_the_holdout_at_tonights_course_days(threshold, simulated):
    threshold.load_folder(simulated)
    assert threshold.json("sweep", "--as-of", TODAY)["days"] == [35]
    between_terms = threshold.json("sweep", "--as-of", later(-40))
    assert (between_terms["days"], between_terms["population"]) == ([14, 28, 56, 112], 0)


def test_scoring_starts_on_day_seven_and_a_future_date_is_refused(threshold, simulated):
    threshold.load_folder(simulated)
    assert [threshold.json("sweep", "--as-of", later(day - 35))["population"] for day in (6, 7)] == [0, 360]
    assert "future" in threshold("run", "--as-of", "2999-01-01", code=2).err


def test_a_replay_leaves_the_queue_alone_and_uses_no_later_model(threshold, fresh, simulated):
    threshold.load_folder(simulated)
    tonight = threshold.scores_on(TODAY)
    flags = threshold.sql("select * from flags order by 1")
    assert threshold.json("run", "--as-of", later(-140))["replay"]
    assert threshold.sql("select * from flags order by 1") == flags
    assert threshold.scores().equals(tonight)
    then = fresh()
    then.load_folder(known_before(simulated, later(-140)))
    then.scores_on(later(-140))
    assert threshold.export("scores", "--as-of", later(-140))["score"].equals(then.export("scores")["score"])


def test_an_empty_night_closes_flags_and_does_not_move_the_latest_date(threshold, simulated):
    threshold.load_folder(simulated)
    threshold.scores_on(TODAY)
    assert "nobody to score" in threshold("run", "--as-of", later(90)).out
    assert {flag["closed_because"] for flag in threshold.sql("select * from flags")} == {
        "the course run ended",
        "the learner withdrew",
    }
    assert not threshold.json("run", "--as-of", later(1))["replay"]


def test_a_night_reads_a_changed_source_and_retrains_only_for_changed_history(flagged):
    table = learners_table()
    table.loc[table["outcome"] == "", "absences"] += 1
    table.to_csv(flagged.files / "learners.csv", index=False)
    before = flagged.scores()
    said = flagged("run").err
    assert "source had changed" in said
    assert "Training skipped" in said
    assert flagged.scores().mean() > before.mean()
    assert "source had changed" not in flagged("run").err


def test_missing_scores_or_a_load_during_the_night_publish_nothing(threshold, simulated, monkeypatch):
    monkeypatch.setattr(partitioning, "ENROLMENTS", 120)
    threshold.load_folder(simulated)
    threshold.decide(TODAY)
    with threshold.connected() as db:
        running = steps.refresh_sources(db, Settings(), later(1))[0]
        steps.check_data(running)
        steps.retrain(running)
        steps.sweep_thresholds(running)
        first, *others = steps.plan_shards(running, size=1)
        steps.score(running, first)
        with pytest.raises(ThresholdError, match="scores are missing"):
            applying.apply_threshold([running])
        for shard in others:
            steps.score(running, shard)
        threshold.load_folder(known_before(simulated, TODAY), "--replace")
        with pytest.raises(ThresholdError, match="Other data was loaded"):
            applying.apply_threshold([running])
    assert threshold.sql("select * from flags") == []


def shuffle_training_labels(table):
    teaches = ~in_holdout(pd.DataFrame({"learner_hash": hash_ids(table["learner_id"])})) & (table["outcome"] != "")
    table.loc[teaches, "outcome"] = table["outcome"][teaches].sample(frac=1, random_state=0).to_numpy()
    return table


def test_a_retrain_on_shuffled_labels_is_caught_and_the_earlier_model_scores(flagged):
    before = flagged.scores()
    flagged.load_table(shuffle_training_labels(learners_table()))
    assert re.search("new model 2 is not clearly better than chance .* so model 1 scores", flagged("run").err)
    assert flagged.scores().equals(before)
    assert {flag["model_id"] for flag in flagged.sql("select * from flags")} == {1}
    assert "model 1 scores" in flagged("status").out


def test_a_retrain_that_is_materially_worse_gives_way(flagged):
    table = learners_table()
    teaches = ~in_holdout(pd.DataFrame({"learner_hash": hash_ids(table["learner_id"])}))
    flagged.load_table(table.assign(outcome=table["outcome"].mask(teaches, table["outcome"].map(OPPOSITE))))
    assert "The new model 2 does materially worse on the holdout, so model 1 scores" in flagged("run").err


def test_an_ordinary_retrain_takes_over(flagged):
    flagged.load_table(learners_table().iloc[20:])
    assert flagged.json("run")["model_id"] == 2


def test_a_new_model_that_breaks_min_recall_gives_way_and_with_no_model_the_night_stops(threshold):
    table = learners_table(1500)
    threshold.load_table(table)
    recall = threshold.json("sweep", "--at", 0.5)["rows"][0]["recall"]
    threshold.approve(min_recall=recall)
    threshold("run")
    teaches = ~in_holdout(pd.DataFrame({"learner_hash": hash_ids(table["learner_id"])}))
    threshold.load_table(table[~(teaches & (table["outcome"] == "Fail") & (table.index % 4 == 0))])
    assert "under the record's min_recall" in threshold("run").err
    assert threshold.json("run")["model_id"] == 1
    threshold.approve(min_recall=0.99)
    assert "No model meets the record" in threshold("run", code=3).err


def test_min_recall_is_judged_on_the_course_days_shown_at_approval(threshold, simulated):
    threshold.load_folder(simulated)
    early, late = (
        threshold.json("sweep", "--as-of", later(day), "--at", 0.5)["rows"][0]["recall"] for day in (-28, 60)
    )
    assert early < late
    threshold.approve(min_recall=late)
    threshold("run", "--as-of", later(-28))
