"""A learner's request for their data, and their erasure, cover everything that is stored."""

import pandas as pd
import pytest
from page_support import Client
from support import TODAY, export_on, learners_table

from threshold_core.domain.identity import hash_ids, in_holdout
from threshold_core.store import remains


def keyed_tables(threshold):
    """Every table that has a column for a learner or an enrolment, and that column."""
    return threshold.sql(
        """select table_name, column_name from information_schema.columns join information_schema.tables
            using (table_schema, table_name)
        where table_schema = 'threshold' and table_type = 'BASE TABLE' and table_name <> 'erasures'
            and column_name in ('learner_key', 'learner_keys', 'enrolment_key')"""
    )


@pytest.fixture
def known(desk):
    """A flagged learner who was in a holdout, and about whom every kind of thing has been recorded."""
    cases = desk.export("cases")
    in_the_last_term = "select * from learners join enrolment_details using (learner_key) where term = 'T2'"
    past = {row["learner_id"] for row in desk.sql(in_the_last_term) if not row["withdrawn_on"]}
    cases = cases[cases["learner_id"].isin(past)]
    desk.who = who = cases["learner_id"][
        in_holdout(pd.DataFrame({"learner_hash": hash_ids(cases["learner_id"])}))
    ].iloc[0]
    desk("refer", who, "--by", "Tara", "--note", "Upset in class")
    for source in ("", "ravi", "mei"):
        Client(desk, "dana").submit("team", source=source, to="dana")
    actions = [
        {"action": "confirm", "note": "Ring after five"},
        {"action": "contacted", "result": "no-reply", "note": "Left a message"},
        {"action": "contacted"},
        {"action": "undo"},
        {"action": "note", "note": "Works nights"},
        {"action": "do-not-contact", "note": "Asked us to stop"},
        {"action": "may-contact"},
    ]
    assert Client(desk, "dana").entries(*({"learner_id": who} | each for each in actions)).status_code == 200
    return desk


def test_an_audit_has_all_that_was_loaded_worked_out_and_entered(known, simulated):
    who, export = known.who, export_on(simulated, TODAY)
    found, text = known.json("audit", who), known("audit", who).out
    enrolments = export["enrolments"].query("learner_id == @who")
    assert (found["name"], found["email"]) == tuple(enrolments.iloc[-1][["name", "email"]])
    records = {(record["course"], record["term"]): record for record in found["enrolments"]}
    assert set(records) == set(zip(enrolments["course"], enrolments["term"], strict=True))
    for _, row in enrolments.iterrows():
        record = records[row["course"], row["term"]]
        assert record["attributes"]["gender"] == row["gender"].lower()
        assert record["details"]["reviewer"] == row["reviewer"]
        activity = export["activity"].query("learner_id == @who and course == @row.course and term == @row.term")
        assert sum(each["count"] for each in record["activity"]) == activity["count"].sum()
        assert {each["date"] for each in record["activity"]} == set(activity["date"].dt.strftime("%F"))
    marks = [each.get("score", -1) for record in records.values() for each in record["submissions"]]
    assert sorted(marks) == sorted(export["submissions"].query("learner_id == @who")["score"].fillna(-1))
    scored = {key: record["scores"][-1]["score"] for key, record in records.items() if record["scores"]}
    assert scored == pytest.approx(known.scores()[who].to_dict())
    for part in ("features", "test_scores", "assignments"):
        assert any(record[part] for record in records.values()), part
    assert [entry["action"] for entry in found["history"]] == (
        ["refer", "confirm", "contacted", "contacted", "undo", "note", "do-not-contact", "may-contact"]
    )
    for words in (
        "Upset in class",
        "Left a message), no-reply",
        "later undone",
        "Works nights",
        "gender: ",
        found["email"],
    ):
        assert words in text
    others = set(export["enrolments"]["learner_id"]) - {who}
    assert not [other for other in others if other in text]


def test_an_audit_of_one_table_has_the_learners_row(threshold):
    table = learners_table()
    threshold.load_table(table)
    [record] = threshold.json("audit", "L0001")["enrolments"]
    row = table.iloc[1]
    assert record["attributes"] == {
        "grade": row["grade"],
        "absences": row["absences"],
        "mode": row["mode"],
        "gender": row["gender"].lower(),
    }
    assert record["details"]["outcome"] == row["outcome"].lower()
    assert "never been flagged" in threshold("audit", "L0001").out


def test_an_erasure_leaves_no_row_in_any_table_and_no_mention_in_a_referral(known):
    who, other = known.who, known.export("cases")["learner_id"][0]
    known("refer", other, "--by", "Tara", "--note", f"Shares a flat with {who}")
    [learner] = known.sql("select * from learners where learner_id = %(it)s", it=who)
    enrolments = [
        row["enrolment_key"]
        for row in known.sql("select * from enrolments where learner_key = %(learner_key)s", **learner)
    ]

    def tables_with_rows():
        conditions = {
            "learner_key": "learner_key = %(learner)s",
            "learner_keys": "%(learner)s = any(learner_keys)",
            "enrolment_key": "enrolment_key = any(%(enrolments)s)",
        }
        values = {"learner": learner["learner_key"], "enrolments": enrolments}
        return {
            each["table_name"]
            for each in keyed_tables(known)
            if known.sql(f"select from {each['table_name']} where {conditions[each['column_name']]}", **values)
        }

    known.sql("insert into awards values (%(learner_key)s, '2020-07-01')", **learner)
    known.sql("insert into learner_terms select %(learner_key)s, 'T3', d, d, d, d from current_date d", **learner)
    known.sql(
        "insert into draws values (%(it)s, %(learner_key)s, current_date, 0.3, false, 1)", it=enrolments[0], **learner
    )
    every_table = {each["table_name"] for each in keyed_tables(known)}
    assert tables_with_rows() == every_table, "this test does not yet fill every table"
    assert every_table - set(remains._TABLES) == {"scores"}
    known("erase", who, "--by", "Priya")
    assert tables_with_rows() == set()
    stored = str(known.everything())
    assert not [text for text in (who, learner["email"], "Upset in class", "Works nights") if text in stored]
    assert known.export("history")["note"].tolist() == ["Shares a flat with [erased]"]
    assert Client(known, "dana").get("team").status_code == 200
