"""Who is scored under the question `return`, who is at risk, and what is known of them. No database is involved."""

from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threshold_core.domain import schemas
from threshold_core.domain.college import College, with_runs, with_subjects
from threshold_core.domain.dates import day_date
from threshold_core.domain.night import NightSettings
from threshold_core.domain.source import Source
from threshold_core.features.term_building import TermBuilder
from threshold_core.questions.tonight import Tonight

NAN = np.nan
START = 20_000
TERMS = {
    "T1": (0, 100),
    "T2": (130, 230),
    "T3": (283, 383),
    "T4": (414, 514),
    "T5": (700, 800),
}  # T3 starts 183 after T1
STAYERS = range(100, 104)  # in every term, so that each is covered


def college(enrolments, awards=()):
    """Each enrolment is a learner's key, a term, and any other columns. Dates count from START."""
    runs = [(f"{course}", term, *days) for term, days in TERMS.items() for course in "AB"]
    runs = pd.DataFrame(runs, columns=["course", "term", "starts_on", "ends_on"]).astype({"starts_on": float})
    runs = runs.assign(
        subject=runs["course"], starts_on=runs["starts_on"] + START, ends_on=runs["ends_on"] + 1.0 * START
    )
    rows = [*enrolments, *((key, term, {}) for key in STAYERS for term in TERMS)]
    given = pd.DataFrame([{"learner_key": key, "term": term, "course": "A"} | cells for key, term, cells in rows])
    given = given.merge(runs[["course", "term"]].reset_index(names="run_key")).drop(columns=["course", "term"])
    roster = schemas.blank(schemas.ROSTER, len(given)).assign(**given).astype({"programme": "str", "outcome": "str"})
    roster = roster.assign(**{name: roster[name].astype(float) + START for name in ("enrolled_on", "withdrawn_on")})
    roster = roster.assign(enrolment_key=roster.index + 1, partition_key=1, place=roster.index, at_risk=NAN)
    awarded = pd.DataFrame(
        [(key, START + day) for key, day in awards], columns=["learner_key", "awarded_on"], dtype=float
    )
    archive = SimpleNamespace(attributes=lambda _: pd.DataFrame())
    runs = with_subjects(runs.rename_axis("run_key"))
    return College([], runs, with_runs(roster, runs, on="run_key"), archive, awarded.astype({"learner_key": int}))


def on_day(stored, day):
    load = SimpleNamespace(columns=[], source=Source(path="", format="folder"))
    return Tonight(stored, load, day_date(START + day), NightSettings(7, 14, 0, 400), "return")


def of_learner_1(tonight, values):
    units = tonight.units.assign(value=values)
    return units[units["learner_key"] == 1].set_index("term")["value"].to_dict()


@pytest.mark.parametrize(
    ("afterwards", "awards", "at_risk", "last_scored_on", "because"),
    [
        ([], [], 1, 283, "the time for coming back has passed"),
        ([("T2", {})], [], 0, 130, "the learner enrolled again"),
        ([("T3", {})], [], 0, 283, "the learner enrolled again"),
        ([("T4", {})], [], 1, 283, "the time for coming back has passed"),
        ([("T2", {"enrolled_on": 80})], [], 0, 80, "the learner enrolled again"),
        ([("T2", {"withdrawn_on": 135})], [], 0, 130, "the learner enrolled again"),
        ([("T2", {"withdrawn_on": 125})], [], 1, 283, "the time for coming back has passed"),
        ([("T1", {"course": "B"})], [], 1, 283, "the time for coming back has passed"),
        ([], [110], 0, 110, "the learner finished their programme"),
        ([], [283], 0, 283, "the learner finished their programme"),
        ([], [284], 1, 283, "the time for coming back has passed"),
        ([], [-1], 1, 283, "the time for coming back has passed"),
    ],
)
def test_what_follows_a_term(afterwards, awards, at_risk, last_scored_on, because):
    stored = college([(1, "T1", {}), *((1, *each) for each in afterwards)], [(1, day) for day in awards])
    nights = {day: on_day(stored, day) for day in (6, 7, last_scored_on, last_scored_on + 1, 283, 284)}
    is_scored = [
        of_learner_1(nights[day], nights[day].in_population)["T1"] for day in (6, 7, last_scored_on, last_scored_on + 1)
    ]
    assert is_scored == [False, True, True, False]
    after = nights[last_scored_on + 1]
    assert of_learner_1(after, after.question.why_not_scored(after.units, after.today))["T1"] == because
    assert np.isnan(nights[283].labels).all(), "nobody in the term has a label until its days have passed"
    assert of_learner_1(nights[284], nights[284].labels)["T1"] == at_risk


def test_a_place_that_is_given_up_before_it_begins_stops_the_scoring_only_while_it_is_held():
    stored = college([(1, "T1", {}), (1, "T2", {"enrolled_on": 80, "withdrawn_on": 120})])
    nights = [on_day(stored, day) for day in (80, 81, 120, 121, 140)]
    assert [of_learner_1(night, night.in_population) for night in nights] == [{"T1": it} for it in (1, 0, 0, 1, 1)]


