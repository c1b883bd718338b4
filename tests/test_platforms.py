"""An export with a `platform_id` for each course run shows the present, and the stored history supplies the rest."""

from datetime import timedelta

import pandas as pd
import pytest
from platform_support import activity, measured, roster
from support import changed_everywhere, with_cells, without_rows

from threshold_core.demo.simulate import known_before, simulate
from threshold_core.domain.settings import Settings

NOW = Settings().today()
BIOLOGY = "course == 'BIO101' and term == 'T2'"
OLD_BIOLOGY = "course == 'BIO101' and term == 'T1'"
PLAIN = known_before(simulate(NOW, learners=60, terms=2), NOW)
TABLES = PLAIN | {
    "courses": PLAIN["courses"].assign(platform_id=lambda runs: [f"c{row}" for row in range(len(runs))]),
    "enrolments": PLAIN["enrolments"].assign(platform_id=lambda rows: [f"e{row}" for row in range(len(rows))]),
    "learners": PLAIN["enrolments"][["learner_id"]].drop_duplicates(),
}
STUDYING = TABLES["enrolments"].query(f"{BIOLOGY} and withdrawn_on.isna()")["learner_id"].tolist()
SETTINGS = "[rules]\nmissed_work = 1\n[tables.enrolments]\noutcomes = ['Pass', 'Fail', 'Withdrawn']"


@pytest.fixture(scope="module")
def loaded(fresh):
    first = fresh()
    first.configure(SETTINGS)
    first.load_folder(TABLES)
    first.decide(chosen_threshold=0.0)
    first("run")
    return first


@pytest.fixture
def platform(loaded, copy_of):
    threshold = copy_of(loaded)
    threshold.configure(SETTINGS)
    return threshold


def renamed(tables, run, **names):
    return {
        name: with_cells(tables, name, run, **names)[name] if "course" in table else table
        for name, table in tables.items()
    }


def without_run(tables, run, *names):
    for name in names:
        tables = without_rows(tables, name, run)
    listed = tables["submissions"]["assessment_id"].isin(tables["assessments"]["assessment_id"])
    return tables | {"submissions": tables["submissions"][listed]}


def history(threshold):
    kept = ["enrolment_key", "outcome", "withdrawn_on", "label"]
    return roster(threshold, NOW)[kept].sort_values("enrolment_key").to_csv(), activity(threshold, NOW)["count"].sum()


def test_a_name_is_only_a_label(platform):
    platform.hire("ravi", "reviewer", courses=["BIO101"])
    platform("refer", STUDYING[0], "--by", "Tara", "--note", "Seems low", "--course", "BIO101")
    before, flags = history(platform), platform.export("flags")["flag_id"]
    tables = changed_everywhere(renamed(TABLES, BIOLOGY, course="Life"), "term", lambda terms: "Term " + terms)
    platform.night(tables, NOW)
    assert history(platform) == before
    assert sorted(platform.export("flags")["flag_id"]) == sorted(flags)
    assert set(platform.export("flags")["term"]) == {"Term T2"}
    assert "course:life" in platform.sql("select routes from staff")[0]["routes"]
    assert platform.sql("select route from referrals") == [{"route": "course:life"}]


def test_two_runs_may_swap_their_names(platform):
    before = roster(platform, NOW).query(BIOLOGY)["enrolment_key"]
    swap = {"BIO101": "HIS110", "HIS110": "BIO101"}
    platform.night(changed_everywhere(TABLES, "course", lambda courses: courses.replace(swap)), NOW)
    assert roster(platform, NOW).query("course == 'HIS110' and term == 'T2'")["enrolment_key"].equals(before)


