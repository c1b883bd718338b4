"""The comparison group: who is drawn and when, what a reviewer can tell of it, and what the learner is told."""

import re

import numpy as np
import psycopg2
import pytest
from comparison_support import fix_the_secret, learners_with, work_the_queue
from hypothesis import given
from hypothesis import strategies as st
from page_support import Client
from support import TODAY, export_on, later, learners_table

from threshold_core.demo.simulate import COURSES
from threshold_core.domain.errors import ThresholdError
from threshold_core.evaluation.term import replay
from threshold_core.policy.draw import Draw
from threshold_core.policy.pace import whose_turn


@given(st.integers(0, 2**32), st.integers(0, 12))
def test_turns_go_down_the_scores_until_the_last_place_is_taken(seed, free):
    rng = np.random.default_rng(seed)
    learner, scores, needs_a_place = rng.integers(0, 20, 30), rng.integers(0, 8, 30) / 8, rng.random(30) < 0.6
    expected, left = set(), free
    for who in sorted(set(learner), key=lambda who: (-scores[learner == who].max(), who)):
        if left:
            expected.add(who)
            left -= needs_a_place[learner == who].any()
    assert set(whose_turn(learner, scores, needs_a_place, free)) == expected


@given(st.integers(0, 2**32), st.sampled_from([None, 5, 20]))
def test_the_comparison_group_never_reaches_the_queue_and_uses_no_place(seed, per_week):
    rng = np.random.default_rng(seed)
    learner, lots = np.arange(600) // 2, rng.random(300)
    scores = (rng.random(600) + rng.normal(0, 0.05, (35, 600))).clip(0, 1)
    found = replay(
        scores, learner, 0.3, per_week and [per_week] * 35, by_rules=False, draw=Draw.none_yet(learner, lots, 0.4)
    )
    offered, drawn = np.unique(learner[np.concatenate(found.opened)]), np.flatnonzero(~found.draw.is_undrawn)
    assert offered.tolist() == drawn[lots[drawn] >= 0.4].tolist()
    if per_week:
        assert found.arrivals.sum() == 5 * per_week
    else:
        assert drawn.tolist() == np.unique(learner[(scores >= 0.3).any(axis=0)]).tolist()


@pytest.fixture
def compared(threshold, simulated):
    threshold.load_folder(export_on(simulated, TODAY))
    fix_the_secret(threshold)
    threshold.decide(TODAY, chosen_threshold=0.2, comparison_share=0.4)
    threshold("run", "--as-of", TODAY)
    threshold.hire("dana", "approver", reviewers=[f"Tutor of {course}" for course in COURSES])
    return threshold


def test_the_commands_say_what_a_comparison_group_could_detect(compared):
    asked = ("sweep", "--as-of", TODAY, "--at", "0.2", "--comparison-share", "0.4")
    could = compared.json(*asked)["rows"][0]["detectable"]
    assert could["is_too_small"]
    assert re.search(rf"0\.20? +{could['learners']} +{round(0.4 * could['learners'])} .* yes", compared(*asked).out)
    assert "too small to learn anything" in compared.approve(chosen_threshold=0.2, comparison_share=0.4).err
    assert "too small" not in compared.approve(chosen_threshold=0.2).err


def ids(threshold, condition):
    return set(learners_with(threshold, condition)["learner_id"])


def test_a_learner_is_drawn_once_for_all_their_courses_and_nights(compared, simulated):
    held_back, offered = ids(compared, "status = 'comparison'"), ids(compared, "status = 'open'")
    assert not held_back & offered
    assert 0.3 < len(held_back) / len(held_back | offered) < 0.5
    assert held_back | offered == set(compared.export("scores").query("score >= 0.2")["learner_id"])
    assert set(compared.export("cases")["learner_id"]) == offered

    work_the_queue(compared)
    compared.approve(chosen_threshold=0.1, comparison_share=0.1)
    said = compared.night(export_on(simulated, later(30)), later(30)).out
    assert re.search(r"\d+ flags held back for comparison", said)
    assert not held_back & ids(compared, "opened_on is not null")
    assert not offered & ids(compared, "status = 'comparison'")
    assert compared.sql("select from draws group by learner_key having count(*) > 1") == []
    assert (
        compared.sql("select from flags where status = 'comparison' group by enrolment_key having count(*) > 1") == []
    )


