"""Two questions side by side on a simulated campus: each has its own model and decision, and a learner has one case."""

import numpy as np
import pandas as pd
import pytest
from page_support import Client, words
from sklearn.metrics import roc_auc_score
from support import CAMPUS, REGISTER, TODAY, later, with_cells

from threshold_core.demo.campus import campus_before

RETURN = ("--question", "return")


def test_a_question_without_a_decision_fails_the_night_and_does_not_keep_the_other_from_publishing(campus):
    assert "--question course or --question return" in campus.approve(code=2).err
    assert "--question course or --question return" in campus("sweep", code=2).err
    campus.approve(question="return", chosen_threshold=0.3)
    said = campus("run", "--as-of", TODAY, code=3).err
    assert "For the question course: No decision has been recorded" in said
    assert "The night was published for the question return." in said
    flags, scores = campus.export("flags"), campus.export("scores")
    assert len(flags) == (scores["score"] >= 0.3).sum() > 0
    assert (set(flags["question"]), set(flags["course"]), set(scores["course"])) == ({"return"}, {""}, {""})
    campus("status", "--check", code=1)

    campus.approve(question="course")
    night = campus.json("run", "--as-of", TODAY)
    assert [(each["question"], each["changed"]) for each in night["questions"]] == [("course", True), ("return", False)]
    assert campus.export("flags", *RETURN).equals(flags)
    campus("status", "--check")
    campus("revoke", *RETURN, "--by", "Dana", "--why", "Not now")
    assert set(campus.export("flags")["question"]) == {"course"}


def test_a_learner_flagged_under_both_is_one_case_with_one_review_and_one_contact(campus):
    campus.approve_both(chosen_threshold=0.3)
    campus("run", "--as-of", TODAY)
    flags, cases = campus.export("flags"), campus.export("cases")
    assert sorted(cases["learner_id"]) == sorted(set(flags["learner_id"]))
    who = (flags.groupby("learner_id")["question"].nunique() == 2).idxmax()
    campus.hire("dana", "approver", courses=["*"])
    page = words(Client(campus, "dana").get("", params={"search": who}))
    assert "Coming back after T6" in page

    campus("review", "--learner", who, "confirm", "--by", "Dana")
    assert campus.export("contacts")["learner_id"].tolist() == [who]
    assert set(campus.export("history")["question"]) == {"course", "return"}
    assert {campus.export(what).columns[-1] for what in ("scores", "flags", "cases", "contacts", "history")} == {
        "question"
    }
    assert Client(campus, "dana").get("contacts.csv").text.splitlines()[0].endswith(",question")
    campus("run", "--as-of", later(1))
    assert who not in campus.export("cases")["learner_id"].tolist()

    audit = campus.json("audit", who)
    assert {flag["question"] for flag in audit["flags"]} == {"course", "return"}
    assert any(record["attendance"] for record in audit["enrolments"])
    campus("erase", who, "--by", "Dana")
    campus("load", campus.files / "folder", *CAMPUS)
    assert who not in str(campus.everything())


def test_there_is_one_pace_and_the_smallest_stands(campus):
    campus.approve(question="course", chosen_threshold=0.3, per_week=700)
    assert "at most 70 learners a week" in campus.approve(question="return", chosen_threshold=0.3, per_week=70).err
    campus("run", "--as-of", TODAY)
    highest = campus.export("scores").groupby("learner_id")["score"].max()
    assert sorted(highest[campus.export("cases")["learner_id"]]) == sorted(highest.nlargest(10))
    campus("run", "--as-of", later(1))
    assert len(campus.export("cases")) <= campus.json("status")["flags"]["arrived_this_week"] == 20


def test_a_question_that_breaks_its_limit_takes_no_place_from_the_other(campus):
    campus.approve(question="course", chosen_threshold=0.3, per_week=70)
    campus.approve(question="return", chosen_threshold=0.3, max_flagged=0)
    assert "For the question return: Tonight has" in campus("run", "--as-of", TODAY, code=3).err
    assert len(campus.export("cases")) == 10


