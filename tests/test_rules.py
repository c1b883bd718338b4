"""No decision, no flags; no review, no contact; and PostgreSQL enforces both."""

from datetime import timedelta

import pytest
from support import UCI_OPTIONS, learners_table

from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.settings import Settings

A_NEW_FLAG = """
    insert into flags (enrolment_key, opened_on, as_of, score, threshold, night_id, model_id, decision_id, status)
    values (1, current_date, current_date, 0.9, %(threshold)s, 1, 1, 1, %(status)s)"""


def expire(threshold):
    """A later decision whose date has passed, as if the clock had moved on."""
    threshold.sql(
        """insert into decisions (chosen_threshold, why, must_not_be_used_for, human_in_the_loop, review_by,
            approved_by, model_id, sweep_id, figures)
        select chosen_threshold, why, must_not_be_used_for, human_in_the_loop, current_date - 2, approved_by, model_id,
            sweep_id, figures from decisions"""
    )


def revoke(threshold):
    threshold("revoke", "--by", "Dana", "--why", "Second thoughts")


def test_the_uci_file_from_refusal_to_contact(threshold, uci):
    assert "Nacionality" in threshold("load", uci, *UCI_OPTIONS).out.partition("Protected")[2]
    assert "threshold approve --record" in threshold("run", code=3).err
    assert threshold.sql("select * from flags") == []
    assert threshold.export("scores").empty

    threshold.approve(chosen_threshold=0.4)
    threshold("run")
    scores, flags = threshold.export("scores"), threshold.export("flags")
    assert len(scores) == 794
    assert 0 < len(flags) < 794
    assert set(flags["learner_id"]) == set(scores["learner_id"][scores["score"] >= 0.4])
    assert set(flags["must_not_be_used_for"]) == {"grading; admission"}

    before = threshold.everything()
    assert "Training skipped" in threshold("run").err
    assert threshold.everything() == before

    assert threshold.export("contacts").empty
    threshold("review", flags["flag_id"][3], "confirm", "--by", "Ravi")
    assert threshold.export("contacts")[["learner_id", "confirmed_by"]].values.tolist() == [
        [flags["learner_id"][3], "Ravi"]
    ]


def test_a_score_equal_to_the_threshold_is_flagged_and_stays_so(flagged, fresh):
    exact = float(flagged.export("scores")["score"][10])
    first_night = fresh()
    first_night.load_table(learners_table())
    for threshold in (first_night, flagged):
        threshold.decide(chosen_threshold=exact)
        threshold("run")
        assert threshold.export("flags")["score"].min() == exact
        [row] = threshold.json("sweep", "--at", repr(exact))["rows"]
        assert len(threshold.export("flags")) == row["flagged_tonight"] == 11


@pytest.mark.parametrize("lapse", [revoke, expire])
def test_a_lapsed_decision_stops_flags_and_holds_the_queue(flagged, lapse):
    flagged.approve(chosen_threshold=0.3)
    lapse(flagged)
    flags = flagged.sql("select * from flags")
    flagged("run", code=3)
    flagged("score", "--as-of", "2020-01-01", code=3)
    assert flagged.export("flags").empty
    flagged("review", 1, "confirm", "--by", "Ravi", code=3)
    assert flagged.sql("select * from flags") == flags
    with pytest.raises(ThresholdError, match="needs the decision in force"):
        flagged.sql(A_NEW_FLAG, threshold=0.5, status="open")

    flagged.approve()
    flagged("run")
    assert len(flagged.export("flags")) == len(flags)


def test_sql_can_write_a_flag_only_at_the_threshold_in_force_and_open(flagged):
    with pytest.raises(ThresholdError, match="needs the decision in force"):
        flagged.sql(A_NEW_FLAG, threshold=0.1, status="open")
    with pytest.raises(ThresholdError, match="starts open"):
        flagged.sql(A_NEW_FLAG, threshold=0.5, status="confirmed")
    flagged.sql(A_NEW_FLAG, threshold=0.5, status="open")
    with pytest.raises(ThresholdError, match="one_open_flag_per_enrolment"):
        flagged.sql(A_NEW_FLAG, threshold=0.5, status="open")