def test_runs_that_were_stored_without_ids_take_them_in_place(threshold):
    ids = TABLES["courses"].set_index(["course", "term"])["platform_id"]
    threshold.configure(SETTINGS)
    threshold.load_folder(renamed(PLAIN, BIOLOGY, course=f"Biology #{ids['BIO101', 'T2']}"))
    before = history(threshold)
    recent = without_rows(TABLES, "activity", f"date < '{NOW - timedelta(10)}'")
    threshold.load_folder(changed_everywhere(recent, "term", lambda terms: "Term " + terms))
    assert history(threshold) == before
    assert set(roster(threshold, NOW)["platform_id"]) == set(ids)


@pytest.mark.drill
def test_kinds_that_the_new_queries_call_otherwise_no_longer_feed_the_model(threshold):
    numbered = PLAIN["activity"].assign(kind=lambda rows: pd.factorize(rows["kind"])[0])
    threshold.load_folder(PLAIN | {"activity": numbered})
    assert "0" in threshold.json("train")["kinds"]
    for _ in range(2):
        threshold.load_folder(without_rows(TABLES, "activity", f"date < '{NOW - timedelta(10)}'"))
        assert threshold.json("train")["kinds"] == []


def test_an_unenrolled_learner_has_withdrawn_unless_their_account_has_gone_too(platform):
    left, merged, twin = STUDYING[:3]
    tables = without_rows(TABLES, "enrolments", f"learner_id == '{merged}' or learner_id == '{left}' and {BIOLOGY}")
    tables = without_rows(tables, "learners", f"learner_id == '{merged}'")
    clicks = history(platform)[1]
    for _ in range(2):
        platform.night(tables, NOW)
        found = roster(platform, NOW).query(BIOLOGY).loc[[left, merged, twin]]
        assert found["outcome"].fillna("").tolist() == ["withdrawn", "", ""]
        assert found["is_scored"].tolist() == [False, False, True]
    assert history(platform)[1] == clicks
    assert platform.sql("select from learners where email is null") == []
    platform.night(TABLES, NOW)
    assert roster(platform, NOW).query(BIOLOGY).loc[[left, merged], "is_scored"].all()


@pytest.mark.drill
@pytest.mark.parametrize("share", [0.4, 1])
def test_many_who_vanish_at_once_hold_the_course_and_have_not_withdrawn(platform, share):
    gone = STUDYING[: int(share * len(STUDYING))] if share < 1 else TABLES["learners"]["learner_id"].tolist()
    before = roster(platform, NOW)["outcome"].eq("withdrawn").sum()
    said = platform.night(without_rows(TABLES, "enrolments", f"{BIOLOGY} and learner_id in {gone}"), NOW).err
    assert "BIO101 T2 is held" in said
    assert roster(platform, NOW)["outcome"].eq("withdrawn").sum() == before


@pytest.mark.drill
def test_a_finished_run_keeps_what_is_stored_through_each_step_of_a_reset(platform):
    before = history(platform)
    wiped = without_run(with_cells(TABLES, "enrolments", OLD_BIOLOGY, outcome=None), OLD_BIOLOGY, "assessments")
    emptied = without_run(wiped, OLD_BIOLOGY, "enrolments", "activity")
    reopened = with_cells(wiped, "courses", OLD_BIOLOGY, ends_on=NOW + timedelta(90))
    restored = with_cells(TABLES, "courses", OLD_BIOLOGY, platform_id="a copy")
    for tables in (restored, wiped, reopened, emptied):
        platform.night(tables, NOW)
        assert history(platform) == before

    again = with_cells(emptied, "courses", OLD_BIOLOGY, starts_on=NOW - timedelta(10), ends_on=NOW + timedelta(90))
    resit = TABLES["enrolments"].query(OLD_BIOLOGY)[:1].assign(outcome=None, withdrawn_on=None, platform_id="new")
    for _ in range(2):
        platform.night(again | {"enrolments": pd.concat([again["enrolments"], resit])}, NOW)
        runs = roster(platform, NOW).query("term == 'T1' and course.str.startswith('BIO')").groupby("course")
        assert runs["is_scored"].sum().tolist() == [1, 0]
        assert runs["label"].count().tolist() == [0, len(TABLES["enrolments"].query(OLD_BIOLOGY))]


