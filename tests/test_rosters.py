"""Who is scored, and from when."""

from datetime import timedelta

import pandas as pd
import pytest
from support import TODAY, export_on, later, with_cells

from threshold_core.demo.simulate import simulate
from threshold_core.domain.settings import Settings

NOW = pd.Timestamp(TODAY)
START = NOW - pd.Timedelta(days=35)
KEY = ["learner_id", "course", "term"]


@pytest.fixture
def export(simulated):
    return export_on(simulated, TODAY)


def with_rows(tables, **rows):
    return tables | {
        name: pd.concat([tables[name], pd.DataFrame(new)], ignore_index=True) for name, new in rows.items()
    }


def enrolment(learner_id="NEW", course="BIO101", term="T3", **cells):
    return {"learner_id": learner_id, "course": course, "term": term, **cells}


def flags_of_everyone(threshold, tables):
    threshold.load_folder(tables)
    threshold.approve(chosen_threshold=0)
    threshold("run", "--as-of", TODAY)
    return threshold.export("flags").set_index("learner_id")


def test_a_result_in_a_running_course_ends_its_scoring_from_the_day_that_it_is_loaded(threshold):
    today = Settings().today()
    yesterday, export = today - timedelta(1), export_on(simulate(today, learners=120, terms=3), today)
    threshold.load_folder(export)
    threshold.scores_on(today)
    flags = threshold.export("flags").drop_duplicates("learner_id").head(4)
    threshold("review", flags["flag_id"].iloc[3], "confirm", "--by", "Ravi")
    for flag, outcome in zip(flags.itertuples(), ["Pass", "Fail", "Withdrawn", "Pass"], strict=True):
        theirs = f"learner_id == '{flag.learner_id}' and course == '{flag.course}' and term == 'T3'"
        export = with_cells(export, "enrolments", theirs, outcome=outcome)
    threshold.night(export, today)
    assert threshold.export("scores").merge(flags[KEY]).empty
    closed = threshold.sql(
        "select closed_because from flags where flag_id in %(it)s", it=tuple(flags["flag_id"][:3].tolist())
    )
    assert closed == [{"closed_because": "the outcome is known"}] * 3
    assert threshold.export("contacts").empty

    threshold("run", "--as-of", yesterday)
    assert len(threshold.export("scores", "--as-of", yesterday).merge(flags[KEY])) == 4


def test_a_whole_term_may_have_its_results_in_its_last_days(threshold):
    today = Settings().today()
    whole = simulate(today, learners=120, terms=3, day=110)
    threshold.load_folder(export_on(whole, today))
    threshold.scores_on(today)
    good = threshold.json("status")["last_good_night_at"]
    results = export_on(whole, today + timedelta(5))["enrolments"]
    assert "is held" not in threshold.night(export_on(whole, today) | {"enrolments": results}, today).err
    assert threshold.export("flags").empty
    assert threshold.json("status")["last_good_night_at"] > good


DROPPED = {"enrolled_on": START - pd.Timedelta(days=20), "withdrawn_on": START + pd.Timedelta(days=2)}
BACK = {"enrolled_on": START + pd.Timedelta(days=4)}


@pytest.mark.parametrize(
    "rows",
    [
        [enrolment(**DROPPED, outcome="Withdrawn"), enrolment(**BACK)],
        [enrolment(**BACK), enrolment(**DROPPED)],
        [enrolment(**DROPPED | BACK)],
        [enrolment(**DROPPED | BACK, outcome="Withdrawn")],
    ],
    ids=["two rows", "the later first", "one row", "one row that still says withdrawn"],
)
def test_the_later_registration_stands(healthy, export, rows):
    again, once = healthy(), healthy()
    again.night(with_rows(export, enrolments=rows))
    once.night(with_rows(export, enrolments=[enrolment(**BACK)]))
    assert ("NEW", "BIO101", "T3") in again.scores()
    assert again.scores().equals(once.scores())


def test_two_registrations_that_both_stand_are_refused(threshold, export):
    rows = [enrolment(enrolled_on=START), enrolment(**BACK)]
    assert "repeats row" in threshold.load_folder(with_rows(export, enrolments=rows), code=2).err


def test_a_course_dropped_before_it_began_is_no_enrolment(college, fresh, export):
    newcomers = export["enrolments"].groupby("learner_id").filter(lambda rows: set(rows["term"]) == {"T3"})
    a_week_before = START - pd.Timedelta(days=147)
    dropped = newcomers.assign(term="T2", outcome="Withdrawn", enrolled_on=None, withdrawn_on=a_week_before)
    threshold = fresh()
    threshold.load_folder(with_rows(export, enrolments=dropped))
    assert threshold.scores_on(TODAY).equals(college.scores())


def test_a_late_joiner_is_judged_from_their_own_start(college, export):
    joined = NOW - pd.Timedelta(days=8)
    days = pd.date_range(joined, periods=8)
    tables = with_rows(
        export,
        enrolments=[enrolment(name, enrolled_on=joined) for name in ("EAGER", "RARE", "NEVER")],
        activity=[enrolment("EAGER", date=day, kind="page", count=6) for day in days]
        + [enrolment("RARE", date=days[-1], kind="page", count=1)],
    )
    flags = flags_of_everyone(college, tables)
    eager, rare, never = (flags.loc[name] for name in ("EAGER", "RARE", "NEVER"))
    assert "ctiv" not in eager["reasons"]
    assert "Has not submitted 1 of 1 assessment due" in eager["reasons"]  # that of day 30, and not that of day 12
    assert "Active on 1 of the 8 days since joining" in rare["reasons"]
    assert never["days_silent"] == 8


def test_a_gap_in_everybodys_activity_is_nobodys_silence(college, export):
    gap = export["activity"]["date"].between(NOW - pd.Timedelta(days=15), NOW - pd.Timedelta(days=2))
    tables = with_rows(
        export | {"activity": export["activity"][~gap]},
        enrolments=[enrolment()],
        activity=[enrolment(date=NOW - pd.Timedelta(days=16), kind="page", count=1)],
    )
    college.load_folder(tables, "--replace")
    assert flags_of_everyone(college, tables)["days_silent"]["NEW"] == 2


def test_the_latest_enrolments_email_stands(college, export):
    def email():
        return college.export("contacts")["email"].item()

    enrolments = export["enrolments"]
    returners = enrolments.query("term == 'T2'")["learner_id"]
    flag = college.export("flags").merge(returners).iloc[0]
    college("review", flag["flag_id"], "confirm", "--by", "Ravi")
    theirs = f"learner_id == '{flag['learner_id']}'"
    export = with_cells(export, "enrolments", theirs, email="a.old@example.org")
    export = with_cells(export, "enrolments", f"{theirs} and term == 'T3'", email="z.new@example.org")
    college.night(export)
    assert email() == "z.new@example.org"
    college.load_folder(export | {"enrolments": export["enrolments"].query("term != 'T3'")})
    assert email() == "z.new@example.org"


def test_the_only_learner_of_a_run_has_a_number_of_silent_days(college, export):
    tables = with_rows(
        export,
        courses=[
            {"course": name, "term": "T3", "starts_on": later(-35), "ends_on": later(77)} for name in ("ONE", "TWO")
        ],
        enrolments=[enrolment("NEVER", "ONE"), enrolment("ONCE", "TWO")],
        activity=[enrolment("ONCE", "TWO", date=NOW - pd.Timedelta(days=30), kind="page", count=1)],
    )
    silent = flags_of_everyone(college, tables)["days_silent"]
    assert (silent["NEVER"], silent["ONCE"]) == (35, 30)
