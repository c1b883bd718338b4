"""A flag's life, its reasons, and the contact list."""

import csv
import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from support import TODAY, later, learners_table

from threshold_core.api import reviewing
from threshold_core.api.session import connect
from threshold_core.domain.case import Request
from threshold_core.domain.errors import BadInput

NOW = pd.Timestamp(TODAY)


@pytest.fixture
def desk(threshold, simulated):
    threshold.load_folder(simulated)
    threshold.scores_on(TODAY)
    return threshold


def changed(simulated, flag, **cells):
    enrolments = simulated["enrolments"].assign(do_not_contact="no")
    theirs = (enrolments[["learner_id", "course", "term"]] == flag[["learner_id", "course", "term"]]).all(axis=1)
    enrolments.loc[theirs, list(cells)] = list(cells.values())
    return simulated | {"enrolments": enrolments if cells else enrolments[~theirs]}


def history(threshold, flag):
    flags = threshold.json("audit", flag["learner_id"])["flags"]
    return [(each["status"], each["closed_because"]) for each in flags if each["course"] == flag["course"]]


def test_later_nights_update_an_open_flag_or_close_it_saying_why(desk):
    first = desk.export("flags").set_index("flag_id")
    night = desk.json("run", "--as-of", later(7))
    second = desk.export("flags").set_index("flag_id")
    kept = first.index.intersection(second.index)
    assert (night["kept"], night["closed"]) == (len(kept), len(first) - len(kept))
    assert (second["score"][kept] != first["score"][kept]).all()
    assert (second["reasons"][kept] != first["reasons"][kept]).any()
    assert second.loc[kept, ["opened_on", "as_of"]].drop_duplicates().values.tolist() == [[str(TODAY), str(later(7))]]
    closed = desk.sql("select distinct closed_because from flags where status = 'closed'")
    assert {flag["closed_because"] for flag in closed} == {"the score fell below the threshold", "the learner withdrew"}


def test_leaving_closes_a_flag_and_returning_opens_a_new_one(desk, simulated):
    flag = desk.export("flags").iloc[0]
    for tables in (
        changed(simulated, flag, withdrawn_on=NOW - pd.Timedelta(days=1)),
        simulated,
        changed(simulated, flag),
    ):
        desk.load_folder(tables)
        desk("run", "--as-of", TODAY)
    assert history(desk, flag) == [
        ("closed", "the learner withdrew"),
        ("closed", "the learner is no longer on the roster"),
    ]
    assert (flag["learner_id"], flag["course"], flag["term"]) not in desk.scores()
    assert "has closed" in desk("review", flag["flag_id"], "confirm", "--by", "Ravi", code=2).err


def test_a_reviewed_enrolment_returns_only_after_28_days_and_a_material_rise(desk):
    reviewed = desk.export("flags").set_index(["learner_id", "course", "term"])["score"]
    desk.sql("insert into reviews (flag_id, action, reviewer) select flag_id, 'dismiss', 'Ravi' from flags")
    desk("run", "--as-of", later(27))
    assert not desk.export("flags")["is_repeat"].any()
    desk("run", "--as-of", later(28))
    flags = desk.export("flags")
    now = desk.scores().reindex(reviewed.index)
    risen = now / (1 - now) >= 1.5 * reviewed / (1 - reviewed)
    assert 0 < risen.sum() < len(risen)
    assert risen[reviewed > 0.9].any()
    assert set(flags[flags["is_repeat"]].set_index(reviewed.index.names).index) == set(reviewed.index[risen])
    assert flags["is_repeat"].is_monotonic_increasing


def test_a_snoozed_flag_waits_until_its_date_and_is_not_doubled(flagged):
    flagged("review", 1, "snooze", "--by", "Ravi", "--until", "2001-01-01", code=2)
    flagged("review", 1, "snooze", "--by", "Ravi", "--note", "After the exam")
    flagged.approve()
    assert flagged.json("run")["opened"] == 0
    assert 1 not in set(flagged.export("flags")["flag_id"])
    flagged.sql(
        "insert into reviews (flag_id, action, reviewer, snoozed_until) values (1, 'snooze', 'Ravi', current_date - 1)"
    )
    assert 1 in set(flagged.export("flags")["flag_id"])
    flagged("review", 1, "confirm", "--by", "Somebody else")


