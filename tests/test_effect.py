"""Whether contact helped, and that it does not spoil the next model."""

import numpy as np
import pandas as pd
import pytest
from comparison_support import fix_the_secret, is_among, learners_with, saved_among, work_the_queue
from hypothesis import given
from hypothesis import strategies as st
from support import CAMPUS, TODAY, later, learners_table

from threshold_core.demo.simulate import TERM_EVERY, sigmoid, simulate
from threshold_core.domain.outreach import Outreach
from threshold_core.evaluation.effect import detectable, effect
from threshold_core.evaluation.sweep import sweep
from threshold_core.evaluation.term import replay
from threshold_core.policy.draw import Draw
from threshold_core.questions.untouched import with_copies
from threshold_core.scorers.model.contact import lift


def simulated_term(rng, size, per_week, saves, share=0.3):
    """Reviewers ring those who worry them, on a sign that no score has. Returns the drawn, with both their fates."""
    seen, unseen = rng.normal(size=(2, size))
    scores = sigmoid(seen + rng.normal(0, 0.15, (28, size)).cumsum(axis=0))
    draw = Draw.none_yet(np.arange(size), rng.random(size), share)
    replay(scores, np.arange(size), 0.55, per_week and [per_week] * 28, by_rules=False, draw=draw)
    if_left_alone = rng.random(size) < sigmoid(seen + 1.5 * unseen - 0.5)
    would_be_rung = rng.random(size) < sigmoid(2 * unseen)
    if_offered = if_left_alone & ~(would_be_rung & (rng.random(size) < saves))
    learners = pd.DataFrame({"term": "T", "share": share, "in_comparison": draw.in_comparison, "is_finished": True})
    return learners.assign(
        was_reviewed=~draw.in_comparison,
        was_reached=would_be_rung & ~draw.in_comparison,
        at_risk=np.where(draw.in_comparison, if_left_alone, if_offered).astype(float),
        would_be_rung=would_be_rung,
        true_effect=if_offered.astype(float) - if_left_alone,
    )[~draw.is_undrawn]


@pytest.mark.parametrize("saves", [0, 0.4])
@pytest.mark.parametrize("per_week", [None, 30])
def test_the_range_holds_the_true_effect_in_200_colleges(per_week, saves):
    held, held_if_reached, errors = [], [], []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        learners = simulated_term(rng, int(rng.integers(200, 1500)), per_week, saves)
        found, truth = effect(learners, "course").rows[-1].estimate, learners["true_effect"].mean()
        held.append(found.difference_range[0] <= truth <= found.difference_range[1])
        low, high = found.difference_if_reached_range
        held_if_reached.append(low <= learners["true_effect"][learners["would_be_rung"]].mean() <= high)
        errors.append(found.difference - truth)
    print(f"held {np.mean(held):.1%}, and {np.mean(held_if_reached):.1%} for the reached")
    assert 0.92 <= np.mean(held) <= 0.99
    assert np.mean(held_if_reached) >= 0.92
    assert abs(np.mean(errors)) < 3 * np.std(errors) / np.sqrt(200)


def drawn(term, share, offered, comparison):
    """Each group is given as (at risk, learners)."""
    at_risk = [float(place < bad) for bad, size in (offered, comparison) for place in range(size)]
    rows = pd.DataFrame({"at_risk": at_risk, "in_comparison": np.arange(len(at_risk)) >= offered[1]})
    return rows.assign(term=term, share=share, was_reviewed=False, was_reached=False, is_finished=True)


def test_a_worked_example():
    """With one of each outcome added: 41/102 less 26/52, and 1.96 times the root of the two binomial variances."""
    [row, _] = effect(drawn("T1", 0.3, (40, 100), (25, 50)), "course").rows
    assert (row.offered, row.comparison, row.verdict) == (100, 50, "No clear effect.")
    assert (row.estimate.difference, row.estimate.kept_per_100) == pytest.approx((-0.1, 10))
    assert row.estimate.difference_range == pytest.approx((-0.2639, 0.0678), abs=1e-4)
    assert row.estimate.difference_if_reached is None


