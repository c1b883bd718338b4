"""What is kept and for how long: erasure, retention, backups and read-only access."""

import uuid

import pandas as pd
import pytest
from support import TODAY, later, learners_table

from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.settings import Settings
from threshold_core.features import examples
from threshold_core.night import steps
from threshold_core.store.frames import unpack


def test_an_erased_learner_is_nowhere_even_after_the_same_files_are_loaded_again(threshold, fresh, simulated):
    threshold.load_folder(simulated)
    threshold.scores_on(TODAY)
    flags = threshold.export("flags")
    swept = unpack(threshold.sql("select holdout from sweeps")[0]["holdout"])["enrolment_key"].tolist()
    [flag, *_] = threshold.sql(
        "select * from flag_details where learner_key in (select learner_key from enrolments where "
        "enrolment_key = any(%(swept)s))",
        swept=swept,
    )
    who = flag["learner_id"]
    keys = {
        row["enrolment_key"]
        for row in threshold.sql("select * from enrolments where learner_key = %(learner_key)s", **flag)
    }
    threshold("review", flag["flag_id"], "confirm", "--by", "Ravi", "--note", "Rang them")
    other = flags.query("learner_id != @who")["flag_id"].iloc[0]
    threshold("review", other, "dismiss", "--by", "Ravi", "--note", f"Shares a flat with {flag['name']} ({who}).")

    def assert_gone():
        stored = str(threshold.everything())
        assert not [text for text in (who, flag["email"], flag["name"] + '"', "Rang them") if text in stored]
        values = threshold.sql(
            "select unnest(array[roster, activity, submissions]) as it from partitions "
            "union all select holdout from sweeps union all select rows from tonights_examples"
        )
        assert not [value for value in values if unpack(value["it"])["enrolment_key"].isin(keys).any()]
        assert not threshold.sql("select from scores where enrolment_key = any(%(keys)s)", keys=list(keys))
        for block in threshold.sql("select roster, attributes from partitions"):
            assert len(unpack(block["roster"])) == len(unpack(block["attributes"]))

    threshold("erase", who, "--by", "Priya")
    assert_gone()
    assert threshold.sql("select note from reviews") == [{"note": "Shares a flat with [erased] ([erased])."}]
    assert threshold.sql("select erased_by::text from erasures") == [{"erased_by": "Priya"}]
    without = fresh()
    without.load_folder(simulated | {"enrolments": simulated["enrolments"].query("learner_id != @who")})
    assert threshold.scores_on(TODAY).equals(without.scores_on(TODAY))
    for options in ((), ("--replace",)):
        threshold.load_folder(simulated, *options)
        assert_gone()
    threshold("audit", who, code=2)


def test_an_erased_learner_stays_out_under_a_new_id_and_a_namesake_does_not(flagged):
    flagged("erase", "L0450", "--by", "Priya")
    table = learners_table().set_index("learner_id")
    back = table.loc[["L0450", "L0450"]].set_axis(pd.Index(["NEW1", "NEW2"], name="learner_id"))
    back.loc["NEW2", "email"] = "another.person@example.org"
    flagged.load_table(pd.concat([table.drop("L0450"), back]).reset_index())
    assert flagged.sql("select learner_id from learners where learner_id like 'NEW%%'") == [{"learner_id": "NEW2"}]


def test_a_night_keeps_no_features_of_a_learner_who_is_erased_while_it_builds_them(college, monkeypatch):
    who, to_score = college.export("flags")["learner_id"][0], examples.to_score

    def build_and_erase(*arguments):
        built = to_score(*arguments)
        college("erase", who, "--by", "Priya")
        return built

    monkeypatch.setattr(examples, "to_score", build_and_erase)
    with college.connected() as db:
        steps.up_to_scores(steps.refresh_sources(db, Settings(), later(1))[0])
    assert college.sql("select from tonights_examples") == []


def test_an_erased_learner_leaves_training(flagged):
    enrolments = flagged.json("train")["enrolments"]
    for number in range(5):
        flagged("erase", f"L000{number}", "--by", "Priya")
    flagged.load_table(learners_table())
    assert flagged.json("train")["enrolments"] < enrolments