def test_work_that_a_running_course_no_longer_has_stops_counting(platform):
    before = measured(platform, NOW)
    task = TABLES["assessments"].query(BIOLOGY)["assessment_id"].iloc[0]
    platform.night(without_run(TABLES, f"assessment_id == '{task}'", "assessments"), NOW)
    fewer = before["due"].to_numpy() - measured(platform, NOW)["due"].fillna(0).to_numpy()
    assert (set(fewer), fewer.sum()) == ({0, 1}, len(STUDYING))
    moved = with_cells(TABLES, "assessments", BIOLOGY, due_on=NOW + timedelta(5))
    platform.night(moved, NOW)
    platform.night(TABLES, NOW)
    assert measured(platform, NOW).equals(before)
    said = platform.night(TABLES | {"submissions": TABLES["submissions"][:0]}, NOW, code=4).err
    assert "Submissions are gone from running courses" in said


@pytest.mark.parametrize("how_many", [15, None], ids=["some", "all"])
def test_enrolments_that_move_to_another_run_keep_their_story(platform, how_many):
    enrolments = TABLES["enrolments"]
    there = set(enrolments.query("course == 'HIS110' and term == 'T2'")["learner_id"])
    tables = (
        without_rows(TABLES, "enrolments", f"{BIOLOGY} and learner_id in {list(there)}") if not how_many else TABLES
    )
    movers = [who for who in enrolments.query(BIOLOGY)["learner_id"] if who not in there][:how_many]
    tables = with_cells(tables, "enrolments", f"{BIOLOGY} and learner_id in {movers}", course="HIS110")
    tables = without_rows(tables, "activity", f"date < '{NOW - timedelta(3)}'")
    flags = platform.export("flags").query("course == 'BIO101' and learner_id in @movers")
    before = history(platform)[1]
    platform.night(tables, NOW)
    now = platform.export("flags").set_index("flag_id").loc[flags["flag_id"]]
    assert set(now["course"]) == {"HIS110"}
    assert not roster(platform, NOW).query(BIOLOGY).index.isin(movers).any()
    assert history(platform)[1] == before


def test_activity_results_and_an_opt_out_follow_an_enrolment_to_a_merged_account(platform):
    before = activity(platform, NOW).loc[STUDYING[0], "count"].sum(), len(roster(platform, NOW))
    platform("review", "--learner", STUDYING[0], "do-not-contact", "--by", "Ravi")
    theirs = with_cells(
        TABLES, "enrolments", f"learner_id == '{STUDYING[0]}'", name="Other Name", email="o@college.test"
    )
    theirs = without_rows(theirs, "activity", f"date < '{NOW - timedelta(3)}'")
    platform.night(changed_everywhere(theirs, "learner_id", lambda ids: ids.replace(STUDYING[0], "M1")), NOW)
    assert (activity(platform, NOW).loc["M1", "count"].sum(), len(roster(platform, NOW))) == before
    platform("review", "--learner", "M1", "confirm", "--by", "Ravi")
    assert platform.export("contacts").empty


@pytest.mark.drill
def test_a_renamed_run_keeps_its_cases_even_when_its_history_is_replaced(platform):
    flags = platform.export("flags")["flag_id"]
    platform.load_folder(renamed(TABLES, BIOLOGY, course="Life"), "--replace")
    platform("run")
    assert sorted(platform.export("flags")["flag_id"]) == sorted(flags)


def test_an_id_that_two_runs_or_two_classmates_share_is_refused(threshold):
    said = threshold.load_folder(with_cells(TABLES, "enrolments", BIOLOGY, platform_id="section 1"), code=2).err
    assert "platform_id repeats row" in said
    said = threshold.load_folder(with_cells(TABLES, "courses", [1], platform_id="c0"), code=2).err
    assert "courses.csv, row 3: platform_id repeats row 2" in said