def test_a_bad_term_with_a_larger_share_is_not_taken_for_an_effect():
    terms = pd.concat([drawn("T1", 0.1, (180, 900), (20, 100)), drawn("T2", 0.5, (400, 500), (400, 500))])
    assert [row.estimate.difference for row in effect(terms, "course").rows] == pytest.approx([0, 0, 0])


def test_learners_without_an_outcome_are_counted_by_group_and_tried_as_leavers():
    term = drawn("T1", 0.5, (40, 100), (50, 100))
    term.loc[[0, *range(100, 110)], "at_risk"] = np.nan
    row = effect(term, "course").rows[-1]
    assert (row.offered, row.comparison, row.outcome_unknown, row.outcome_unknown_in_comparison) == (99, 90, 11, 10)
    assert row.kept_per_100_if_they_left == pytest.approx(10)


@pytest.mark.parametrize(
    ("stand_ins", "of_them_reached", "is_used"), [(120, 5, True), (20, 0, False), (120, 100, False)]
)
def test_a_comparison_group_stands_in_only_if_it_is_large_enough_and_was_left_alone(
    stand_ins, of_them_reached, is_used
):
    past = pd.DataFrame({"learner_key": range(400), "term": "T1", "learner_hash": 0.5, "closes_on": 100.0})
    draws = past[["learner_key", "term"]].assign(
        person_key=past.index, since=50.0, share=0.3, in_comparison=past.index < stand_ins
    )
    contacts = draws.loc[(draws.index < of_them_reached) | ~draws["in_comparison"], ["learner_key", "term", "since"]]
    assert with_copies(past, Outreach(draws, contacts))["copies"].ne(1).any() == is_used


@pytest.mark.drill
def test_those_who_are_drawn_in_the_break_count_only_for_coming_back(campus, campus_tables):
    campus.approve_both(chosen_threshold=0.1, comparison_share=0.3)
    campus("load", campus.write_folder(campus_tables), *CAMPUS)
    for day in (0, 90):
        campus("run", "--as-of", later(day))
    query = "select from draws join enrolment_details using (enrolment_key) where term = 'T6' and drawn_on <= %(it)s"
    in_term, in_all = (len(campus.sql(query, it=later(day))) for day in (0, 90))
    rows = {row["question"]: row for row in campus.json("effect")["rows"] if row["term"] == "T6"}
    drawn_for = {
        question: row["offered"] + row["comparison"] + row["outcome_unknown"] for question, row in rows.items()
    }
    assert drawn_for == {"course": in_term, "return": in_all}
    assert in_term < in_all
    assert rows["course"]["difference"] is not None


def test_an_effect_of_the_detectable_size_shows_four_times_in_five():
    least, rng, shown = detectable(600, 0.55, 0.3).one_term / 100, np.random.default_rng(0), []
    for _ in range(300):
        term = drawn("T", 0.3, (rng.binomial(420, 0.55 - least), 420), (rng.binomial(180, 0.55), 180))
        shown.append(effect(term, "course").rows[0].estimate.difference_range[1] < 0)
    assert np.mean(shown) == pytest.approx(0.8, abs=0.06)
    assert [detectable(size, 0.55, 0.3).is_too_small for size in (0, 100, 600)] == [True, True, False]


