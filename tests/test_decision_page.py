"""The Decision page in a real browser. `test_services.py` reaches it through Airflow's own login."""

import re
from contextlib import ExitStack

import pytest
from browser_support import assert_usable, press
from page_support import opened, served
from playwright.sync_api import expect
from support import TODAY, export_on, later, learners_table, without_rows

SHELL_ADVICE = re.compile(r"`|--[a-z]|threshold (sweep|approve|load|user|run)|[a-z]_[a-z]")


@pytest.fixture
def visit(browser):
    """Serves a home's pages, and opens the Decision page as somebody."""
    with ExitStack() as stack:

        def open_page(threshold, name="dana"):
            threshold.hire("dana", "approver", courses=["*"], reviewers=["Tutor of MAT120"])
            threshold.hire("ravi", "reviewer", reviewers=["Tutor of BIO101"])
            address = stack.enter_context(served(threshold))
            page = opened(browser, address, name, "decision")
            stack.callback(page.context.close)
            page.root = address.rstrip("/")
            return page

        yield open_page


def choose(page, threshold):
    page.get_by_label("Threshold", exact=True).fill(str(threshold))
    expect(page.get_by_text(re.compile(rf"At threshold {threshold}0? the queue"))).to_be_visible()


def assert_speaks_of_buttons(page, text):
    said = " ".join(page.locator(".warning:visible").all_inner_texts())
    assert text in said
    assert not SHELL_ADVICE.search(said)


def test_a_lead_goes_from_a_pace_to_a_decision_and_its_report(college, visit):
    college("revoke", "--by", "Dana", "--why", "Too many flags")
    college("run", "--as-of", TODAY, code=3)
    swept = college.json("sweep", "--as-of", TODAY, "--per-week", 9)
    suggested = swept["suggestions"][0]["threshold"]
    [term] = [row["over_term"] for row in swept["rows"] if row["threshold"] == suggested]
    page = visit(college)
    assert_speaks_of_buttons(page, "The night failed")
    expect(page.get_by_role("slider", name="Try a threshold")).to_be_visible()

    page.get_by_label("How many learners can your team follow up each week?").fill("9")
    expect(page.locator("#suggested")).to_have_text(str(suggested))
    expect(page.locator("#suggestion")).to_contain_text(f"troubles {100 * term['others_flagged']:.0f} of 100")
    choose(page, 0.01)
    page.get_by_role("button", name="Use it").click()
    expect(page.get_by_text(f"At threshold {suggested:.2f}, at most 9 learners a week")).to_be_visible()
    answer = page.locator("#answer")
    expect(answer).to_contain_text(f"would fail or leave, {100 * term['recall']:.0f} are reached")
    expect(answer).to_contain_text(f"and {100 * term['in_time']:.0f} in time")
    assert answer.locator("circle.early").count() - 1 == round(100 * term["in_time"])
    assert answer.locator("rect").count() == len(term["by_week"])
    reviewers = dict(row.split("\t")[:2] for row in answer.locator("tbody tr").all_inner_texts())
    assert set(reviewers) == {"dana", "ravi", "Nobody, until an approver assigns them"}
    assert sum(map(int, reviewers.values())) == pytest.approx(term["per_week"], abs=1.5)
    page.get_by_text("Every threshold").click()
    assert_usable(page)

    press(page, "Approve as dana")
    expect(page.get_by_role("status")).to_contain_text(
        re.compile(r"Decision 2 is approved.*9 learners a week.*at 02:00", re.S)
    )
    expect(page.locator(".warning:visible")).to_have_count(0)
    assert college.json("status")["decision"]["figures"]["over_term"] == term

    expect(page.locator("#reached")).to_be_visible()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Open the report").click()
    groups = [group for each in college.json("errors")["over_term_by_group"][:2] for group in each["groups"]]
    worst = min((group for group in groups if group["at_risk"] >= 10), key=lambda group: group["recall"])
    low, high = worst["recall_range"]
    sentence = opened.value.locator("#missed-most")
    expect(sentence).to_contain_text(f"“{worst['name']}”: {worst['recall']:.0%}", timeout=30_000)
    expect(sentence).to_contain_text(f"(likely {low:.0%} to {high:.0%})")
    assert opened.value.evaluate("getComputedStyle(document.querySelector('.box')).borderLeftWidth") == "4px"

    college("run", "--as-of", TODAY)
    page.reload()
    expect(page.get_by_role("status")).to_have_count(0)


def test_the_count_is_that_of_the_typed_threshold_and_of_what_the_queue_will_hold(flagged, visit):
    page, scores = visit(flagged), flagged.scores()
    exact = next(cut / 1000 for cut in range(505, 900, 10) if scores.between(cut / 1000, cut / 1000 + 0.005).any())
    choose(page, exact)
    expect(page.locator("#tonight")).to_have_text(str((scores >= exact).sum()))

    for flag_id, action in enumerate(("confirm", "dismiss", "snooze"), 1):
        flagged("review", flag_id, action, "--by", "Ravi")
    choose(page, 0.4)
    expect(page.locator("#tonight")).to_have_text(str((scores >= 0.4).sum() - 3))
    page.get_by_label("How many learners").fill("7")
    expect(page.get_by_text("will wait for a place")).to_be_visible()
    shown = int(page.locator("#tonight").inner_text())
    press(page, "Approve as dana")
    flagged("run")
    assert len(flagged.export("flags")) == shown == (scores >= 0.5).sum() - 3

    page.get_by_role("link", name="Queue").click()
    expect(page.get_by_text(f"Waiting for a place: {scores.between(0.4, 0.5).sum()} more learners")).to_be_visible()
    [waiting, *_] = flagged.sql("select * from flags where status = 'waiting'")
    page.goto(f"{page.root}/learners/{waiting['learner_key']}")
    expect(page.get_by_text("Nothing has been recorded")).to_be_visible()
    assert not re.search("[Ss]core|[Ff]lag", page.locator("main").inner_text())