def test_the_draw_follows_the_secret_and_nothing_else(fresh):
    def held_back(secret):
        threshold = fresh()
        threshold.load_table(learners_table())
        fix_the_secret(threshold, secret)
        threshold.decide(chosen_threshold=0, comparison_share=0.5)
        threshold("run")
        return ids(threshold, "status = 'comparison'")

    one, the_same, another = map(held_back, (b"one", b"one", b"another"))
    assert one == the_same
    assert 15 < len(one & another) < 35


def test_under_a_pace_nobody_is_drawn_before_their_turn(threshold):
    threshold.load_table(learners_table())
    fix_the_secret(threshold)
    threshold.decide(TODAY, chosen_threshold=0, comparison_share=0.5, per_week=70)
    for night in (0, 1):
        threshold("run", "--as-of", later(night))
    statuses = [row["status"] for row in threshold.sql("select status from flags order by score desc")]
    turns = statuses[: statuses.index("waiting")]
    assert (turns.count("open"), turns[-1], set(statuses[len(turns) :])) == (20, "open", {"waiting"})
    assert 10 < turns.count("comparison") == len(threshold.sql("select from draws where in_comparison"))


def test_without_a_share_nobody_is_drawn_and_those_already_queued_stay_out_of_it(college):
    queued = ids(college, "true")
    assert college.sql("select from draws") == []
    work_the_queue(college)
    college.approve(chosen_threshold=0.1, comparison_share=0.5)
    college("run", "--as-of", later(1))
    drawn = {row["learner_id"] for row in college.sql("select learner_id from draws join learners using (learner_key)")}
    assert drawn
    assert not drawn & queued


def test_ending_the_comparison_lets_its_learners_into_the_queue_as_first_flags(compared):
    held_back = ids(compared, "status = 'comparison'")
    compared.approve(chosen_threshold=0.2)
    compared("run", "--as-of", TODAY)
    assert held_back <= ids(compared, "status = 'open' and not is_repeat")
    assert len(compared.sql("select from draws where in_comparison")) == len(held_back)


def test_a_referral_goes_through_and_shows_no_score(compared):
    who = min(ids(compared, "status = 'comparison'"))
    compared("refer", who, "--by", "Tara", "--note", "Seems unwell")
    compared("run", "--as-of", later(1))
    assert compared.export("cases").query("learner_id == @who")["score"].tolist() == [""]
    compared("review", "--learner", who, "confirm", "--by", "Ravi")
    assert compared.export("contacts")["learner_id"].tolist() == [who]


def test_to_a_reviewer_the_comparison_group_looks_like_the_unflagged(compared):
    [held_back, *_] = compared.sql("select * from flag_details where status = 'comparison' order by flag_id")
    dana, key = Client(compared, "dana"), held_back["learner_key"]
    for page in (dana.get(f"learners/{key}"), dana.get("", params={"search": held_back["learner_id"]})):
        assert held_back["name"] in page.text
        assert not re.search(
            "comparison|[Ff]lagged|data-flag|[Ss]core", page.text.partition("<main>")[2].partition("<script")[0]
        )
    listed = dana.get("api/v1/cases", params={"limit": 1000}).json()["cases"]
    assert {case["learner_id"] for case in listed} == ids(compared, "status = 'open'")

    [unflagged, *_] = sorted(set(compared.export("scores")["learner_id"]) - ids(compared, "true"))
    for action in ("confirm", "dismiss", "snooze", "contacted", "undo"):
        answers = [dana.entries({"learner_id": who, "action": action}) for who in (held_back["learner_id"], unflagged)]
        assert answers[0].text.replace(held_back["learner_id"], unflagged) == answers[1].text
    for action in ("confirm", "do-not-contact"):
        assert "There is no flag" in compared("review", held_back["flag_id"], action, "--by", "Ravi", code=2).err


