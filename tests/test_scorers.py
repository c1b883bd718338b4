"""Rules for a first year, and a college's own model's scores, through the same sweep, gate and queue."""

import numpy as np
import pandas as pd
from page_support import Client, words
from support import REGISTER, TODAY, export_on, later, learners_table

from threshold_core.demo.campus import campus_before, simulate_campus
from threshold_core.demo.simulate import known_before, simulate

RULES = "[rules]\ndays_silent = 7\nmissed_work = 1\n"


def test_a_college_with_one_unfinished_term_gets_flags_from_rules_and_only_after_a_decision(threshold):
    tables = known_before(simulate(TODAY, learners=80, terms=1), TODAY)
    folder = threshold.write_folder(tables)
    threshold("load", folder, "--at-risk", "Withdrawn")
    assert "[rules] in threshold.toml" in threshold("run", "--as-of", TODAY, code=4).err
    threshold.configure(RULES)
    threshold("load", folder, "--replace")
    threshold("run", "--as-of", TODAY, code=3)
    assert threshold.export("flags").empty

    here = tables["enrolments"].query("withdrawn_on.isna()").set_index(["learner_id", "course"]).index
    last_active = tables["activity"].groupby(["learner_id", "course"])["date"].max().reindex(here)
    work = tables["submissions"].merge(tables["assessments"]).query(f"due_on < '{TODAY}'")
    handed = work.groupby(["learner_id", "course"]).size().reindex(here, fill_value=0)
    silent = (pd.Timestamp(TODAY) - last_active).dt.days.fillna(35)
    expected = ((silent >= 7) / 2 + (handed < 2) / 2).sort_index()
    rows = threshold.json("sweep", "--as-of", TODAY, "--at", 0.5, "--at", 1)["rows"]
    assert [row["flagged_tonight"] for row in rows] == [(expected >= 0.5).sum(), (expected == 1).sum()]
    assert {row[key] for row in rows for key in ("recall", "precision", "recall_range", "over_term")} == {None}
    assert "up to 0.50 flags those who meet 1, and a higher one" in threshold("sweep", "--as-of", TODAY).out
    threshold.hire("dana", "approver", courses=["*"])
    assert "nothing shows how many of the flags are right" in words(Client(threshold, "dana").get("decision/answer"))

    threshold.approve(chosen_threshold=1)
    threshold("run", "--as-of", TODAY)
    assert threshold.scores().droplevel("term").to_dict() == expected.to_dict()
    flag = threshold.export("flags").iloc[0]
    assert (
        f"No activity for {silent[flag['learner_id'], flag['course']]:.0f} days; the rule is 7 or more"
        in flag["reasons"]
    )
    assert "Has not submitted" in flag["reasons"]


def test_a_rule_needs_no_rise_after_the_rest_and_a_register_needs_no_outcomes(threshold):
    whole = simulate_campus(TODAY, terms=1, entrants=60)
    whole["enrolments"] = whole["enrolments"].assign(outcome=None)

    def export(day):
        tables = campus_before(whole, day)
        return tables | {"enrolments": tables["enrolments"].drop(columns="outcome")}

    threshold.configure("[rules]\nabsences = 3\ndays_silent = 7")
    threshold("load", threshold.write_folder(export(TODAY)), *REGISTER)
    assert "Nobody can meet the rule days_silent" in threshold("sweep", "--as-of", TODAY).err
    threshold.approve()
    threshold("run", "--as-of", TODAY)
    absences = export(TODAY)["attendance"].query("status == 'Absent'").groupby(["learner_id", "course"]).size()
    assert sorted(threshold.export("flags").set_index(["learner_id", "course"]).index) == sorted(
        absences[absences >= 3].index
    )
    who = threshold.export("cases")["learner_id"][0]
    threshold("review", "--learner", who, "dismiss", "--by", "Ravi")
    for day, is_back in ((27, False), (28, True)):
        threshold.night(export(later(day)), later(day))
        assert (who in set(threshold.export("cases")["learner_id"])) == is_back