def test_a_pretended_erasure_opens_no_door(flagged):
    flagged("review", 1, "confirm", "--by", "Ravi")
    with pytest.raises(ThresholdError, match="must remove the learner"):
        flagged.sql(
            """insert into erasures (id_hash, learner_key, erased_by) select 'x', learner_key, 'Me'
            from flags where flag_id = 1;
            delete from reviews"""
        )
    assert len(flagged.sql("select * from reviews")) == 1


def test_old_scores_and_models_are_pruned_except_what_an_audit_needs(threshold, simulated):
    threshold.configure("keep_days = 30")
    threshold.load_folder(simulated)
    threshold.scores_on(later(-140))
    threshold("review", 1, "confirm", "--by", "Ravi")
    who = threshold.export("contacts")["learner_id"][0]
    [before] = [flag for flag in threshold.json("audit", who)["flags"] if flag["flag_id"] == 1]
    threshold.configure("keep_days = 30\nseed = 1")
    unused = threshold.json("train", "--as-of", later(-139))["model_id"]
    threshold.configure("keep_days = 30")
    threshold("accept-rosters")
    for day in (-20, 0):
        threshold("run", "--as-of", later(day))
    dates = threshold.sql("select distinct as_of from scores join sweeps using (sweep_id) join nights using (night_id)")
    assert {row["as_of"] for row in dates} == {later(-20), TODAY}
    assert unused not in {row["model_id"] for row in threshold.sql("select model_id from models")}
    assert before in threshold.json("audit", who)["flags"]


def test_a_backup_restored_into_a_new_home_gives_the_same_exports_and_audits(flagged, private, tmp_path):
    flagged("review", 1, "confirm", "--by", "Ravi", "--note", "Café at 3")
    flagged("erase", "L0001", "--by", "Priya")
    flagged("run")
    flagged("backup", tmp_path / "backup")
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0
    (tmp_path / "short").write_bytes((tmp_path / "backup").read_bytes()[:-5000])
    private("restore", tmp_path / "short", code=2)
    private("restore", tmp_path / "backup")
    who = flagged.export("contacts")["learner_id"][0]
    for command in (("export", "scores"), ("export", "flags"), ("export", "contacts"), ("audit", who)):
        assert private(*command).out == flagged(*command).out
    assert private.everything() == flagged.everything()
    assert not private.json("run")["changed"]
    assert "already holds data" in private("restore", tmp_path / "backup", code=2).err
    with pytest.raises(ThresholdError, match="append-only"):
        private.sql("delete from reviews")


def test_a_reading_role_reads_the_public_tables_and_nothing_else(flagged):
    role = f'BI "tool" {uuid.uuid4().hex}'
    flagged("grant-reading", role)
    as_role = 'set role "{}"; '.format(role.replace('"', '""'))
    assert flagged.sql(as_role + "select * from review_queue") > 0
    flagged.sql(as_role + "select * from flags, decisions, contact_list")
    for statement in ("select * from learners", "select * from partitions", "update flags set score = 1"):
        with pytest.raises(ThresholdError, match="permission denied"):
            flagged.sql(as_role + statement)


def test_erasing_a_row_number_leaves_no_earlier_copy_and_spoils_no_note(threshold):
    table = learners_table().drop(columns="learner_id")
    for absences in (0, 1):
        threshold.load_table(table.assign(absences=table["absences"] + absences), "--row-ids")
    threshold.scores_on()
    threshold("review", 1, "dismiss", "--by", "Ravi", "--note", "Missed 14 days, met on 2025-01-14 with student 14.")
    threshold("erase", 14, "--by", "Priya")
    assert table["email"][13] not in str(threshold.everything())
    assert threshold.sql("select note from reviews") == [{"note": "Missed 14 days, met on 2025-01-14 with [erased]."}]
    threshold.load_table(table.iloc[1:], "--row-ids")
    assert table["email"][13] not in str(threshold.everything())