def test_a_snooze_outlasts_a_dip_below_the_threshold(flagged):
    lowest = flagged.export("flags").iloc[-1]
    flagged("review", lowest["flag_id"], "snooze", "--by", "Ravi")
    for threshold in (1, 0.5):
        flagged.approve(chosen_threshold=threshold)
        night = flagged.json("run")
    assert night["opened"] == lowest["flag_id"] - 1
    assert lowest["learner_id"] not in set(flagged.export("flags")["learner_id"])


def test_a_mistake_is_corrected_by_a_later_entry(flagged):
    flagged("review", 1, "confirm", "--by", "Ravi")
    flagged("review", 1, "dismiss", "--by", "Ravi")
    assert flagged.export("contacts").empty
    assert "already marked dismissed by Ravi" in flagged("review", 1, "confirm", "--by", "Mei", code=2).err
    flagged("review", 1, "confirm", "--by", "Mei", "--correct", "--note", "Spoke to the tutor")
    [contact] = flagged.json("export", "contacts")["rows"]
    assert contact["confirmed_by"] == "Mei"
    said = flagged("audit", contact["learner_id"]).out
    for fact in (
        contact["reasons"][0],
        "model 1",
        "threshold of 0.50",
        "by Dana",
        "Ravi: dismiss",
        "Mei: confirm (Spoke to the tutor)",
    ):
        assert fact in said
    assert "no flag 99999" in flagged("review", 99999, "confirm", "--by", "Mei", code=2).err


def test_of_two_reviewers_at_once_one_wins_and_the_other_is_told(flagged):
    together = threading.Barrier(2)

    def work(by, action):
        won = []
        with connect(flagged.url) as session:
            for flag_id in range(1, 11):
                together.wait()
                try:
                    reviewing.enter_about(session, None, Request(action, by, flag_id=flag_id))
                    won.append(flag_id)
                except BadInput as error:
                    assert "already marked" in str(error)
        return won

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(work, ["Ravi", "Mei"], ["confirm", "snooze"])
    assert sorted(first + second) == list(range(1, 11))
    assert set(flagged.export("contacts")["flag_id"]) == set(first)


def test_the_contact_list_drops_the_contacted_the_withdrawn_and_those_who_asked(desk, simulated):
    flags = desk.export("flags").drop_duplicates("learner_id").head(5)
    for flag_id in flags["flag_id"]:
        desk("review", flag_id, "confirm", "--by", "Ravi")
    contacted, asked, listed_in_data, withdrawn, stays = (flag for _, flag in flags.iterrows())
    desk("review", contacted["flag_id"], "contacted", "--by", "Ravi")
    desk("review", asked["flag_id"], "do-not-contact", "--by", "Mei")
    desk.load_folder(changed(simulated, listed_in_data, do_not_contact="Yes"))
    tables = changed(simulated, withdrawn, withdrawn_on=NOW - pd.Timedelta(days=1))
    desk.load_folder(tables | {"enrolments": tables["enrolments"].drop(columns="do_not_contact")})
    [contact] = desk.json("export", "contacts")["rows"]
    assert (contact["flag_id"], contact["email"]) == (stays["flag_id"], f"{stays['learner_id'].lower()}@example.org")