def test_the_sweep_shows_the_model_beside_the_rules_and_a_change_of_scorer_needs_a_new_decision(college):
    by_model = college.json("sweep", "--as-of", TODAY)
    college.configure(RULES)
    assert "or another scorer" in college("run", "--as-of", TODAY, code=3).err
    assert college.export("flags").empty
    swept = college.json("sweep", "--as-of", TODAY, "--at", 0.5)
    beside = swept["model_beside"]
    assert (beside["model_id"], swept["holdout"]) == (by_model["model_id"], by_model["holdout"])
    assert beside["roc_auc"] > beside["rules_roc_auc"] > 0.55
    assert [row["rules"]["flagged"] for row in beside["rows"]] == [row["model"]["flagged"] for row in beside["rows"]]
    assert "model's recall" in college("sweep", "--as-of", TODAY).out
    college("report", "-o", college.files / "report.html")
    forecast, [replayed] = swept["rows"][0]["over_term"], college.json("backtest", "--term", "T1", "--at", 0.5)["rows"]
    assert abs(forecast["recall"] - replayed["over_term"]["recall"]) < 0.15

    college.approve()
    college("run", "--as-of", TODAY)
    assert set(college.scores()) == {0, 0.5, 1}
    for settings in ("[rules]\ndays_silent = 1", ""):
        college.configure(settings)
        college("run", "--as-of", TODAY, code=3)


def test_a_first_terms_results_stop_no_night_and_rules_are_checked_where_they_are_written(threshold, simulated):
    first_term = {name: table[table["term"] == "T3"] if "term" in table else table for name, table in simulated.items()}
    first_term["submissions"] = simulated["submissions"].query("assessment_id.str.contains('T3')", engine="python")
    threshold.configure(RULES)
    threshold("load", threshold.write_folder(export_on(first_term, later(-30))))
    threshold.decide(later(-28))
    threshold.night(export_on(first_term, later(90)), later(90))
    for rules, problem in (("silent_days = 7", "rules.silent_days"), ("absences = 0", "rules.absences"), ("", "rules")):
        threshold.configure(f"[rules]\n{rules}")
        assert problem in threshold("run", code=2).err


def given_table():
    table = learners_table()
    return table.assign(risk=1 / (1 + np.exp((table["grade"].fillna(60) - 55) / 9)))


def test_given_scores_are_swept_gated_and_flagged_as_they_are(threshold):
    table = given_table()
    table.loc[[0, 499], "risk"] = np.nan
    assert "2 rows with no score" in threshold.load_table(table, "--score", "Risk").out
    past = table.query("outcome != ''").dropna(subset="risk")
    [row] = threshold.json("sweep", "--at", 0.4)["rows"]
    is_flagged = past.query("outcome == 'Fail'")["risk"] >= 0.4
    assert (row["tp"], row["fn"]) == (is_flagged.sum(), (~is_flagged).sum())
    assert [each["by"] for each in threshold.json("errors")["by_protected"]] == ["gender"]
    threshold("run", code=3)
    threshold.approve(chosen_threshold=0.4)
    threshold("run")
    current = table.query("outcome == ''").dropna(subset="risk").set_index("learner_id")["risk"]
    assert {row["learner_id"]: row["score"] for row in threshold.json("export", "scores")["rows"]} == current.to_dict()
    assert set(threshold.export("flags")["learner_id"]) == set(current.index[current >= 0.4])

    table.assign(risk=table["risk"].mask(table["outcome"] == "")).to_csv(threshold.files / "learners.csv", index=False)
    assert "The score is blank where it was filled" in threshold("run", code=4).err
    table.assign(risk=table["risk"] / 2).to_csv(threshold.files / "learners.csv", index=False)
    assert threshold.json("run")["closed"] > 0
    threshold.load_table(table.drop(columns="risk"))
    threshold("run", code=3)


def test_given_scores_need_no_outcomes_and_must_be_from_0_to_1(threshold):
    table, path = given_table()[["learner_id", "risk"]], threshold.files / "scores.csv"
    table.assign(risk=table["risk"] * 100).to_csv(path, index=False)
    assert "row 2: risk is" in threshold("load", path, "--score", "risk", code=2).err
    table.to_csv(path, index=False)
    threshold("load", path, "--score", "risk")
    threshold.decide(per_week=70)
    threshold("run")
    assert set(threshold.export("cases")["learner_id"]) == set(table.nlargest(10, "risk")["learner_id"])
