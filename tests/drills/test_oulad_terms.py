"""Whole terms of real nights."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from airflow_support import free_port, trigger
from support import Threshold

from threshold_core.checks.feeds import active_learners, days_stopped
from threshold_core.domain.college import by_partition
from threshold_core.store import loads, partitions

B_2014, J_2014 = date(2014, 2, 1), date(2014, 10, 1)
DAY_28 = J_2014 + timedelta(28)
RUN = ["code_module", "code_presentation"]


@pytest.fixture(scope="module")
def files(oulad):
    return {path.stem: pd.read_csv(path, engine="pyarrow") for path in oulad.glob("*.csv")}


def load(threshold, oulad, **changed):
    for path in oulad.glob("*.csv"):
        if path.stem in changed:
            changed[path.stem].to_csv(threshold.files / path.name, index=False)
        else:
            (threshold.files / path.name).symlink_to(path)
    threshold("load", threshold.files)
    return threshold


def test_changing_or_deleting_the_future_changes_no_score(fresh, oulad, files):
    info, registered, clicks, handed, set_work = (
        files[name] for name in ("studentInfo", "studentRegistration", "studentVle", "studentAssessment", "assessments")
    )

    def future(table, column):
        return (table["code_presentation"] == "2014J") & (table[column] >= 28)

    changed = load(
        fresh(),
        oulad,
        studentInfo=info.assign(final_result=info["final_result"].mask(info["code_presentation"] == "2014J", "Pass")),
        studentRegistration=registered.assign(
            date_unregistration=registered["date_unregistration"].mask(future(registered, "date_unregistration"))
        ),
        studentVle=clicks[~future(clicks, "date")],
        studentAssessment=handed[~future(handed.merge(set_work, how="left"), "date_submitted")],
        assessments=set_work.assign(date=set_work["date"].mask(future(set_work, "date"), 28)),
    )
    assert changed.scores_on(DAY_28).equals(load(fresh(), oulad).scores_on(DAY_28))


def test_thirty_nights_double_no_flag_and_reopen_none_early(threshold, oulad):
    load(threshold, oulad).decide(DAY_28, chosen_threshold=0.3)
    for night in range(30):
        threshold("run", "--as-of", DAY_28 + timedelta(night))
        threshold.sql(
            "insert into reviews (flag_id, action, reviewer) select flag_id, 'dismiss', 'Ravi' from "
            "review_queue where mod(flag_id, 3) = 0"
        )
        assert not threshold.export("flags").duplicated(["learner_id", "course", "term"]).any()
    rests = threshold.sql(
        """select g.opened_on - f.as_of as days from flags f join flags g using (enrolment_key)
        where f.status = 'dismissed' and g.flag_id > f.flag_id"""
    )
    assert min(rest["days"] for rest in rests) == 28


def test_one_record_lasts_week_by_week_across_two_terms(threshold, oulad):
    first = B_2014 + timedelta(200)
    shown = load(threshold, oulad).json("sweep", "--as-of", first, "--at", 0.5)["rows"][0]
    threshold.approve(min_recall=round(shown["recall"] - 0.05, 2))
    nights = [
        threshold.json("run", "--as-of", day.date()) for day in pd.date_range(first, J_2014 + timedelta(276), freq="7D")
    ]
    assert len({night["model_id"] for night in nights}) > 2
    assert not [night for night in nights if night["held"]]


def test_no_real_night_is_held_but_a_course_with_ten_days_missing_is(fresh, oulad, files):
    with load(fresh(), oulad).connected() as db:
        college = partitions.college(db, loads.latest(db).form)
        for key, enrolments in by_partition(college.enrolments.query("term == '2014J'")):
            for today in range(int(enrolments["starts_on"].min()) + 7, int(enrolments["ends_on"].max()) + 1):
                running = enrolments.query("ends_on >= @today")
                _, active = active_learners(college.archive.events(key).activity, running, today)
                assert not days_stopped(active).any()
    clicks = files["studentVle"]
    cut = load(
        fresh(), oulad, studentVle=clicks[~((clicks[RUN] == ["DDD", "2014J"]).all(axis=1) & (clicks["date"] >= 18))]
    )
    cut.decide(DAY_28)
    assert "DDD 2014J is held" in cut("run", "--as-of", DAY_28).err
    assert set(cut.export("flags")["course"]) == {"AAA", "BBB", "CCC", "EEE", "FFF", "GGG"}


def test_whole_term_totals_against_three_weeks_stop_the_night(threshold, files):
    clicks, keys = files["studentVle"], [*RUN, "id_student"]
    seen = clicks[(clicks["code_presentation"] != "2014J") | (clicks["date"] < 21)]
    totals = seen.groupby(keys).agg(clicks=("sum_click", "sum"), active_days=("date", "nunique"))
    table = files["studentInfo"].join(totals, on=keys).fillna({"clicks": 0, "active_days": 0})
    outcome = np.where(table["code_presentation"] == "2014J", "", table["final_result"].replace("Withdrawn", "Fail"))
    threshold.load_table(table[["clicks", "active_days", "studied_credits"]].assign(outcome=outcome), "--row-ids")
    said = threshold("run", code=4).err
    assert ("\n  clicks " in said, "\n  active_days " in said, "studied_credits" in said) == (True, True, False)


def test_2014j_as_weekly_exports_is_never_stopped_or_held(threshold, oulad, files):
    def export(day):
        """As it stood on that morning of 2014J."""
        info, registered, clicks, handed = (
            files[name] for name in ("studentInfo", "studentRegistration", "studentVle", "studentAssessment")
        )

        def ahead(table, column):
            return (table["code_presentation"] == "2014J") & (table[column] >= day)

        each = info.merge(registered).merge(files["courses"])
        running = ahead(each, "module_presentation_length") & ~(each["date_unregistration"] < day)
        tables = files | {
            "studentInfo": info.assign(final_result=info["final_result"].mask(running))[
                ~ahead(each, "date_registration")
            ],
            "studentRegistration": registered.assign(
                date_unregistration=registered["date_unregistration"].mask(ahead(registered, "date_unregistration"))
            ),
            "studentVle": clicks[~ahead(clicks, "date")],
            "studentAssessment": handed[~ahead(handed.merge(files["assessments"], how="left"), "date_submitted")],
        }
        for name, table in tables.items():
            table.to_parquet(threshold.files / f"{name}.parquet", index=False)
        return J_2014 + timedelta(day)

    first = export(-7)
    threshold("load", threshold.files)
    threshold.decide(first)
    nights = [threshold.json("run", "--as-of", export(day)) for day in range(0, 281, 7)]
    assert [night["warnings"] for night in nights if night["held"]] == []
    assert [night["population"] for night in nights][4::36] == [9_214, 0]
    assert threshold.json("train", "--as-of", export(280))["terms"] == ["2013B", "2013J", "2014B", "2014J"]


def test_six_real_weeks_at_100_a_week_are_those_of_the_backtest(threshold, oulad):
    threshold("load", oulad)
    threshold.decide(J_2014 + timedelta(7), chosen_threshold=0.7, per_week=100)
    learners, flags = [], []
    for day in range(7, 49):
        threshold("run", "--as-of", J_2014 + timedelta(day))
        queue = threshold.export("flags")
        learners.append(queue["learner_id"].nunique())
        flags.append(len(queue))
        threshold.sql(
            "insert into reviews (flag_id, action, reviewer) select flag_id, 'dismiss', 'R' from review_queue"
        )
    assert set(np.convolve(learners, np.ones(7, int), "valid")) == {100}
    [row] = threshold.json("backtest", "--at", 0.7, "--per-week", 100)["rows"]
    assert row["new_flags_by_week"][:6] == np.reshape(flags, (6, 7)).sum(axis=1).tolist()
    assert row["over_term"]["busiest_week"] == 100


def test_the_scheduler_fails_without_a_record_and_then_flags_as_the_command_does(fresh, oulad, tmp_path):
    night = fresh()
    night("load", oulad)
    night.scores_on(DAY_28)
    threshold = Threshold(tmp_path / "home", None)
    threshold.configure(f"port = {free_port()}\nschedule = '0 0 29 2 *'")
    try:
        threshold("load", oulad)
        threshold("up")
        state, tasks, logs = trigger(threshold, as_of=str(DAY_28))
        assert (state, tasks.pop("apply_threshold")) == ("failed", ("failed", 1))
        assert tasks == dict.fromkeys(
            ["refresh_sources", "check_data", "retrain", "sweep_thresholds", "score"], ("success", 1)
        )
        assert "threshold approve --record FILE --by NAME" in logs["apply_threshold"]
        assert "false alarms" in logs["sweep_thresholds"]
        assert threshold.sql("select * from flags") == []

        threshold.approve()
        assert trigger(threshold, as_of=str(DAY_28))[0] == "success"
        pd.testing.assert_frame_equal(threshold.export("flags"), night.export("flags"), check_exact=True)
    finally:
        threshold("down")
