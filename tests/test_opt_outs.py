"""Nobody who said no is contacted."""

import pandas as pd
import pytest
from support import TODAY, export_on, later, learners_table, with_cells

from threshold_core.domain.errors import ThresholdError


@pytest.fixture
def confirmed(flagged):
    """One table, with flag 1 on the contact list."""
    flagged("review", 1, "confirm", "--by", "Ravi")
    flagged.who = flagged.export("contacts")["learner_id"].item()
    return flagged


def source_says(threshold, cell):
    """Tonight's export has this cell for the learner. Returns whether they are on the contact list after the night."""
    table = learners_table()
    table["do_not_contact"] = (table["learner_id"] == threshold.who).map({True: cell, False: ""})
    table.to_csv(threshold.files / "learners.csv", index=False)
    threshold("run")
    return threshold.who in set(threshold.export("contacts")["learner_id"])


def test_a_blank_never_lifts_an_opt_out_and_a_no_lifts_the_sources_own(confirmed):
    assert [source_says(confirmed, cell) for cell in ("yes", "", "N/A", "no", "")] == [False, False, False, True, True]
    history = confirmed.json("audit", confirmed.who)["opt_outs"]
    assert [(entry["action"], entry["made_by"]) for entry in history] == [
        ("do-not-contact", None),
        ("may-contact", None),
    ]


def test_only_a_named_person_lifts_a_reviewers_opt_out(confirmed):
    confirmed("review", "--learner", confirmed.who, "do-not-contact", "--by", "Mei", "--note", "Asked us not to ring")
    assert [source_says(confirmed, cell) for cell in ("no", "yes", "no")] == [False] * 3
    with pytest.raises(ThresholdError, match="only a named person"):
        confirmed.sql("insert into opt_out_lifts (opt_out_id) select opt_out_id from standing_opt_outs")
    confirmed("review", "--learner", confirmed.who, "may-contact", "--by", "Dana")
    assert source_says(confirmed, "")
    said = confirmed("audit", confirmed.who).out
    assert "Mei: do-not-contact (Asked us not to ring)" in said
    assert "Dana: may-contact" in said
    assert "not marked" in confirmed("review", 1, "may-contact", "--by", "Dana", code=2).err


def test_an_opt_out_is_recorded_on_a_closed_flag_and_with_no_decision_in_force(flagged):
    flags = flagged.export("flags")
    flagged.approve(chosen_threshold=1)
    flagged("run")
    flagged("revoke", "--by", "Dana", "--why", "A pause")
    assert "stays off the contact list" in flagged("review", 1, "do-not-contact", "--by", "Mei").out
    flagged.approve()
    flagged("run")
    again = flagged.export("flags").merge(flags["learner_id"][:1])
    assert "stays off the contact list" in flagged("review", again["flag_id"].item(), "confirm", "--by", "Ravi").out
    assert flagged.export("contacts").empty


def test_only_confirming_that_flag_corrects_a_do_not_contact(college):
    flags = college.export("flags")
    first, second = flags[flags["learner_id"] == flags["learner_id"].mode()[0]]["flag_id"][:2]
    college("review", second, "confirm", "--by", "Ravi")
    college("review", first, "do-not-contact", "--by", "Mei")
    college("review", first, "confirm", "--by", "Ravi", code=2)
    college("review", first, "confirm", "--by", "Ravi", "--correct")
    assert {row["flag_id"] for row in college.sql("select * from concerns_to_contact")} == {first, second}
    college("review", first, "do-not-contact", "--by", "Mei")
    college("review", first, "dismiss", "--by", "Mei")
    assert college.export("contacts").empty


def test_one_yes_among_a_learners_rows_stands(college, simulated):
    flag = (
        college.export("flags")
        .merge(export_on(simulated, TODAY)["enrolments"].query("term == 'T2'")["learner_id"])
        .iloc[0]
    )
    college("review", flag["flag_id"], "confirm", "--by", "Ravi")
    export = with_cells(export_on(simulated, TODAY), "enrolments", "term == 'T3'", do_not_contact="no")
    college.night(
        with_cells(export, "enrolments", f"learner_id == '{flag['learner_id']}' and term == 'T2'", do_not_contact="y")
    )
    assert college.export("contacts").empty


