"""Small groups, protected columns, and what an erasure leaves."""

import numpy as np
import pandas as pd
import pytest
from support import TODAY, export_on, learners_table

from threshold_core.domain.identity import hash_ids, in_holdout

TABLE = learners_table()


def groups(threshold, name):
    [found] = [found for found in threshold.json("errors")["by_protected"] if found["by"].startswith(name)]
    return {group["name"]: group for group in found["groups"]}


def test_a_group_of_few_people_is_hidden_however_many_enrolments_they_have(threshold, simulated, tmp_path):
    export = export_on(simulated, TODAY)
    enrolments = export["enrolments"]
    past = enrolments.query("term != 'T3' and withdrawn_on.isna()")["learner_id"]
    tested = past[in_holdout(pd.DataFrame({"learner_hash": hash_ids(past)}))].value_counts()
    few, some = tested.index[:5], tested.index[5:20]
    assert tested[few].sum() >= 10
    ids = enrolments["learner_id"]
    religion = np.select([ids.isin(few), ids.isin(some)], ["Few", "Some"], "Most")
    threshold.load_folder(export | {"enrolments": enrolments.assign(religion=religion)})
    threshold("sweep", "--as-of", TODAY)
    shown = groups(threshold, "religion")
    assert list(shown) == ["Most"]  # with Some beside it, the totals would give Few away
    assert shown["Most"]["learners"] < shown["Most"]["size"]
    threshold("report", "--output", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert [words for words in (">Few<", ">Some<", "test learners", "100 learners flagged") if words in page] == []


def test_sensitive_columns_audit_and_do_not_feed(threshold):
    sensitive = [
        *("health", "MentalHealthFlag", "medical_note", "counselling_referral", "Counseling visits", "Dalc", "Walc"),
        *("alcohol_use", "romantic", "famrel", "relationship_status", "care_leaver", "IsCarer", "criminal_record"),
        "prior_convictions",
    ]
    ordinary = ["career_fair", "hospitality_credits", "calculus", "diagnostic_test", "studytime"]
    cells = dict.fromkeys(sensitive + ordinary, TABLE["absences"] % 3)
    TABLE.assign(**cells).to_csv(threshold.files / "t.csv", index=False)
    columns = threshold.json("load", threshold.files / "t.csv", "--at-risk", "Fail")["columns"]
    assert {column["name"] for column in columns if column["why_not"] == "protected"} == {*sensitive, "gender"}
    assert {column["name"] for column in columns if column["feeds"]} == {*ordinary, "grade", "absences", "mode"}


def test_a_column_is_judged_by_what_it_is_and_not_by_how_it_looks(threshold):
    place = np.arange(len(TABLE))
    table = TABLE.assign(
        date_of_birth=[f"{1 + row % 12}/{1 + row % 11}/{1990 + row % 2 * 10}" for row in place],
        EthnicityID=place % 3,
        PlaceofBirth=np.where(place % 2, "Here", "There"),
        GradeID=[f"G-{row % 10:02d}" for row in place],
        RecordID=place // 2,
    )
    table.to_csv(threshold.files / "t.csv", index=False)
    read = threshold.json("load", threshold.files / "t.csv", "--at-risk", "Fail")
    columns = {column["name"]: column for column in read["columns"]}
    assert columns["PlaceofBirth"]["protected"] == "nationality"
    assert (columns["GradeID"]["feeds"], columns["RecordID"]["kind"]) == (True, None)
    threshold("sweep")
    assert list(groups(threshold, "date_of_birth")) == ["1990", "2000"]
    assert list(groups(threshold, "EthnicityID")) == ["0", "1", "2"]


@pytest.mark.parametrize(
    ("learner_id", "name", "note", "left"),
    [
        ("L0001", "Will", "She will call back", "She will call back"),
        ("L0001", "Will", "Will ring on Monday. Lives with Will.", "Will ring on Monday. Lives with [erased]."),
        ("L0001", "Zoë Brown", "A friend of ZOË  BROWN (l0001)", "A friend of [erased] ([erased])"),
        ("L0001", "Zoë Müller", "With Zoe Muller, or Müller, Zoë; not Zoe", "With [erased], or [erased]; not Zoe"),
        ("L0001", "Will", "Tel 021 555 0554, +64215550554, or 021 555 0555", "Tel [erased], [erased], or 021 555 0555"),
        ("grace", "Ann Lee", "Given a week's grace; see user grace", "Given a week's grace; see [erased]"),
    ],
)
def test_erasing_blots_the_learner_out_of_notes_and_no_other_word(threshold, learner_id, name, note, left):
    table = TABLE.copy()
    table.loc[1, ["learner_id", "name", "phone"]] = [learner_id, name, "+64 21 555 0554"]
    threshold.load_table(table)
    threshold.scores_on()
    threshold("review", 1, "do-not-contact", "--by", "Ravi", "--note", note)
    threshold("erase", learner_id, "--by", "Priya")
    assert threshold.sql("select note from reviews union all select note from opt_outs") == [{"note": left}] * 2


def test_erasing_the_last_learner_leaves_a_home_that_says_what_it_lacks(threshold):
    threshold.load_table(TABLE.query("outcome == 'Fail'").head(1).assign(learner_id="only"))
    threshold("erase", "only", "--by", "Priya")
    for command in ("run", "sweep"):
        assert "at least 20 learners" in threshold(command, code=4).err
    threshold("backtest", code=2)
    threshold.load_table(TABLE.query("outcome == 'Fail'").head(1).assign(learner_id="only"))
    assert threshold.json("status")["data"]["enrolments"] == 0


def test_no_file_of_the_private_server_holds_an_erased_learner(private):
    traces = [b"zz-Secret-Id", b"Zz Secretname", b"zz.secret@example.org", b"A secret note"]

    def on_disk():
        files = [path for path in (private.home / "postgres").rglob("*") if path.is_file()]
        return {trace for path in files for content in [path.read_bytes()] for trace in traces if trace in content}

    table = TABLE.copy()
    table.loc[499, ["learner_id", "name", "email", "grade"]] = [*(trace.decode() for trace in traces[:3]), 20]
    private.load_table(table)
    private.scores_on()
    flag_id = private.export("flags").query("learner_id == 'zz-Secret-Id'")["flag_id"].item()
    private("review", flag_id, "do-not-contact", "--by", "Ravi", "--note", traces[3].decode())
    for statement in ("analyze", "select pg_switch_wal()", "checkpoint", "select pg_switch_wal()", "checkpoint"):
        private.sql(statement)
    assert on_disk() == set(traces)
    private("erase", "zz-Secret-Id", "--by", "Priya")
    assert on_disk() == set()
    private("erase", "zz-Secret-Id", "--by", "Priya")  # as after an interruption
    assert len(private.sql("select from erasures")) == 1
