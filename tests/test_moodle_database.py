"""The ready-made queries for Moodle, on its real tables. Each case is a learner or a course beside a plain twin."""

import subprocess
import tomllib
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
from mariadb_support import mariadb
from moodle_cases import BACK_TO_4_1, RUNS, SETTINGS, SINCE_4_5, SITE, STANDINGS, WORK, a_day_later
from moodle_support import NOW, ZONE, Site, at, create_indexes, create_tables, day, engine_for
from platform_support import AT_RISK, activity, measured, roster

from threshold_core.sources.read.placeholders import Placeholders


class Seen:
    """What is stored, by the learner's name."""

    def __init__(self, threshold):
        names = {str(user["id"]): user["username"] for user in SITE.rows["user"]}
        self.roster, self.work, self.activity = (
            read(threshold, NOW).rename(index=names) for read in (roster, measured, activity)
        )

    def standing(self, name):
        if name not in self.roster.index:
            return ("absent", None, False)
        cells = self.roster.loc[name, ["outcome", "withdrawn_on", "is_scored"]]
        return tuple(None if pd.isna(cell) else cell for cell in cells)

    def work_of(self, name):
        row = self.work.loc[name]
        score = None if pd.isna(row["last_score"]) else row["last_score"]
        return row[["due", "missed", "late"]].fillna(0).to_dict() | {"last_score": score}

    def active_on(self, name):
        return sorted(self.activity.loc[[name], "date"])


def install(url, prefix):
    with engine_for(url).begin() as connection:
        create_tables(connection, prefix)
        create_indexes(connection, prefix)


@pytest.fixture(scope="module", params=["postgresql", "mariadb"])
def moodle(request, new_database):
    """Its URL and table prefix. Only on MariaDB and MySQL does Moodle allow an empty prefix."""
    on_mariadb = request.param == "mariadb"
    prefix = "" if on_mariadb else "m45_"
    with mariadb() if on_mariadb else nullcontext(new_database("template0")) as url:
        install(url, prefix)
        yield url, prefix


@pytest.fixture(scope="module")
def nights(moodle, fresh):
    """After a load, and after the next night."""
    (url, prefix), threshold = moodle, fresh()
    threshold.configure(SETTINGS + threshold("queries", "moodle", "--prefix", prefix).out)
    SITE.write(url, prefix)
    threshold("load", url, *AT_RISK)
    loaded = Seen(threshold)
    a_day_later().write(url, prefix)
    threshold("run", code=3)  # it reads the source, and then finds no decision
    return loaded, Seen(threshold)


@pytest.fixture
def loaded(nights):
    return nights[0]


@pytest.fixture
def tonight(nights):
    return nights[1]


@pytest.mark.parametrize("name", WORK)
def test_work_is_missed_only_if_moodle_shows_it_as_overdue(loaded, name):
    assert loaded.work_of(name) == WORK[name]


@pytest.mark.parametrize("name", STANDINGS)
def test_who_is_studying_and_how_the_others_ended(loaded, name):
    assert loaded.standing(name) == STANDINGS[name]


@pytest.mark.parametrize("name", RUNS)
def test_a_runs_name_term_subject_and_dates(loaded, name):
    if RUNS[name] is None:
        assert name not in loaded.roster.index
    else:
        assert loaded.roster.loc[name, list(RUNS[name])].to_dict() == RUNS[name]


def test_an_enrolment_with_no_start_begins_when_it_was_made(loaded):
    assert loaded.roster.loc["no start", "enrolled_on"] == day(-8)
    assert loaded.roster.loc["studying", "enrolled_on"] < day(-40)


def test_a_suspended_account_gives_no_label_and_holds_up_no_others(loaded):
    labels = loaded.roster.loc[["half marks", "under half marks", "account suspended midway"], "label"]
    assert labels.fillna(-1).tolist() == [0, 1, -1]


def test_days_are_the_colleges_all_year_round_and_end_yesterday(loaded):
    assert loaded.active_on("clicks") == [day(days) for days in range(-400, 0)]
    assert set(loaded.activity.loc["clicks", "count"]) == {2}


def test_activity_is_what_the_learner_did_in_this_run(loaded):
    assert loaded.activity.loc[["not their own clicks"], "kind"].tolist() == ["mod_forum"]
    assert loaded.active_on("looked in early") == [day(-405), day(-399)]
    assert loaded.active_on("repeats after a reset") == [day(-399)]


def test_a_night_reads_only_the_last_days_of_the_log(tonight):
    assert tonight.activity.query("kind == 'mod_page'")["date"].tolist() == [day(-1)]
    assert len(set(tonight.active_on("clicks"))) == 400


@pytest.mark.parametrize(("change", "missed"), [("hidden", 0), ("deleted", 0), ("extended", 0), ("renamed", 1)])
def test_work_counts_as_it_stands_tonight(tonight, change, missed):
    assert tonight.work_of(f"to be {change}: twin who did not")["missed"] == missed


def test_a_renamed_course_keeps_its_history(loaded, tonight):
    name = "to be renamed: twin who did not"
    assert tonight.roster.loc[name, ["course", "term"]].tolist() == ["renamed", f"Term 1 {day(-40).year}"]
    assert tonight.roster.loc[name, "enrolment_key"] == loaded.roster.loc[name, "enrolment_key"]
    assert tonight.active_on(name) == [day(-20)]