@pytest.mark.drill
def test_scoring_and_contact_go_on_through_the_break_until_the_learner_is_back(campus, campus_tables):
    campus.approve(question="return", chosen_threshold=0.2)
    campus("run", *RETURN, "--as-of", TODAY)
    flagged = set(campus.export("flags").query("term == 'T6'")["learner_id"])
    next_term = set(campus_tables["enrolments"].query("term == 'T7'")["learner_id"])
    graduates = set(campus_tables["awards"]["learner_id"])
    returns, leaves = min(flagged & next_term), min(flagged - next_term - graduates)
    for who in (returns, leaves):
        campus("review", "--learner", who, "confirm", "--by", "Dana")
    still_listed = {95: {returns, leaves}, 106: {leaves}, 77 + 183: {leaves}, 77 + 184: set()}
    for day, expected in still_listed.items():
        campus.write_folder(campus_before(campus_tables, later(day)))
        campus("run", *RETURN, "--as-of", later(day))
        assert set(campus.export("contacts")["learner_id"]) == expected, day
        if day == 106:
            scored = set(campus.export("scores").query("term == 'T6'")["learner_id"])
            assert leaves in scored
            assert scored.isdisjoint(next_term | graduates)
    closed = {row["closed_because"] for row in campus.sql("select closed_because from flags")}
    assert {"the learner enrolled again", "the time for coming back has passed"} <= closed
    [hindsight] = campus.json("status")["outcomes"]
    assert hindsight["over_term"]["recall"] > hindsight["recall"] - 0.01 > 0.5


def test_it_has_all_the_evidence_that_course_has(campus, campus_tables):
    [row] = campus.json("sweep", *RETURN, "--as-of", TODAY, "--at", 0.4, "--per-week", 20)["rows"]
    assert 0 < row["over_term"]["in_time"] < row["over_term"]["recall"]
    assert row["over_term"]["busiest_week"] <= 20
    for question, settings in {"return": ["programme"], "course": ["course", "programme"]}.items():
        errors = campus.json("errors", "--question", question)
        assert [each["by"] for each in errors["over_term_by_group"]] == ["gender", *settings]
        [by_programme] = [each for each in errors["by_setting"] if each["by"] == "programme"]
        assert [group["name"] for group in by_programme["groups"]] == ["Arts", "Business", "Nursing"]
        assert errors["missed_most"]["over_term"] == (question == "course")
    campus("report", *RETURN, "-o", campus.files / "report.html")
    assert "neither graduate nor enrol again within 183 days" in (campus.files / "report.html").read_text()
    replayed = campus.json("backtest", *RETURN, "--term", "T5", "--at", 0.4)
    assert replayed["learners"] == campus_tables["enrolments"].query("term == 'T5'")["learner_id"].nunique()
    assert replayed["rows"][0]["over_term"]["precision"] > 0.3


def test_in_the_break_the_first_reason_is_that_others_have_enrolled_again_and_no_threshold_is_suggested(
    threshold, campus_tables
):
    starts_on = campus_tables["courses"].groupby("term")["starts_on"].min().astype("datetime64[s]")
    rows = campus_tables["enrolments"]
    rows = rows.assign(enrolled_on=rows["term"].map(starts_on) - pd.Timedelta(days=20))
    night = (starts_on["T7"] - pd.Timedelta(days=3)).date()
    tables = {"courses": campus_tables["courses"], "enrolments": rows, "awards": campus_tables["awards"]}
    threshold("load", threshold.write_folder(tables), *RETURN)
    [suggestion] = threshold.json("sweep", "--as-of", night, "--per-week", 20)["suggestions"]
    assert (suggestion["threshold"], "backtest" in suggestion["answer"]) == (None, True)
    threshold.approve(chosen_threshold=0)
    threshold("run", "--as-of", night)
    reasons = threshold.export("flags").query("term == 'T6'")["reasons"]
    before, after = (set(rows["learner_id"][rows["term"] == term]) for term in ("T6", "T7"))
    assert len(reasons) > 20
    assert reasons.str.startswith("Has not enrolled again, ").all()
    assert reasons.str.contains(f"{len(before & after) / len(before):.0%} of that term's learners have").all()


def test_rewriting_all_that_comes_after_the_night_changes_no_score(campus, fresh, campus_tables):
    campus.approve_both()
    campus("run", "--as-of", TODAY)
    hindsight = with_cells(campus_tables, "enrolments", "term >= 'T6'", grade=0.5, credits_earned=1, outcome="Fail")
    hindsight = with_cells(hindsight, "attendance", f"date >= '{TODAY}'", status="Absent")
    other = fresh()
    other("load", other.write_folder(hindsight), *CAMPUS)
    other("run", "--as-of", TODAY, code=3)
    other.approve_both()
    other("run", "--as-of", TODAY)
    assert other.scores().equals(campus.scores())

    scores = campus.export("scores").query("term == 'T6' and question == 'return'")
    stayed = {*campus_tables["enrolments"].query("term == 'T7'")["learner_id"], *campus_tables["awards"]["learner_id"]}
    assert roc_auc_score(~scores["learner_id"].isin(stayed), scores["score"]) > 0.7


