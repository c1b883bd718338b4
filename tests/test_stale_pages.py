"""Two logins, old tabs and double clicks, in a real browser and behind Airflow's own login."""

import pytest
from airflow_support import free_port, trigger
from playwright.sync_api import expect
from support import TODAY, Threshold, export_on, later

PASSWORD = "correct horse battery"


@pytest.fixture(scope="module")
def site(tmp_path_factory, simulated):
    threshold = Threshold(tmp_path_factory.mktemp("stale") / "home", None)
    threshold.configure(f"port = {free_port()}\nschedule = '0 0 29 2 *'")
    try:
        export = export_on(simulated, TODAY)
        threshold.load_folder(export | {"enrolments": export["enrolments"].drop(columns="reviewer")})
        threshold.scores_on(TODAY)
        threshold.pages = threshold.json("up")["pages"]
        for name in ("dana", "mei"):
            threshold("user", "add", name, "--role", "approver", "--course", "*", "--password-stdin", given=PASSWORD)
        yield threshold
    finally:
        threshold("down")


def logged_in(site, browser, name):
    page = browser.new_context(has_touch=True).new_page()
    page.goto(site.pages)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(site.pages)
    return page


@pytest.fixture(scope="module")
def dana(site, browser):
    return logged_in(site, browser, "dana")


@pytest.fixture(scope="module")
def mei(site, browser):
    return logged_in(site, browser, "mei")


@pytest.fixture
def flag(site):
    """The open flag of a learner who has no other."""
    return site.sql(
        """select * from flag_details f where status = 'open'
        and not exists (select from flags where learner_key = f.learner_key and flag_id <> f.flag_id) order by score"""
    )[0]


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()


def opt_out(site, page, flag):
    page.goto(f"{site.pages}learners/{flag['learner_key']}")
    page.get_by_label("Note").fill("Asked us not to ring")
    press(page, "Do not contact")


def reviews(site):
    return site.sql("select flag_id, action, reviewer::text from reviews order by review_id")


@pytest.mark.parametrize("where", ["learners/{learner_key}", "?tab=snoozed&search={learner_id}"])
def test_confirming_from_a_page_that_missed_an_opt_out_is_refused_and_shows_it(site, dana, mei, flag, where):
    site("review", flag["flag_id"], "snooze", "--by", "dana")
    dana.goto(site.pages + where.format(**flag))
    opt_out(site, mei, flag)
    press(dana, "Confirm")
    expect(dana.get_by_role("alert")).to_contain_text("mei marked this learner do-not-contact (Asked us not to ring)")
    assert flag["learner_id"] not in set(site.export("contacts")["learner_id"])
    assert reviews(site)[-1]["reviewer"] == "mei"


def test_an_old_contact_list_refuses_too_and_a_lift_is_a_deliberate_act(site, dana, mei, flag):
    site("review", flag["flag_id"], "confirm", "--by", "dana")
    dana.goto(f"{site.pages}contacts")
    site("review", "--learner", flag["learner_id"], "do-not-contact", "--by", "mei")
    with dana.expect_navigation():
        dana.locator(f"[data-flag='{flag['flag_id']}']").get_by_role("button", name="Mark as contacted").click()
    expect(dana.get_by_role("alert")).to_contain_text("mei marked this learner do-not-contact")
    mei.goto(f"{site.pages}learners/{flag['learner_key']}")
    press(mei, "Allow contact again")
    assert flag["learner_id"] in set(site.export("contacts")["learner_id"])


def test_enter_in_a_note_on_the_contact_list_marks_nobody(site, dana, flag):
    site("review", flag["flag_id"], "confirm", "--by", "dana")
    before = reviews(site)
    dana.goto(f"{site.pages}contacts")
    dana.get_by_label("Note").first.fill("No answer yet")
    dana.keyboard.press("Enter")
    dana.wait_for_timeout(1000)
    assert reviews(site) == before


def twice(page, button, how, gap):
    """Two presses on one spot of the screen, whatever is there by the time of the second."""
    button.click(trial=True)
    box = button.bounding_box()
    for pause in (gap, 1500):
        (page.mouse.click if how == "click" else page.touchscreen.tap)(box["x"] + 10, box["y"] + 10)
        page.wait_for_timeout(pause)


@pytest.mark.parametrize("how", ["click", "tap"])
@pytest.mark.parametrize("gap", [0, 300])
def test_a_double_press_on_confirm_confirms_one_learner(site, dana, how, gap):
    dana.goto(f"{site.pages}?course=BIO101")
    press(dana, "Dismiss")  # so that the page has the same lines above its first flag before and after
    before, first = reviews(site), int(dana.locator(".flag").first.get_attribute("data-flag"))
    twice(dana, dana.get_by_role("button", name="Confirm").first, how, gap)
    assert reviews(site) == [*before, {"flag_id": first, "action": "confirm", "reviewer": "dana"}]
    expect(dana.get_by_role("status")).to_contain_text(f"Flag {first} is confirmed")


def fill_record(site, page, threshold):
    page.goto(f"{site.pages}decision")
    page.locator("#chosen").fill(threshold)
    page.get_by_label("Why this threshold").fill("We can review this many.")


def decisions(site):
    return site.sql("select decision_id, state from decision_states order by 1")


def test_a_double_click_on_approve_writes_one_decision(site, dana):
    before = decisions(site)
    fill_record(site, dana, "0.45")
    fields = dana.evaluate("Object.fromEntries(new FormData(document.getElementById('chosen').form))")
    twice(dana, dana.get_by_role("button", name="Approve as dana"), "click", 0)
    assert dana.request.post(f"{site.pages}decision", form=fields).ok  # the second click, had it been sent
    assert len(decisions(site)) == len(before) + 1


def test_an_old_decision_page_neither_revokes_nor_replaces_a_colleagues_decision(site, dana, mei):
    other_tab = dana.context.new_page()
    fill_record(site, other_tab, "0.7")
    dana.goto(f"{site.pages}decision")
    fill_record(site, mei, "0.55")
    press(mei, "Approve as mei")
    before = decisions(site)

    dana.get_by_text("Revoke it").click()
    dana.get_by_label("Why it is revoked").fill("Too many flags")
    press(dana, "Revoke")
    press(other_tab, "Approve as dana")
    for page in (dana, other_tab):
        expect(page.get_by_role("alert")).to_contain_text(f"mei approved decision {before[-1]['decision_id']}")
    assert decisions(site) == before
    press(other_tab, "Approve as dana")  # the page now shows the colleague's, and kept what was typed
    assert site.json("status")["decision"]["chosen_threshold"] == 0.7


def test_a_replay_in_airflow_changes_neither_the_evidence_nor_the_banner(site, dana):
    site("run", "--as-of", later(-14))
    assert trigger(site, as_of=str(later(-300)))[0] == "failed"
    dana.goto(f"{site.pages}decision")
    expect(dana.get_by_text("night of 10 Mar 2025")).to_be_visible()
    expect(dana.get_by_text("The night failed")).to_have_count(0)