def test_sql_cannot_rewrite_history(flagged):
    flagged("review", 1, "confirm", "--by", "Ravi")
    flagged.approve()
    revoke(flagged)
    before = flagged.everything()
    for statement in (
        "update decisions set chosen_threshold = 0.1",
        "delete from decisions",
        "truncate decisions cascade",
        "delete from revocations",
        "update reviews set reviewer = 'Somebody else'",
        "delete from reviews",
        "truncate reviews",
        "delete from flags",
        "update flags set status = 'confirmed' where flag_id = 2",
        "update flags set status = 'open' where flag_id = 1",
        "update flags set score = 0.99",
        "update flags set enrolment_key = 1 where flag_id = 1",
        "update enrolments set learner_key = 1",
        "insert into reviews (flag_id, action, reviewer) values (2, 'dismiss', ' ')",
        "insert into reviews (flag_id, action, reviewer) values (2, 'contacted', 'Ravi')",
    ):
        with pytest.raises(ThresholdError):
            flagged.sql(statement)
    assert flagged.everything() == before


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("chosen_threshold", "'NaN'"),
        ("why", "' '"),
        ("must_not_be_used_for", "'{}'"),
        ("must_not_be_used_for", "'{\" \"}'"),
    ],
)
def test_sql_cannot_store_an_empty_record(flagged, column, value):
    columns = "chosen_threshold, why, must_not_be_used_for, human_in_the_loop, review_by, approved_by"
    columns += ", model_id, sweep_id, figures"
    with pytest.raises(ThresholdError, match="violates check constraint"):
        flagged.sql(f"insert into decisions ({columns}) select {columns.replace(column, value)} from decisions")


def test_an_incomplete_record_is_refused_by_name(flagged):
    for key, value in [
        ("why", "  "),
        ("must_not_be_used_for", []),
        ("must_not_be_used_for", [""]),
        ("human_in_the_loop", None),
        ("chosen_threshold", 1.5),
        ("chosen_threshold", float("nan")),
        ("chosen_threshold", True),
        ("review_by", "2001-01-01"),
        ("min_recal", 0.5),
    ]:
        assert key in flagged.approve(code=2, **{key: value}).err
    assert len(flagged.sql("select * from decisions")) == 1


def test_approval_needs_a_sweep_and_records_what_was_shown(threshold):
    threshold.load_table(learners_table())
    assert "threshold sweep" in threshold.approve(code=2).err
    shown = threshold.json("sweep", "--at", 0.5)
    threshold.approve()
    [decision] = threshold.sql("select * from decisions")
    assert decision["figures"] == shown["rows"][0]
    assert (decision["approved_by"], decision["model_id"], decision["sweep_id"]) == (
        "Dana",
        shown["model_id"],
        shown["sweep_id"],
    )
    assert decision["review_by"] == Settings().today() + timedelta(180)


def test_a_night_warns_two_weeks_before_review_by(flagged):
    flagged.approve(review_by=Settings().today() + timedelta(15))
    assert "due for review" not in flagged("run").err
    flagged.approve(review_by=Settings().today() + timedelta(14))
    assert "due for review" in flagged("run").err
    assert "due for review" in flagged("status").out


def test_max_flagged_counts_new_flags_and_stops_the_whole_night(threshold):
    threshold.load_table(learners_table())
    tonight = threshold.json("sweep", "--at", 0.5)["rows"][0]["flagged_tonight"]
    threshold.approve(max_flagged=tonight - 1)
    assert "max_flagged" in threshold("run", code=3).err
    assert threshold.sql("select * from flags") == threshold.sql("select * from publications") == []
    threshold.approve(max_flagged=tonight)
    threshold("run")
    threshold.approve(max_flagged=0)
    assert threshold.json("run")["kept"] == tonight


def test_a_decision_made_on_other_columns_says_so_until_it_is_renewed(flagged):
    assert "other columns" not in flagged("run").err
    flagged.load_table(learners_table(), "--ignore", "grade")
    assert "Decision 1 was made on a model with other columns" in flagged("run").err
    assert "other columns" in flagged("status").out
    flagged.approve()
    assert "other columns" not in flagged("run").err + flagged("status").out