def test_the_last_terms_of_an_export_give_no_labels_since_everybody_would_seem_to_have_left():
    tonight = on_day(college([(key, term, {}) for key in range(9) for term in ("T1", "T4")]), 5_000)
    assert set(tonight.past["term"]) == {"T1", "T2", "T3"}


def features_on(stored, day):
    tonight = on_day(stored, day)
    places = tonight.current.index.to_numpy()
    found = TermBuilder(tonight, ["probation"]).on_dates(places, np.full(len(places), tonight.today), None)
    return found.features.set_axis(pd.MultiIndex.from_frame(tonight.current[["learner_key", "term"]])).sort_index()


def test_a_worked_example():
    def taken(course, credits, grade, earned, programme="arts", outcome="good"):
        cells = {"credits": credits, "grade": grade, "credits_earned": earned}
        return cells | {"course": course, "programme": programme, "outcome": outcome}

    stored = college(
        [
            (1, "T1", taken("A", 10, 4.0, 10)),
            (1, "T1", taken("B", 30, 2.0, 30)),
            (1, "T2", taken("A", 20, 1.0, 0, outcome="probation")),
            (1, "T4", taken("A", 5, 3.0, 5, "law")),
            (1, "T4", taken("B", 10, 3.0, 10, "law") | {"withdrawn_on": 420}),
        ]
    )
    in_term = {
        "terms_so_far": 2,
        "days_away": 184,
        "long_breaks": 1,
        "days_studying": 414,
        "grade_latest": 1,
        "grade_all": 2,
        "grade_change": -1.5,
        "earned_all": 40,
        "share_earned_latest": 0,
        "share_earned_all": 2 / 3,
        "credits": 5,
        "credits_change": -25,
        "courses": 1,
        "courses_left": 1,
        "new_programme": 1,
        "programme_changes": 1,
        "latest:probation": 1,
        "ever:probation": 1 / 3,
        "days_after": 0,
    }
    in_the_break = in_term | {"grade_latest": 3, "grade_all": 2.2, "grade_change": 2, "earned_all": 55, "days_after": 1}
    in_the_break |= {
        "share_earned_latest": 1,
        "share_earned_all": 55 / 75,
        "latest:probation": 0,
        "ever:probation": 0.2,
    }
    for day, expected in ((514, in_term), (515, in_the_break)):
        assert features_on(stored, day).loc[1, "T4"][list(expected)].to_dict() == pytest.approx(expected)


ENROLMENT = st.fixed_dictionaries(
    {
        "credits": st.integers(0, 20),
        "grade": st.floats(0, 4) | st.just(NAN),
        "credits_earned": st.integers(0, 20),
        "programme": st.sampled_from(["arts", "law"]),
        "outcome": st.sampled_from(["good", "probation"]),
        "enrolled_on": st.integers(-60, 30) | st.just(NAN),
        "withdrawn_on": st.integers(-20, 90) | st.just(NAN),
    }
)
WHERE = st.tuples(st.integers(1, 3), st.sampled_from(list(TERMS)), st.sampled_from("AB"))


@settings(max_examples=40)
@given(
    st.dictionaries(WHERE, ENROLMENT, min_size=6),
    st.lists(st.tuples(st.integers(1, 3), st.integers(0, 900))),
    st.integers(7, 700),
)
def test_a_night_sees_the_same_in_an_export_of_that_morning_and_in_one_of_years_later(enrolments, awards, day):
    later, that_morning = [], []
    for (key, term, course), cells in enrolments.items():
        starts, ends = TERMS[term]
        cells = cells | {"course": course, **{name: cells[name] + starts for name in ("enrolled_on", "withdrawn_on")}}
        later.append((key, term, cells))
        hidden = dict.fromkeys(["grade", "credits_earned", "outcome"], NAN) if ends >= day else {}
        hidden |= {"withdrawn_on": NAN} if cells["withdrawn_on"] >= day else {}
        if cells["enrolled_on"] < day or (np.isnan(cells["enrolled_on"]) and starts <= day):
            that_morning.append((key, term, cells | hidden))
    then, now = college(that_morning, [each for each in awards if each[1] < day]), college(later, awards)
    seen_then, seen_now = (features_on(stored, day).dropna(axis=1, how="all") for stored in (then, now))
    pd.testing.assert_frame_equal(seen_then, seen_now, check_exact=True)
    labels = [
        on_day(stored, day).past.set_index(["learner_key", "term"])["at_risk"].to_dict() for stored in (then, now)
    ]
    assert labels[0] == labels[1]


def test_a_college_with_no_enrolments_left_has_nobody_to_score():
    stored = college([])
    empty = College([], stored.runs.iloc[:0], stored.enrolments.iloc[:0], stored.archive)
    assert on_day(empty, (date(2026, 1, 1) - day_date(START)).days).current.empty