@pytest.mark.drill
def test_a_decision_ends_with_its_own_meaning_alone_and_does_not_come_back(campus):
    campus.approve_both()
    campus("run", "--as-of", TODAY)
    for days in (150, 183):
        campus.configure(f"return_days = {days}")
        said = campus("run", "--as-of", TODAY, code=3).err
        assert "For the question return: Decision 2 was made for another meaning" in said
        assert set(campus.export("flags")["question"]) == {"course"}

    assert "no longer asked" in campus("load", campus.files / "folder", "--at-risk", "Fail", *REGISTER).out
    campus("run", "--as-of", TODAY)
    assert not campus.sql("select from flags where question = 'return' and status <> 'closed'")
    assert "is not asked" in campus("sweep", *RETURN, code=2).err


def test_a_check_that_stops_one_question_lets_the_other_publish(campus):
    campus.approve_both()
    campus.configure("return_days = 1000")
    said = campus("run", "--as-of", TODAY, code=4).err
    assert "For the question return: Training needs" in said
    assert set(campus.export("flags")["question"]) == {"course"}


def test_a_registrars_records_alone_need_no_outcome(threshold, campus_tables):
    tables = campus_before(campus_tables, TODAY)
    records = {name: tables[name] for name in ("courses", "awards")}
    records["enrolments"] = tables["enrolments"].drop(columns="outcome")
    threshold("load", threshold.write_folder(records), *RETURN)
    threshold.decide(TODAY, chosen_threshold=0.3)
    threshold("run", "--as-of", TODAY)
    reasons = threshold.export("flags").groupby("term")["reasons"].agg(" ".join)
    assert "Has not enrolled again, 63 days after their term ended" in reasons["T5"]
    assert "grade" in reasons["T6"]
    assert threshold.json("status")["awaiting_results"] == []


@pytest.mark.parametrize("sign", ["grade", "credits_earned"])
def test_earlier_terms_feed_the_question_course(threshold, campus_tables, sign):
    """Here nothing else tells of the outcome: earlier ones are not classed the same way twice."""
    tables = campus_before(campus_tables, TODAY)
    rows = tables["enrolments"]
    is_weak = rows["learner_id"].str[-1].astype(int) < 3
    chance = np.random.default_rng(0).random(len(rows)) < np.where(is_weak, 0.4, 0.1)
    outcome = rows["outcome"].mask(rows["outcome"].notna(), np.where(chance, "Fail", "Pass"))
    rows = rows[["learner_id", "course", "term", "credits"]].assign(outcome=outcome, **{sign: np.where(is_weak, 1, 4)})
    threshold("load", threshold.write_folder({"courses": tables["courses"], "enrolments": rows}), "--at-risk", "Fail")
    scores = threshold.scores_on(TODAY).reset_index()
    scores = scores[scores["learner_id"].isin(rows.query("term < 'T6'")["learner_id"])]
    assert roc_auc_score(scores["learner_id"].str[-1].astype(int) < 3, scores["score"]) > 0.97


def test_the_decision_page_has_a_tab_for_each_and_an_approval_of_one_does_not_make_the_other_stale(campus):
    campus.hire("dana", "approver", courses=["*"])
    dana = Client(campus, "dana")
    pages = {question: dana.get("decision", params={"question": question}).text for question in ("course", "return")}
    token = dana.token()
    assert "would not come back" in words(dana.get("decision/answer", params={"question": "return", "threshold": 0.4}))
    record = {"chosen_threshold": "0.4", "why": "Enough", "must_not_be_used_for": "fees", "human_in_the_loop": "Yes"}
    for question, page in pages.items():
        sweep_id = page.partition('name="sweep_id" value="')[2].partition('"')[0]
        assert dana.submit("decision", token=token, question=question, sweep_id=sweep_id, **record).status_code == 200
    assert [each["state"] for each in campus.json("status")["decisions"]] == ["in force"] * 2
    assert dana.submit("decision/revoke", token=token, question="course", why="Old tab").status_code == 422
    dana.submit("decision/revoke", question="course", why="Not now")
    assert [each["state"] for each in campus.json("status")["decisions"]] == ["revoked", "in force"]