def test_reasons_state_the_learners_real_values(desk, simulated):
    activity = simulated["activity"].query("date < @NOW").groupby(["learner_id", "course", "term"])
    handed = simulated["submissions"].merge(simulated["assessments"]).query("submitted_on < @NOW")
    checked = set()
    for flag in desk.json("export", "flags")["rows"]:
        assert 1 <= len(flag["reasons"]) <= 3
        key = (flag["learner_id"], flag["course"], flag["term"])
        ago = (NOW - activity.get_group(key)["date"]).dt.days if key in activity.groups else pd.Series([], dtype=int)
        own = handed[(handed[["learner_id", "course", "term"]] == list(key)).all(axis=1)]
        marks = own.query("graded_on < @NOW").sort_values("submitted_on")["score"]
        truths = {
            r"No activity for (\d+) days": ago.min(),
            r"Active on (\d+) of the last 28": ago[ago <= 28].nunique(),
            r"Has not submitted (\d+) of 2 assessments due": 2 - len(own),
            r"Latest mark (\d+)": marks.iloc[-1] if len(marks) else None,
        }
        said = "; ".join(flag["reasons"])
        for pattern, truth in truths.items():
            if found := re.search(pattern, said):
                assert int(found[1]) == truth, said
                checked.add(pattern)
        if marks.empty and "Has not submitted" in said:
            assert "has no marks" in said
            checked.add("no marks")
    assert len(checked) == 5


def test_reasons_follow_the_model_and_show_no_protected_or_filled_in_value(threshold):
    table = learners_table(1500, 400)
    threshold.load_table(table.assign(age=table["grade"].round()), "--feature", "age")
    threshold.scores_on()
    flags = threshold.export("flags").merge(table, on="learner_id")
    assert not flags["reasons"].str.contains("age|gender|nan").any()
    assert flags.query("grade < 40")["reasons"].str.startswith("grade is").all()
    assert flags.query("absences > 8 and grade > 60")["reasons"].str.startswith("absences is").all()
    assert not flags[flags["grade"].isna()]["reasons"].str.contains(r"grade is \d").any()


def test_a_cell_that_starts_like_a_formula_stays_text(threshold):
    table = learners_table()
    threshold.load_table(table.assign(learner_id="=" + table["learner_id"], name='@SUM(1,"2")'))
    threshold.scores_on()
    threshold("review", 1, "confirm", "--by", "+Ravi")
    for what in ("scores", "flags", "contacts"):
        cells = [cell for row in csv.reader(io.StringIO(threshold("export", what).out)) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
        assert any(cell.startswith("'=L") for cell in cells)


def test_status_sets_real_outcomes_beside_the_promise_with_the_contacted_apart(flagged):
    flags, scores = flagged.export("flags"), flagged.export("scores")
    for flag_id, actions_taken in {1: ["confirm", "contacted"], 2: ["confirm"], 3: ["confirm"], 4: ["dismiss"]}.items():
        for action in actions_taken:
            flagged("review", flag_id, action, "--by", "Ravi")
    assert (flagged.json("status")["flags"]["confirm_rate"], flagged.json("status")["outcomes"]) == (0.75, [])
    table = learners_table(current=0)
    table.loc[table["learner_id"] == flags["learner_id"][0], "outcome"] = "Pass"
    flagged.load_table(table)
    at_risk = table.set_index("learner_id")["outcome"] == "Fail"
    [real] = flagged.json("status")["outcomes"]
    assert real["recall"] == pytest.approx(at_risk[flags["learner_id"]].sum() / at_risk[scores["learner_id"]].sum())
    assert real["precision_not_contacted"] == pytest.approx(at_risk[flags["learner_id"][1:]].mean())
    assert (real["contacted"], real["contacted_and_ended_well"]) == (1, 1)
    assert "does not measure whether the contact helped" in flagged("status").out


def test_an_outcome_that_says_withdrawn_takes_a_learner_off_the_contact_list(desk, fresh, simulated):
    flag = desk.export("flags").iloc[0]
    desk("review", flag["flag_id"], "confirm", "--by", "Ravi")
    desk.load_folder(changed(simulated, flag, outcome="Withdrawn", withdrawn_on=pd.NaT))
    assert desk.export("contacts").empty

    one_table, table = fresh(), learners_table()
    one_table.load_table(table)
    one_table.scores_on()
    one_table("review", 1, "confirm", "--by", "Ravi")
    table.loc[table["learner_id"] == one_table.export("contacts")["learner_id"][0], "outcome"] = "Fail"
    one_table.load_table(table)
    assert one_table.export("contacts").empty
