"""`up` to `down`, with real Airflow, its real login, and a real browser."""

import json
import re
from datetime import datetime
from unittest import mock

import psutil
import pytest
from airflow_support import finished, free_port, log_in, metadata, processes_under, trigger, until
from alert_support import MAIL_PASSWORD, inbox_in, mail_connection
from browser_support import assert_usable
from playwright.sync_api import expect
from support import Threshold

from threshold_core.demo.simulate import known_before, simulate
from threshold_core.domain.settings import Settings
from threshold_core.web.app import ROUTERS

PASSWORD = "correct horse battery"
LEARNER_DATA = re.compile(r"S\d{6}|Simulated learner|example\.org")


@pytest.fixture(scope="module")
def inbox(tmp_path_factory):
    with inbox_in(tmp_path_factory.mktemp("inbox")) as inbox:
        yield inbox


@pytest.fixture(scope="module")
def site(tmp_path_factory, inbox):
    """Up, with simulated learners, after the scheduled night has been refused for want of a decision."""
    threshold = Threshold(tmp_path_factory.mktemp("site") / "home", None)
    threshold.env |= inbox.environment
    today = Settings().today()
    threshold.tables = known_before(simulate(today, learners=120, terms=3), today)
    threshold.configure(
        f"port = {free_port()}\ntime_zone = 'Pacific/Kiritimati'\nalert_emails = ['staff@college.test']"
    )
    try:
        threshold.load_folder(threshold.tables)
        threshold.started = threshold.json("up")
        for name, *options in (
            ("dana", "--role", "approver", "--course", "BIO101"),
            ("mei", "--role", "reviewer", "--course", "HIS110"),
        ):
            threshold("user", "add", name, *options, f"--email={name}@college.test", "--password-stdin", given=PASSWORD)
        threshold.scheduled = finished(threshold, "scheduled%")
        yield threshold
    finally:
        threshold("down")


def api_was_ready_at(site):
    said = (site.home / "airflow" / "api-server.log").read_text()
    return datetime.fromisoformat(re.search(r"(\d{4}-\S+Z).*Application startup complete", said)[1]).timestamp()


def test_up_can_be_repeated_and_listens_on_loopback_only(site):
    def listening():
        ours = {p.pid for p in processes_under(site.home)}
        return {
            (c.pid, c.laddr.ip) for c in psutil.net_connections() if c.pid in ours and c.status == psutil.CONN_LISTEN
        }

    before = listening()
    assert {address for _, address in before} == {"127.0.0.1"}
    [(answered_first,)] = metadata(
        site, "select start_date > to_timestamp(%s) from job where job_type = 'SchedulerJob'", api_was_ready_at(site)
    )
    assert answered_first
    assert "Starting" not in site("up").err
    assert listening() == before


def test_the_scheduled_night_is_refused_and_staff_are_told(site, inbox):
    state, tasks = site.scheduled
    assert (state, tasks["score"], tasks["apply_threshold"]) == ("failed", ("success", 1), ("failed", 1))
    [(due,)] = metadata(
        site, "select run_after at time zone 'Pacific/Kiritimati' from dag_run where run_type = 'scheduled'"
    )
    assert (due.hour, site.sql("select as_of from nights")) == (2, [{"as_of": due.date()}])
    [hook], [(to, subject, body)] = until(inbox.texts), until(lambda: inbox.mail)
    assert (to, subject) == (["staff@college.test"], "Threshold: the night failed in apply_threshold")
    assert "threshold approve --record" in hook
    assert "threshold approve --record" in body


def test_approve_then_work_ten_cases_by_keyboard_then_find_the_confirmed_ones(site, browser, inbox):
    page = browser.new_page()
    page.goto(site.started["pages"])
    page.get_by_label("Username").fill("dana")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(site.started["pages"])
    requests = []
    page.on("request", lambda request: requests.append(request.url))

    page.get_by_role("link", name="Decision").click()
    page.get_by_role("slider").focus()
    for _ in range(10):
        page.keyboard.press("ArrowLeft")
    expect(page.get_by_text("At threshold 0.40 the queue")).to_be_visible()
    tonight = page.locator("#tonight").inner_text()
    page.get_by_label("Why this threshold").fill("We can review this many.")
    assert_usable(page)
    page.get_by_role("button", name="Approve as dana").click()
    expect(page.get_by_text("0.40 (decision 1, in force)")).to_be_visible()
    assert trigger(site, as_of=str(site.sql("select as_of from nights")[0]["as_of"]))[0] == "success"
    flags = site.export("flags")
    assert len(flags) == int(tonight)
    mornings = {to: (subject, body) for [to], subject, body in inbox.mail[1:]}
    for name, theirs in (("dana", flags.query("course != 'HIS110'")), ("mei", flags.query("course == 'HIS110'"))):
        subject, body = mornings.pop(f"{name}@college.test")
        assert subject == f"Threshold: {theirs['learner_id'].nunique()} new cases"
        assert f'href="{site.started["pages"]}"' in body
    assert mornings == {}

    page.get_by_role("link", name="Queue").click()
    assert_usable(page)
    page.keyboard.press("j")
    confirmed = []
    for turn, key in enumerate("cdcscddcsc"):
        learner_key = page.locator(".card:focus").get_attribute("data-learner")
        if turn == 0:
            page.keyboard.type("nchecked, decided")
            page.keyboard.press("Enter")
            page.keyboard.press("Escape")
        with page.expect_navigation():
            page.keyboard.press(key)
        confirmed += [learner_key] * (key == "c")
    reviews = site.sql("select reviewer::text, note from reviews where part_of is null order by review_id")
    assert reviews == [{"reviewer": "dana", "note": "checked, decided"}] + [{"reviewer": "dana", "note": None}] * 9

    page.get_by_role("link", name="Contact list").click()
    assert [card.get_attribute("data-learner") for card in page.locator("article").all()] == confirmed
    assert_usable(page)
    page.locator("article a").first.click()
    expect(page.get_by_role("img", name="Activity: on").first).to_be_visible()
    assert_usable(page)
    assert all(url.startswith(site.started["pages"]) for url in requests)