def test_a_reading_role_sees_only_flags_that_have_reached_the_queue(threshold):
    threshold.load_table(learners_table())
    threshold.decide(chosen_threshold=0, comparison_share=0.5, per_week=140)
    threshold("run")
    threshold("grant-reading", "comparing_reader")

    def read(query):
        with threshold.connected() as db, db.transaction():
            db.run("set local role comparing_reader")
            return db.rows(query)

    assert read("select status, count(*) from flags group by 1") == [{"status": "open", "count": 20}]
    assert {row["learner_id"] for row in read("select * from cases")} == ids(threshold, "status = 'open'")
    assert read("select from pg_stats where tablename = 'flags'") == []
    for table in ("draws", "comparison_secret", "scores", "publications"):
        with pytest.raises(ThresholdError, match="permission denied"):
            read(f"select from {table}")


def test_postgresql_keeps_the_comparison_group_to_the_record(compared):
    for statement in (
        "update flags set status = 'open', opened_on = as_of where status = 'comparison'",
        "update flags set status = 'comparison', opened_on = null where status = 'open'",
        "update flags set score = 1 where status = 'comparison'",
        "update draws set in_comparison = not in_comparison",
        "delete from draws",
    ):
        with pytest.raises(ThresholdError, match="refused"):
            compared.sql(statement)
    compared.approve(chosen_threshold=0.2)
    with compared.connected() as db, pytest.raises(psycopg2.IntegrityError, match="needs its share"):
        db.run(
            """insert into flags (enrolment_key, status, as_of, score, threshold, night_id, model_id, decision_id)
            select enrolment_key, 'comparison', as_of, score, threshold, night_id, model_id, decision_id + 1
            from flags limit 1"""
        )


def test_the_audit_tells_the_learner_and_an_erasure_removes_the_draw(compared):
    held_back, offered = min(ids(compared, "status = 'comparison'")), min(ids(compared, "status = 'open'"))
    assert "drawn for the comparison group" in compared("audit", held_back).out
    assert "drawn to be put before a reviewer" in compared("audit", offered).out
    [draw] = compared.json("audit", held_back)["draws"]
    assert draw == {"term": "T3", "drawn_on": str(TODAY), "share": 0.4, "in_comparison": True, "decision_id": 1}
    before = len(compared.sql("select from draws"))
    compared("erase", held_back, "--by", "Priya")
    assert len(compared.sql("select from draws")) == before - 1


@pytest.mark.parametrize("share", [-0.1, 0.51, "0.3", True, None])
def test_a_share_is_a_number_up_to_a_half(threshold, share):
    assert "comparison_share" in threshold.approve(comparison_share=share, code=2).err


def test_row_numbers_cannot_have_a_comparison_group(threshold):
    threshold.load_table(learners_table().drop(columns="learner_id"), "--row-ids")
    threshold("sweep")
    assert "needs learners' own ids" in threshold.approve(comparison_share=0.3, code=2).err


def test_both_questions_share_one_draw(campus):
    campus.approve(question="course", chosen_threshold=0.2, comparison_share=0.3)
    assert "share one comparison group" in campus.approve(question="return", code=2).err
    campus.approve(question="return", chosen_threshold=0.1, comparison_share=0.3)
    campus("run", "--as-of", TODAY)
    held_back = [ids(campus, f"status = 'comparison' and question = '{name}'") for name in ("course", "return")]
    assert held_back[0] & held_back[1]
    assert learners_with(campus, "status = 'comparison'").merge(learners_with(campus, "status = 'open'")).empty
    assert [row["question"] for row in campus.json("effect")["rows"] if row["term"] is None] == ["course", "return"]


def test_the_forecast_allows_for_those_who_are_held_back(college):
    def over_term(*options):
        return college.json("sweep", "--as-of", TODAY, "--at", 0.4, *options)["rows"][0]["over_term"]

    whole, halved = over_term(), over_term("--comparison-share", 0.5)
    assert halved["recall"] == pytest.approx(whole["recall"] / 2, abs=0.06)
    college.approve(chosen_threshold=0.4, comparison_share=0.5)
    assert college.json("status")["decision"]["figures"]["over_term"] == halved