def test_the_form_starts_from_the_record_and_limits_that_tonight_breaks_are_refused(flagged, visit):
    record = {"chosen_threshold": 0.455, "per_week": 900, "min_recall": 0.2, "max_flagged": 50}
    flagged.approve(**record, must_not_be_used_for=["fees", "visas"], review_by="2999-01-01")
    before, page = flagged.json("status")["decision"], visit(flagged)
    page.get_by_label("How many learners").fill("9e2")
    press(page, "Approve as dana")
    after = flagged.json("status")["decision"]
    assert {key for key in before if before[key] != after[key]} == {"decision_id", "approved_by", "approved_at"}

    choose(page, 0.2)
    page.get_by_label("Least recall").fill("1")
    page.get_by_label("Most new flags").fill("1")
    press(page, "Approve as dana")
    assert_speaks_of_buttons(page, "which is under “Least recall”")
    assert_speaks_of_buttons(page, "new flags, which is over “Most new flags a night”")
    expect(page.get_by_label("Threshold", exact=True)).to_have_value("0.2")
    assert flagged.json("status")["decision"] == after


def test_a_brake_that_the_pace_would_trip_tomorrow_is_refused_though_tonight_has_used_its_places(threshold, visit):
    threshold.load_table(learners_table())
    threshold.decide(chosen_threshold=0.3, per_week=35)
    threshold("run")
    page = visit(threshold)
    page.get_by_label("Most new flags").fill("3")
    press(page, "Approve as dana")
    assert_speaks_of_buttons(page, "has 5 new flags")


@pytest.mark.drill
def test_every_error_says_what_to_press_or_whom_to_tell(college, visit, simulated):
    page = visit(college)
    page.get_by_label("How many learners").fill("0")
    assert_speaks_of_buttons(page, "Leave it empty for no limit")
    page.get_by_label("How many learners").fill("")
    page.get_by_label("Why this threshold").fill(" ")
    press(page, "Approve as dana")
    assert_speaks_of_buttons(page, "“Why this threshold”: ")
    page.get_by_label("Why this threshold").fill("Why not")
    page.get_by_label("Review by").fill("2001-01-01")
    press(page, "Approve as dana")
    assert_speaks_of_buttons(page, "press Approve again")
    page.get_by_text("Revoke it").click()
    page.get_by_label("Why it is revoked").fill(" ")
    press(page, "Revoke")
    assert_speaks_of_buttons(page, "“Why it is revoked” must not be blank")
    expect(page.locator("#reached")).to_be_visible()

    export = export_on(simulated, later(1))
    college.night(without_rows(export, "enrolments", "term == 'T3' and course == 'BIO101' and index % 4 > 0"), later(1))
    college.night({name: table for name, table in export.items() if name != "submissions"}, later(2), code=4)
    page.goto(f"{page.root}/decision")
    assert_speaks_of_buttons(page, "Please tell the person who operates Threshold")
    assert page.locator(".warning:visible").count() == 2
    assert_speaks_of_buttons(visit(college, "nobody"), "not a tutor, a reviewer or an approver")


def test_with_no_evidence_the_page_and_the_report_say_so(threshold, visit):
    threshold.load_table(learners_table())
    page = visit(threshold, "ravi")
    expect(page.get_by_text("no evidence to decide on until the next night")).to_be_visible()
    page.goto(f"{page.root}/report")
    assert_speaks_of_buttons(page, "There is no evidence to decide on yet")


def test_a_lead_is_told_what_a_comparison_group_means_and_whether_it_can_show_anything(college, visit):
    page = visit(college)
    expect(page.get_by_text("Not without a comparison group")).to_be_visible()
    expect(page.locator("#about-share")).to_contain_text("usual support, and no extra call")
    page.get_by_label("Comparison group").fill("30")
    assert_speaks_of_buttons(page, "a share from 0 to 0.5")
    page.get_by_label("Comparison group").fill("0.25")
    expect(page.locator("#answer")).to_contain_text("25% held back for comparison")
    expect(page.locator("#detectable")).to_contain_text(
        re.compile(r"One term could detect.*Three such terms", re.DOTALL)
    )
    expect(page.locator("#outside")).to_contain_text(
        f"{len(college.export('cases'))} learners reached it without a draw"
    )
    expect(page.locator("#too-small")).to_be_visible()
    page.get_by_role("button", name="Approve as dana").click()
    expect(page.get_by_text("25% of those who would reach the queue get the usual support")).to_be_visible()
    expect(page.get_by_label("Comparison group")).to_have_value("0.25")
    assert college.json("status")["decision"]["comparison_share"] == 0.25
