"""From a referral to an opt-out, by different logins, behind the proxy, across a restart and further nights."""

import email
import email.policy
import json
import re
import ssl

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from airflow_support import free_port, trigger
from browser_support import assert_usable
from compose_support import ROOT
from login_support import PASSWORD, type_login
from playwright.sync_api import expect
from proxy_support import make_certificate, proxy
from support import TODAY, Threshold, export_on, later

DEVICES = {
    "desk": {"viewport": {"width": 1100, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
    "keyboard": {"viewport": {"width": 1100, "height": 800}},
}
STAFF = {
    "tara": ("--role=tutor", "--course=BIO101"),
    "ravi": ("--role=reviewer", "--reviewer=Tutor of BIO101"),
    "mei": ("--role=reviewer", "--reviewer=Tutor of BIO101"),
}


@pytest.fixture(scope="module")
def mail(tmp_path_factory):
    """A server that asks for STARTTLS and a login, and the documented Connection for it."""
    received, certificate = [], make_certificate(tmp_path_factory.mktemp("mail"))

    class Inbox:
        async def handle_DATA(self, _server, _session, envelope):
            message = email.message_from_bytes(envelope.content, policy=email.policy.default)
            received.append((*envelope.rcpt_tos, message["subject"], message.get_body().get_content()))
            return "250 OK"

    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    server = Controller(
        Inbox(),
        hostname="127.0.0.1",
        port=free_port(),
        tls_context=tls,
        require_starttls=True,
        auth_required=True,
        authenticator=lambda *given: AuthResult(success=given[-1].password == PASSWORD.encode()),
    )
    documented = re.search(r"SMTP_DEFAULT='(.*?)'", (ROOT / "docs" / "operating.md").read_text(), re.DOTALL)[1]
    connection = json.loads(documented) | {"host": "127.0.0.1", "port": server.port, "password": PASSWORD}
    server.start()
    yield received, {"AIRFLOW_CONN_SMTP_DEFAULT": json.dumps(connection), "SSL_CERT_FILE": str(certificate)}
    server.stop()


@pytest.fixture(scope="module")
def site(tmp_path_factory, simulated, mail):
    folder, inner, outer = tmp_path_factory.mktemp("casework"), free_port(), free_port()
    site = Threshold(folder / "home", None)
    site.env |= mail[1] | {"AIRFLOW__FAB__AUTH_RATE_LIMIT": "1000 per second"}
    site.configure(f"port = {inner}\npublic_url = 'https://127.0.0.1:{outer}'\nschedule = '0 0 29 2 *'")
    try:
        site.load_folder(export_on(simulated, TODAY))
        site.scores_on(TODAY)
        for name, options in STAFF.items():
            site("user", "add", name, *options, f"--email={name}@college.test", "--password-stdin", given=PASSWORD)
        with proxy(folder, outer=outer, inner=inner):
            site.pages = site.json("up")["pages"]
            yield site
    finally:
        site("down")


class Person:
    """With a mouse, a finger, or nothing but keys."""

    def __init__(self, site, browser, name, device):
        self.device = device
        self.page = browser.new_context(ignore_https_errors=True, **DEVICES[device]).new_page()
        self.page.goto(site.pages)
        type_login(self.page, name)

    def _tab_to(self, target):
        is_above = target.evaluate("it => document.activeElement.compareDocumentPosition(it) == 2")
        for _ in range(150):
            if target.evaluate("it => it === document.activeElement"):
                return
            self.page.keyboard.press("Shift+Tab" if is_above else "Tab")
        raise AssertionError(f"Tab never reaches {target}")

    def types(self, label, text, within=None):
        field = (within or self.page).get_by_label(label)
        if self.device != "keyboard":
            field.fill(text)
            return
        self._tab_to(field)
        self.page.keyboard.type(text)

    def presses(self, name, within=None, role="button"):
        target = (within or self.page).get_by_role(role, name=name, exact=True)
        if self.device == "keyboard":
            self._tab_to(target)
        ways = {"desk": target.click, "phone": target.tap, "keyboard": lambda: self.page.keyboard.press("Enter")}
        with self.page.expect_navigation():
            ways[self.device]()
        if self.device == "phone":
            assert_usable(self.page)

    def finds(self, learner_id):
        self.types("Find a learner", learner_id)
        self.presses("Find")

    def card_of(self, learner_id):
        return self.page.locator("article", has_text=learner_id)

    def is_told(self, words):
        expect(self.page.get_by_role("status")).to_contain_text(words)
        expect(self.page.get_by_role("status")).to_be_in_viewport()


def work_on(site, browser, device, stays, opts_out):
    tara, ravi, mei = (Person(site, browser, name, device) for name in STAFF)
    for who in (stays, opts_out):
        tara.finds(who)
        tara.types("What is your concern", "Has stopped coming")
        tara.presses("Refer")
        tara.is_told("You have referred")
        ravi.presses("Queue", role="link")
        ravi.types("Note", "Ring after five", ravi.card_of(who))
        ravi.presses("Confirm", ravi.card_of(who))
        ravi.is_told("is on the contact list")
        for caller, result in ((mei, "No reply"), (ravi, "Wrong details")):
            caller.presses("Contact list", role="link")
            caller.presses(result, caller.card_of(who))
            caller.is_told(result)
    mei.presses("Contact list", role="link")
    mei.types("What came of it", "Asked us to stop", mei.card_of(opts_out))
    mei.presses("Do not contact", mei.card_of(opts_out))
    mei.is_told("stays off the contact list")
    tara.presses("Refer", role="link")
    expect(tara.page.locator("article").first).to_contain_text("Taken up")
    for person in (tara, ravi, mei):
        person.page.context.close()


def test_the_list_and_the_history_are_right_after_a_restart_and_a_further_night(site, browser, simulated, mail):
    flags, tomorrow = site.export("flags"), export_on(simulated, later(1))
    studying = tomorrow["enrolments"].query("term == 'T3' and course == 'BIO101' and withdrawn_on.isna()")["learner_id"]
    flagged = list(
        flags.drop_duplicates("learner_id", keep=False).merge(studying).query("course == 'BIO101'")["learner_id"]
    )
    unflagged = sorted(set(studying) - set(flags["learner_id"]))
    for place, device in enumerate(DEVICES):
        work_on(site, browser, device, stays=flagged[place], opts_out=unflagged[place])

    site("down")
    site.write_folder(tomorrow)
    site("up")
    assert trigger(site, as_of=str(later(1)))[0] == "success"

    contacts, history = site.export("contacts"), site.export("history")
    assert sorted(contacts[["learner_id", "confirmed_by", "note", "attempts"]].values.tolist()) == sorted(
        [who, "ravi", "Ring after five", 2] for who in flagged[:3]
    )
    referral, review = ["tara", "refer", "", "Has stopped coming"], ["ravi", "confirm", "", "Ring after five"]
    attempts = [["mei", "contacted", "no-reply", ""], ["ravi", "contacted", "wrong-details", ""]]
    expected = {who: [referral, review, review, *attempts] for who in flagged[:3]}  # of the referral and of the flag
    expected |= {
        who: [referral, review, *attempts, ["mei", "do-not-contact", "", "Asked us to stop"]] for who in unflagged[:3]
    }
    found = {
        who: rows[["by", "action", "result", "note"]].values.tolist() for who, rows in history.groupby("learner_id")
    }
    assert found == expected
    assert not set(expected) & set(site.export("cases")["learner_id"])
    mei = Person(site, browser, "mei", "desk")
    mei.presses("Contact list", role="link")
    expect(mei.page.locator("article .tag")).to_have_text(["2 attempts"] * 3)

    cases = len(site.export("flags").query("course == 'BIO101'"))
    assert sorted(sent[:2] for sent in mail[0]) == [
        (f"{name}@college.test", f"Threshold: {cases} new cases") for name in ("mei", "ravi")
    ]
    assert all(f'href="{site.pages}"' in body and not re.search(r"\d{6}A|imulated", body) for *_, body in mail[0])


def test_a_refused_night_still_tells_of_a_referral(site, mail):
    who = site.export("scores").query("course == 'BIO101'")["learner_id"].iloc[-1]
    site("revoke", "--by", "Dana", "--why", "A pause")
    site("refer", who, "--by", "Tara", "--note", "Seems low", "--course", "BIO101")
    mail[0].clear()
    assert trigger(site, as_of=str(later(1)))[0] == "failed"
    assert [subject for _, subject, _ in mail[0]] == ["Threshold: 1 new case"] * 2


def test_a_replay_in_airflow_changes_neither_the_evidence_nor_the_banner(site, browser):
    site.approve()
    site("run", "--as-of", later(1))
    site("run", "--as-of", later(-14))
    assert trigger(site, as_of=str(later(-300)))[0] == "failed"
    ravi = Person(site, browser, "ravi", "desk")
    ravi.presses("Decision", role="link")
    expect(ravi.page.get_by_text("night of 11 Mar 2025")).to_be_visible()
    expect(ravi.page.get_by_text("The night failed")).to_have_count(0)
