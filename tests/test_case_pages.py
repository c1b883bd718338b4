"""The pages as people use them, in a real browser: two logins, old tabs, double clicks, a keyboard and a phone."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from browser_support import assert_usable, press
from page_support import opened, served
from playwright.sync_api import expect

EVERY_COURSE = [f"Tutor of {course}" for course in ("BIO101", "HIS110", "MAT120")]
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def site(staffed):
    threshold = staffed()
    threshold.configure('time_zone = "Asia/Kathmandu"')
    for name in ("dana", "mei"):
        threshold.hire(name, "approver", reviewers=EVERY_COURSE)
    with served(threshold) as threshold.pages:
        yield threshold


@pytest.fixture(scope="module")
def dana(site, browser):
    return opened(browser, site.pages, "dana", has_touch=True)


@pytest.fixture(scope="module")
def mei(site, browser):
    return opened(browser, site.pages, "mei")


@pytest.fixture
def flag(site):
    """The open flag of a learner who has no other, and about whom nothing has been entered."""
    return site.sql(
        """select * from flag_details f where learner_key not in (select learner_key from entry_rows)
        and not exists (select from flags where learner_key = f.learner_key and flag_id <> f.flag_id) order by score"""
    )[0]


def opt_out(site, page, flag):
    page.goto(f"{site.pages}learners/{flag['learner_key']}")
    page.get_by_label("Note").fill("Asked us not to ring")
    press(page, "Do not contact")


def entries(site):
    return site.sql("select distinct entry_id, learner_key, action, made_by, note from entry_rows order by entry_id")


def listed(site):
    return set(site.export("contacts")["learner_id"])


def card_of(page, flag):
    return page.locator(f"[data-learner='{flag['learner_key']}']")


@pytest.mark.parametrize("where", ["learners/{learner_key}", "?tab=snoozed"])
def test_confirming_from_a_page_that_missed_an_opt_out_is_refused_and_shows_it(site, dana, mei, flag, where):
    site("review", flag["flag_id"], "snooze", "--by", "dana")
    dana.goto(site.pages + where.format(**flag))
    card = dana.locator(".card", has=dana.locator(f"[data-flag='{flag['flag_id']}']"))
    card.get_by_label("Note").fill("Looked at her marks")
    opt_out(site, mei, flag)
    press(dana, "Confirm", card)
    expect(card.get_by_role("alert")).to_contain_text("mei marked this learner do-not-contact (Asked us not to ring)")
    expect(card.get_by_role("alert")).to_be_in_viewport()
    expect(card.get_by_label("Note")).to_have_value("Looked at her marks")
    expect(dana.get_by_text("Confirm will not put them on the contact list").last).to_be_visible()
    assert entries(site)[-1]["made_by"] == "mei"
    press(dana, "Confirm", card)
    expect(dana.get_by_role("status")).to_contain_text("is marked do-not-contact, and stays off the contact list")
    assert (entries(site)[-1]["note"], flag["learner_id"] in listed(site)) == ("Looked at her marks", False)


def test_a_note_outlives_a_card_that_a_colleague_has_settled_and_reloading_sends_nothing(site, dana, flag):
    dana.goto(f"{site.pages}?search={flag['learner_id']}")
    dana.get_by_label("Note").fill("Her father is ill")
    site("review", flag["flag_id"], "dismiss", "--by", "mei")
    press(dana, "Confirm")
    expect(dana.get_by_role("alert")).to_contain_text("mei dismissed the case")
    press(dana, "Save it as a note")
    assert [entries(site)[-1][key] for key in ("action", "note")] == ["note", "Her father is ill"]
    methods = []
    dana.once("request", lambda request: methods.append(request.method))
    dana.go_back()
    assert methods == ["GET"]


def test_an_old_contact_list_refuses_too_and_a_lift_is_a_deliberate_act(site, dana, mei, flag):
    site("review", flag["flag_id"], "confirm", "--by", "dana")
    dana.goto(f"{site.pages}contacts")
    site("review", "--learner", flag["learner_id"], "do-not-contact", "--by", "mei")
    press(dana, "Reached", card_of(dana, flag))
    expect(dana.get_by_role("alert")).to_contain_text("mei marked this learner do-not-contact")
    mei.goto(f"{site.pages}learners/{flag['learner_key']}")
    press(mei, "Allow contact again")
    assert flag["learner_id"] in listed(site)


def test_enter_in_a_note_records_nothing_and_a_mistaken_contact_is_undone_in_local_time(site, dana, flag):
    site("review", flag["flag_id"], "confirm", "--by", "dana")
    before = entries(site)
    dana.goto(f"{site.pages}contacts")
    card_of(dana, flag).get_by_label("What came of it").fill("Wrong learner")
    dana.keyboard.press("Enter")
    press(dana, "Reached", card_of(dana, flag))
    assert (len(entries(site)), flag["learner_id"] in listed(site)) == (len(before) + 1, False)
    dana.goto(f"{site.pages}learners/{flag['learner_key']}")
    at = datetime.fromisoformat(site.export("history")["at"].iloc[-1]).astimezone(ZoneInfo("Asia/Kathmandu"))
    expect(dana.locator(".timeline li").first).to_contain_text(f"{at:%b %Y, %H:%M}")
    press(dana, "Undo: dana reached")
    dana.goto(f"{site.pages}contacts")
    expect(card_of(dana, flag)).to_contain_text("Not contacted before")


def test_a_typed_note_stays_until_it_is_saved_whatever_is_done_meanwhile(site, browser):
    page = opened(browser, site.pages, "mei")
    key = page.locator(".card").nth(3).get_attribute("data-learner")
    card = card_of(page, {"learner_key": key})
    card.get_by_label("Note").fill("Half a thought")
    press(page, "Dismiss")
    card.get_by_role("link").click()
    expect(page.get_by_label("Note").first).to_have_value("Half a thought")
    page.go_back()
    press(page, "Confirm", card)
    assert [entry["note"] for entry in entries(site)[-2:]] == [None, "Half a thought"]
    page.goto(f"{site.pages}contacts")
    expect(card.get_by_label("What came of it")).to_have_value("")


def test_words_typed_outside_a_field_and_a_date_half_typed_settle_nothing(site, dana):
    dana.goto(site.pages)
    before = entries(site)
    dana.keyboard.type("jphoned and discussed")
    dana.get_by_label("Until").first.press_sequentially("0120")
    dana.get_by_role("button", name="Snooze").first.click()
    expect(dana.get_by_label("Until").first).to_be_focused()
    assert entries(site) == before


def test_a_snooze_until_yesterday_is_refused_at_the_field(site, dana):
    dana.goto(site.pages)
    card, before = dana.locator(".card").nth(9), entries(site)
    card.get_by_label("Note").fill("After the exam")
    card.get_by_label("Until").fill("2001-01-01")
    press(dana, "Snooze", card)
    field = card.get_by_label("Until")
    expect(field).to_be_focused()
    expect(field).to_have_accessible_description(re.compile("A snooze must end after today. Choose"))
    expect(card.get_by_role("alert")).to_be_in_viewport()
    expect(card.get_by_label("Note")).to_have_value("After the exam")
    assert entries(site) == before
    assert_usable(dana)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desk", "phone"])
def test_acting_low_on_the_page_is_confirmed_in_view_by_name_with_undo(site, browser, device):
    page = opened(browser, site.pages, "mei", **device)
    card = page.locator(".card").nth(15)
    name, key = card.get_attribute("aria-label"), card.get_attribute("data-learner")
    press(page, "Confirm", card)
    expect(page.get_by_role("status")).to_have_text(f"Confirmed. {name} is on the contact list.")
    for part in (page.get_by_role("status"), page.get_by_role("button", name="Undo"), page.locator(".card:focus")):
        expect(part).to_be_in_viewport()
    with page.expect_navigation():
        page.keyboard.press("u")
    expect(page.get_by_role("status")).to_have_text(f"Undid the confirmation. {name} is in the queue.")
    assert page.locator(".card:focus").get_attribute("data-learner") == key


@pytest.mark.drill
def test_every_page_can_be_used_on_a_phone(site, browser, dana):
    who = site.sql("select * from flag_details where course = 'BIO101' and status = 'open' order by score desc")[0]
    tara = opened(browser, site.pages, "tara", f"refer?search={who['learner_id']}")
    assert_usable(tara)
    tara.get_by_label("What is your concern").fill("Has stopped coming")
    press(tara, "Refer")
    dana.goto(f"{site.pages}?search={who['learner_id']}")
    dana.get_by_role("checkbox").check()
    dana.get_by_label("Give the ticked learners to").select_option("dana")
    press(dana, "Assign")
    expect(dana.get_by_role("status")).to_have_text("Gave 1 learner to dana, from mei, ravi.")
    assert_usable(dana)
    press(dana, "Confirm")
    for path in ("contacts", f"learners/{who['learner_key']}", "team"):
        dana.goto(site.pages + path)
        assert_usable(dana)


def twice(page, button, how, gap):
    """Two presses on one spot of the screen, whatever is there by the time of the second."""
    button.click(trial=True)
    box = button.bounding_box()
    for pause in (gap, 1200):
        (page.mouse.click if how == "click" else page.touchscreen.tap)(box["x"] + 10, box["y"] + 10)
        page.wait_for_timeout(pause)


@pytest.mark.parametrize("how", ["click", "tap"])
@pytest.mark.parametrize("gap", [0, 300])
def test_a_double_press_on_confirm_confirms_one_learner(site, dana, how, gap):
    dana.goto(f"{site.pages}?course=MAT120")
    before, first = entries(site), dana.locator(".card").first
    name, key = first.get_attribute("aria-label"), int(first.get_attribute("data-learner"))
    twice(dana, dana.get_by_role("button", name="Confirm").first, how, gap)
    expect(dana.get_by_role("status")).to_contain_text(f"Confirmed. {name} is")
    assert [(entry["learner_key"], entry["action"]) for entry in entries(site)[len(before) :]] == [(key, "confirm")]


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


@pytest.mark.drill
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