@given(st.integers(0, 2**32))
def test_the_comparison_group_stands_for_all_who_were_drawn_and_for_nobody_else(seed):
    rng = np.random.default_rng(seed)
    past = pd.DataFrame({"learner_key": np.arange(400) // 2, "term": rng.choice(["T1", "T2"], 400)}).drop_duplicates()
    past = past.assign(learner_hash=rng.random(len(past)), closes_on=100.0)
    draws = past[["learner_key", "term"]].sample(frac=0.7, random_state=rng)
    draws = draws.assign(
        person_key=draws["learner_key"], since=50.0, share=0.4, in_comparison=rng.random(len(draws)) < 0.4
    )
    contacts = draws.query("term == 'T1' and not in_comparison")[["learner_key", "term", "since"]].iloc[::2]
    copies = with_copies(past, Outreach(draws, contacts))["copies"]
    replaced = draws.query("term == 'T1'")
    assert copies[replaced.index].sum() == len(replaced)
    assert (copies[replaced.index] > 0).equals(replaced["in_comparison"])
    assert copies.drop(replaced.index).eq(1).all()


def test_repeated_rows_count_in_full_and_narrow_no_range():
    rng = np.random.default_rng(0)
    once = pd.DataFrame({"score": rng.random(200), "label": rng.integers(0, 2, 200) * 1.0, "course": "", "term": ""})
    [alone], [thrice] = sweep(once, [0.5]), sweep(pd.concat([once.assign(copies=3)] * 3), [0.5])
    assert (thrice.tp, thrice.fp) == (3 * alone.tp, 3 * alone.fp)
    assert (*thrice.recall_range, *thrice.precision_range) == pytest.approx(
        (*alone.recall_range, *alone.precision_range)
    )


def test_the_bounds_are_what_the_reached_who_ended_well_could_have_been():
    rows = [(0.9, 1, 1), (0.9, 0, 1), (0.9, 0, 0), (0.9, 1, 0), (0.1, 0, 1), (0.1, 1, 0)]
    [row] = sweep(pd.DataFrame(rows, columns=["score", "label", "was_reached"]).assign(course="", term=""), [0.5])
    assert (row.recall_without_contact, row.precision_without_contact) == ((2 / 4, 3 / 4), (2 / 4, 3 / 4))


def test_without_stand_ins_scores_are_lifted_to_the_untouched_terms_and_never_past_what_contact_explains():
    def lifted(untouched, touched, reached):
        """Each term has 1,000 rows, of which so many are at risk. The reached all ended well."""
        label = np.concatenate([np.arange(1000) < untouched, np.arange(1000) < touched])
        rows = pd.DataFrame({"term": np.repeat(["T1", "T2"], 1000), "label": label * 1.0, "learner_hash": range(2000)})
        log_odds = np.full(2000, np.log(label.mean() / (1 - label.mean())))
        return sigmoid(log_odds + lift(rows.assign(was_reached=(rows.index >= 2000 - reached) * 1.0), log_odds))[0]

    assert lifted(400, 200, reached=500) == pytest.approx(0.4)
    assert lifted(400, 200, reached=40) == pytest.approx(0.32)
    assert lifted(400, 200, reached=0) == pytest.approx(0.3)
    assert lifted(200, 400, reached=500) == pytest.approx(0.3)


@pytest.fixture(scope="module")
def tables():
    return simulate(TODAY, learners=400, terms=3)


def second_year(threshold, tables, share, *, rings="true"):
    """T2 is run with contact, which saves half of those whom it reaches. Returns the true effect of being offered."""
    threshold.load_folder(tables)
    fix_the_secret(threshold)
    threshold.decide(later(-TERM_EVERY), chosen_threshold=0.3, comparison_share=share)
    for day in (0, 30):
        threshold("run", "--as-of", later(day - TERM_EVERY))
        work_the_queue(threshold, rings)
    was = tables["enrolments"]
    saved = is_among(was, saved_among(learners_with(threshold, "status = 'contacted'"), 0.5))
    saved &= ~(was["withdrawn_on"] < pd.Timestamp(later(30 - TERM_EVERY)))
    now = was.assign(outcome=was["outcome"].mask(saved, "Pass"), withdrawn_on=was["withdrawn_on"].mask(saved))
    threshold.load_folder(tables | {"enrolments": now})
    offered = is_among(was, learners_with(threshold, "opened_on is not null"))
    before, after = (it["outcome"][offered].ne("Pass").groupby(it["learner_id"]).any().mean() for it in (was, now))
    return after - before


@pytest.fixture(scope="module")
def untouched(fresh, tables):
    threshold = fresh()
    threshold.load_folder(tables)
    return threshold.scores_on(TODAY), threshold.json("sweep", "--as-of", TODAY, "--at", 0.4)


def test_with_a_comparison_group_the_effect_is_found_and_the_next_model_is_not_bent(threshold, tables, untouched):
    truth = second_year(threshold, tables, 0.5)
    of_term, of_all = threshold.json("effect")["rows"]
    assert (of_term["term"], of_all["term"], of_all | {"term": "T2"}) == ("T2", None, of_term)
    assert of_all["difference_range"][0] < truth < of_all["difference_range"][1] < 0
    assert (
        of_all["offered"]
        == of_all["reviewed"]
        == of_all["reached"]
        == len(learners_with(threshold, "opened_on is not null"))
    )
    assert of_all["comparison"] == len(learners_with(threshold, "status = 'comparison'"))
    assert "contact helped" in threshold("effect").out

    assert threshold.scores_on(TODAY).mean() == pytest.approx(untouched[0].mean(), abs=0.02)
    swept = threshold.json("sweep", "--as-of", TODAY, "--at", 0.4)
    assert swept["contact"]["stand_ins"] > 20
    assert swept["contact"]["reached"] == 0
    assert swept["contact"]["at_risk"] == pytest.approx(untouched[1]["at_risk"] / untouched[1]["holdout"], abs=0.04)
    threshold("report", "--output", threshold.files / "report.html")
    report = (threshold.files / "report.html").read_text()
    assert "contact helped" in report
    assert "counted several times" in report


@pytest.mark.drill
def test_without_one_there_are_counts_no_estimate_and_a_warning(threshold, tables, untouched):
    second_year(threshold, tables, 0)
    [row] = threshold.json("effect")["rows"]
    assert (row["term"], row["comparison"], row["difference"], row["difference_range"]) == (None, 0, None, None)
    assert row["reached"] == row["offered"] == len(learners_with(threshold, "true"))
    assert "there was no comparison group" in threshold("effect").out

    assert "Contact may have bent these figures" in threshold("sweep", "--as-of", TODAY).out
    contact = threshold.json("sweep", "--as-of", TODAY)["contact"]
    assert contact["at_risk"] < untouched[1]["at_risk"] / untouched[1]["holdout"] < contact["at_risk_at_most"]
    threshold("report", "--output", threshold.files / "report.html")
    assert "Contact may have bent these figures" in (threshold.files / "report.html").read_text()


def test_with_no_contact_on_record_the_scores_are_exactly_the_same(threshold, tables, untouched):
    second_year(threshold, tables, 0.5, rings="false")
    assert threshold.scores_on(TODAY).equals(untouched[0])
    assert threshold.json("sweep", "--as-of", TODAY, "--at", 0.4)["contact"] is None
    assert threshold.json("effect")["rows"][0]["verdict"] == "No clear effect."


def test_one_table_gives_its_effect_once_the_outcomes_arrive(threshold):
    threshold.load_table(learners_table(900, 400))
    fix_the_secret(threshold)
    threshold.decide(TODAY, chosen_threshold=0.3, comparison_share=0.4)
    threshold("run", "--as-of", TODAY)
    work_the_queue(threshold)
    assert "no term with a comparison group has ended" in threshold("effect").out

    ended = learners_table(900, 0).assign(term="")
    ended.loc[is_among(ended, learners_with(threshold, "status = 'contacted'")), "outcome"] = "Pass"
    newcomers = learners_table(100, 100, seed=1).assign(
        learner_id=lambda rows: "N" + rows["learner_id"], name="", email=""
    )
    threshold.load_table(pd.concat([ended.drop(columns="term"), newcomers]))
    held_back = ended["outcome"][is_among(ended, learners_with(threshold, "status = 'comparison'"))]
    assert threshold.json("effect")["rows"][-1]["difference"] == pytest.approx(-held_back.eq("Fail").mean())
    before = threshold.json("effect")["rows"]
    threshold("run", "--as-of", later(1))
    assert threshold.json("effect")["rows"] == before, "the next cohort's draw leaves this one's result standing"
    assert threshold.json("errors")["contact"]["stand_ins"] > 0


def test_a_contact_entered_after_a_night_does_not_change_that_night(college):
    work_the_queue(college)
    assert not college.json("run", "--as-of", TODAY)["changed"]
    assert college.json("run", "--as-of", later(1))["model_id"] == 1