def test_no_route_gives_learner_data_to_a_stranger_an_operator_or_another_courses_reviewer(site):
    if not site.sql("select from flags"):
        site.approve()
        site("run")
    [flag, *_] = site.sql(
        """select * from flag_details where course = 'BIO101'
        and learner_key not in (select learner_key from enrolment_details where course = 'HIS110')
        order by status = 'confirmed' desc"""
    )
    admin = (site.home / "passwords" / "admin").read_text().strip()
    users = {
        name: log_in(site.started["airflow"], name, password)
        for name, password in ((None, None), ("admin", admin), ("mei", PASSWORD), ("dana", PASSWORD))
    }
    token = re.search(r'name="token" value="(.*?)"', users["mei"].get("threshold/").text)[1]
    form = {
        "token": token,
        "action": "do-not-contact",
        "learner_key": flag["learner_key"],
        "ticked": flag["learner_key"],
        "to": "mei",
        "why": "x",
        "chosen_threshold": "0.1",
        "sweep_id": 1,
    }
    before = site.everything()
    routes = [
        (method, "threshold" + route.path.format(**flag, assignment_id=1))
        for router in ROUTERS
        for route in router.routes
        for method in route.methods
    ]
    assert len(routes) >= 18
    for method, path in routes:
        stranger, operator, other = (
            users[name].request(method, path, data=form if method == "POST" else None)
            for name in (None, "admin", "mei")
        )
        assert (stranger.status_code, operator.status_code) == (303 if method == "GET" else 401, 403)
        assert not LEARNER_DATA.search(stranger.text + operator.text)
        assert flag["learner_id"] not in other.text
        assert other.status_code in ((200, 403, 404) if method == "GET" else (403, 404))
    assert site.everything() == before
    assert flag["learner_id"] in users["dana"].get(f"threshold/learners/{flag['learner_key']}").text
    with_a_token = {"Authorization": f"Bearer {users['dana'].cookies['_token']}"}
    assert users[None].get("threshold/api/v1/cases", headers=with_a_token).json()["cases"]
    assert [users[name].get("threshold/api/v1/cases").status_code for name in (None, "admin")] == [401, 403]
    assert users[None].get("threshold/docs").status_code == 404
    run = {"logical_date": None}
    assert users["mei"].post("api/v2/dags/threshold_nightly/dagRuns", json=run).status_code == 403


@pytest.mark.drill
def test_a_changed_role_replaces_the_old_one_and_a_removed_user_cannot_log_in(site):
    def sees():
        olga = log_in(site.started["airflow"], "olga", PASSWORD)
        return olga.get("api/v2/dags").status_code, olga.get("threshold/").status_code

    site("user", "add", "olga", "--role", "operator", "--role", "reviewer", "--password-stdin", given=PASSWORD)
    site("user", "add", "olga", "--role", "reviewer")
    assert sees() == (403, 200)
    site("user", "remove", "olga")
    with pytest.raises(KeyError, match="access_token"):
        sees()


def test_logs_xcoms_and_alerts_hold_no_learner_data_even_when_a_cell_is_at_fault(site, inbox):
    enrolments = site.tables["enrolments"]
    enrolments.assign(withdrawn_on=enrolments["email"]).to_csv(site.files / "folder" / "enrolments.csv", index=False)
    state, tasks, logs = trigger(site)
    assert (state, tasks["refresh_sources"]) == ("failed", ("failed", 1))
    assert "enrolments.csv, row 2: withdrawn_on has a value which is not a date" in logs["refresh_sources"]
    until(lambda: "failed in refresh_sources" in inbox.texts()[-1])
    written = [path.read_text() for path in site.home.glob("airflow/**/*.log")]
    xcoms = metadata(site, "select value from xcom_v2")
    assert xcoms
    for text in (*written, str(xcoms), str(inbox.texts()), str(inbox.mail)):
        assert not LEARNER_DATA.search(text)
        assert not any(secret in text for secret in (PASSWORD, MAIL_PASSWORD, "s3cr3t"))


@pytest.mark.drill
def test_alert_test_sends_as_the_running_scheduler_would(site, inbox):
    with mock.patch.dict(site.env, AIRFLOW_CONN_SMTP_DEFAULT=mail_connection(inbox.mail_port, "of another shell")):
        assert site("alert-test").out == "The email to staff@college.test was sent.\nThe webhook was sent.\n"
    assert inbox.mail[-1][1] == inbox.texts()[-1].partition("\n")[0] == "Threshold: this is a test"


def test_down_leaves_nothing_running_even_after_a_component_was_killed(site):
    scheduler = psutil.Process(json.loads((site.home / "airflow" / "scheduler.json").read_text())["pid"])
    workers = scheduler.children(recursive=True)  # only root could find them by their folder
    scheduler.kill()
    site("down")
    assert workers
    assert [worker for worker in workers if worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE] == []
    assert processes_under(site.home) == []