@pytest.mark.parametrize("without", [["learner_id"], ["learner_id", "email"]])
def test_an_opt_out_follows_a_learner_into_a_changed_file_of_row_numbers(threshold, without):
    table = learners_table().drop(columns=without)
    threshold.load_table(table, "--row-ids")
    threshold.scores_on()
    named = threshold.export("flags")[["name"]].head(1)
    threshold("review", 1, "do-not-contact", "--by", "Mei")
    table.iloc[1:].to_csv(threshold.files / "learners.csv", index=False)
    threshold("run")
    threshold("review", threshold.export("flags").merge(named)["flag_id"].item(), "confirm", "--by", "Ravi")
    assert threshold.export("contacts").empty


@pytest.mark.parametrize(
    ("new_id", "without"),
    [(lambda ids: ids.str.lstrip("0"), ["name", "email"]), (lambda ids: "N" + ids, [])],
    ids=["by its spelling", "by name and email"],
)
def test_opt_outs_and_erasures_follow_a_learner_who_has_another_id_in_a_new_term(threshold, simulated, new_id, without):
    export = export_on(simulated, TODAY)
    enrolments = export["enrolments"].drop(columns=without)
    threshold.load_folder(
        {name: table for name, table in export.items() if name != "submissions"}
        | {"enrolments": enrolments.query("term != 'T3'")}
    )
    returners = enrolments.query("term == 'T2'")[["learner_id"]].merge(enrolments.query("term == 'T3'")["learner_id"])
    opted_out, erased = returners["learner_id"].drop_duplicates()[:2]
    threshold("review", "--learner", opted_out, "do-not-contact", "--by", "Mei")
    export = {name: table for name, table in export.items() if name != "submissions"} | {"enrolments": enrolments}
    for name in ("enrolments", "activity"):
        ids = export[name]["learner_id"]
        export[name] = export[name].assign(learner_id=ids.mask(export[name]["term"] == "T3", new_id(ids)))
    assert "learner_id" in threshold.night(export, code=4).err

    threshold.load_folder(export)
    threshold.decide(TODAY, chosen_threshold=0)
    threshold("run", "--as-of", TODAY)
    now_opted_out, now_erased = new_id(pd.Series([opted_out, erased]))
    flag_id = threshold.export("flags").set_index("learner_id").loc[[now_opted_out], "flag_id"].iloc[0]
    threshold("review", flag_id, "confirm", "--by", "Ravi")
    assert threshold.export("contacts").empty
    threshold("erase", now_erased, "--by", "Priya")
    threshold.load_folder(export)
    for learner_id in (erased, now_erased):
        threshold("audit", learner_id, code=2)


def test_opt_outs_are_append_only_until_an_erasure(confirmed):
    for action in ("do-not-contact", "may-contact", "do-not-contact"):
        confirmed("review", "--learner", confirmed.who, action, "--by", "Mei")
    for table in ("opt_outs", "opt_out_lifts"):
        for statement in (f"delete from {table}", f"update {table} set note = 'x'", f"truncate {table} cascade"):
            with pytest.raises(ThresholdError, match="append-only"):
                confirmed.sql(statement)
    confirmed("erase", confirmed.who, "--by", "Priya")
    assert confirmed.sql("select from entry_rows") == []


def test_an_entry_leaves_the_contact_list_when_its_course_run_ends(college, simulated):
    export = export_on(simulated, later(77))
    stayed = export["enrolments"].query("term == 'T3' and withdrawn_on.isna()")[["learner_id", "course"]]
    college("review", college.export("flags").merge(stayed)["flag_id"][0], "confirm", "--by", "Ravi")
    college.night(export, later(77))
    assert len(college.export("contacts")) == 1
    college("run", "--as-of", later(78))
    assert college.export("contacts").empty
    college("run", "--as-of", later(10))  # a replay brings nothing back
    assert college.export("contacts").empty