def test_a_new_course_changes_no_others_term(loaded, tonight):
    assert loaded.roster.loc["to keep its term", "term"].startswith("Term 3")
    assert tonight.roster.loc["to keep its term", "term"] == loaded.roster.loc["to keep its term", "term"]


def test_an_unenrolled_learner_has_withdrawn_and_a_merged_account_has_not(tonight):
    assert tonight.standing("to be unenrolled") == ("withdrawn", day(-1), False)
    assert tonight.standing("to be merged") == (None, day(-1), False)
    assert tonight.active_on("to be unenrolled") == [day(-20)]


def test_a_merge_that_leaves_an_enrolment_behind_is_no_withdrawal(tonight):
    old, new = tonight.roster.loc[["to be merged in part"]], tonight.roster.loc["their other account"]
    assert old["outcome"].isna().tolist() == [True]
    assert (old["is_scored"].sum(), new["is_scored"].sum()) == (0, 2)


def test_a_reset_course_is_a_new_run_and_the_old_one_keeps_its_results(tonight):
    assert tonight.standing("passed before the reset") == ("pass", None, False)
    runs = tonight.roster.loc["repeater"].sort_values("starts_on")
    assert runs["outcome"].fillna("").tolist() == ["fail", ""]
    assert runs["is_scored"].tolist() == [False, True]
    assert tonight.activity.loc[["repeater"], "enrolment_key"].tolist() == [runs["enrolment_key"].iloc[0]]


def test_a_later_suspension_takes_no_result_away(tonight):
    assert tonight.standing("no total, to be suspended") == ("fail", None, False)


def test_what_staff_do_to_one_whole_course_stops_no_night(loaded, tonight):
    assert tonight.standing("whole class shut out 0") == (None, day(-100), False)
    assert tonight.roster.loc["runs on 0", "ends_on"] == day(50)
    assert loaded.standing("reopened course 0") == ("pass", None, False)
    assert tonight.standing("reopened course 0") == (None, None, True)


@pytest.mark.usefixtures("nights")  # which needs the tables as they were
def test_older_and_newer_versions_tables_give_the_same_answers(moodle, threshold):
    url, prefix = moodle
    site = Site()
    course = site.course("teams")
    work = site.assignment(course, teamsubmission=1)
    site.hand_in(None, work, groupid=site.group(course, site.learner("team-mate", course)))
    site.hand_in(site.learner("took the quiz", course), site.quiz(course))
    site.write(url, prefix)
    tables = tomllib.loads(threshold("queries", "moodle", "--prefix", prefix).out)["tables"]
    queries = Placeholders({name: it["query"] for name, it in tables.items()}, url.split(":")[0], ZONE, None)

    def answers(*changes):
        with engine_for(url).begin() as connection:
            for table, change in changes:
                connection.exec_driver_sql(
                    f"alter table {connection.dialect.identifier_preparer.quote(prefix + table)} {change}"
                )
            as_typed = connection.execution_options(no_parameters=True)
            return {name: set(as_typed.exec_driver_sql(queries.query(name))) for name in tables}

    usual = answers()
    assert len(usual["submissions"]) == 2
    assert answers(*SINCE_4_5) == usual
    assert answers(*BACK_TO_4_1) == usual


def test_runs_that_the_first_releases_queries_stored_keep_their_keys_and_history(threshold, new_database):
    show = ["git", "show", "af32470:threshold_core/sources/queries/moodle.toml"]
    released = subprocess.run(show, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    if released.returncode:
        pytest.skip("this checkout has no commit af32470")
    site, url = Site(), new_database("template0")
    for term, name, starts in ((1, "BIO101-old", -200), (2, "BIO101-new", -40)):
        course = site.course(name, starts, starts + 100, category=site.category(f"Term {term} {day(starts).year}"))
        work = site.assignment(course, duedate=at(starts + 20))
        for number in range(12):
            user = site.learner(f"{name} {number}", course)
            site.click(user, course, at(starts + number))
            site.total(user, course, 10 * number)
            if number:
                site.hand_in(user, work, at(starts + 19))
        site.learner(f"{name} leaver", course, status=1, timemodified=at(starts + 30))

    def loaded_with(queries):
        site.write(url, "mdl_")
        threshold.configure(SETTINGS + queries)
        threshold("load", url, *AT_RISK)
        stored = roster(threshold, NOW).sort_index()
        history = stored[["run_key", "enrolment_key", "course", "outcome", "label"]].to_csv()
        work = measured(threshold, NOW)[["due", "handed", "missed"]].sum().tolist()
        return stored, (history, work, len(activity(threshold, NOW)))

    install(url, "mdl_")
    old, before = loaded_with(released.stdout)
    del site.rows["logstore_standard_log"][:12]  # Moodle has since cleared its old log
    new, after = loaded_with(threshold("queries", "moodle").out)
    assert after == before
    assert after[1:] == ([12, 11, 1], 24)
    assert set(new["platform_id"]) == {"2", "3"}
    assert set(new["term"]).isdisjoint(old["term"])
