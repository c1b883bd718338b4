"""However a login ends or begins, a member of staff gets the page that they asked for. In Chromium, behind nginx."""

import base64
import json
import time
from urllib.parse import urlencode

import jwt
import pytest
from airflow_support import log_in, metadata
from login_support import PASSWORD, assert_on, listed, site_behind_proxy, type_login, written_by_airflow
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with site_behind_proxy(tmp_path_factory.mktemp("site")) as site:
        site("up")
        yield site


def expire_token(site, page):
    """The same token, as it would be two days later."""
    [cookie] = [cookie for cookie in page.context.cookies() if cookie["name"] == "_token"]
    claims = jwt.decode(cookie["value"], options={"verify_signature": False})
    claims |= {name: claims[name] - 2 * 86_400 for name in ("iat", "nbf", "exp")}
    assert claims["exp"] < time.time()
    secret = json.loads((site.home / "airflow" / "secrets.json").read_text())["AIRFLOW__API_AUTH__JWT_SECRET"]
    header = jwt.get_unverified_header(cookie["value"])
    key = jwt.Key.load(secret, header["alg"])
    page.context.add_cookies([cookie | {"value": jwt.encode(claims, key, header["alg"], header)}])


@pytest.mark.parametrize(
    "path", ["learners/{key}", "contacts?a=1&b=x%20y%26z", "?search=Shah%3B+Ravi", "?search=Zo%C3%AB"]
)
def test_a_link_survives_a_mistyped_password_an_expired_token_and_an_expired_session(site, page, path):
    [flag, *_] = site.sql("select learner_key from flag_details where route = 'reviewer:ravi'")
    url = f"{site.address}/threshold/{path.format(key=flag['learner_key'])}"
    page.goto(url)
    type_login(page, "local", "mistyped")
    type_login(page, "local")
    assert_on(page, url, "local")

    expire_token(site, page)
    page.goto(url)
    assert_on(page, url, "local")

    expire_token(site, page)
    page.context.clear_cookies(name="session")
    page.goto(url)
    type_login(page, "local")
    assert_on(page, url, "local")


def test_staff_get_the_pages_from_the_bare_address_and_after_log_out(site, page):
    pages = f"{site.address}/threshold/"
    page.goto(site.address)
    type_login(page, "local")
    assert_on(page, pages, "local")

    expire_token(site, page)
    page.goto(site.address)
    assert_on(page, pages, "local")

    page.get_by_role("link", name="Log out local").click()
    type_login(page, "local")
    assert_on(page, pages, "local")
    assert {cookie["name"]: cookie["secure"] for cookie in page.context.cookies()} == {"_token": True, "session": True}


def test_an_operator_keeps_airflows_home(site, page):
    page.goto(site.address)
    type_login(page, "admin", (site.home / "passwords" / "admin").read_text().strip())
    expect(page.get_by_role("link", name="Dags").first).to_be_visible()
    assert "/threshold" not in page.url


def test_a_login_form_that_outlived_its_session_is_offered_again(site, page):
    url = f"{site.address}/threshold/contacts?a=1"
    page.goto(url)
    page.context.clear_cookies()
    type_login(page, "local")
    expect(page.get_by_text("That form was too old")).to_be_visible()
    type_login(page, "local")
    assert_on(page, url, "local")


@pytest.mark.parametrize("elsewhere", ["{inner}", "//{host}/", "/threshold/../api", "\xff"])
def test_the_way_back_leads_only_to_the_pages(site, elsewhere):
    elsewhere = elsewhere.format(inner=site.inner, host=site.inner.split("/")[2])
    packed = base64.urlsafe_b64encode(elsewhere.encode("latin-1")).decode()
    answer = log_in(site.inner, "local", PASSWORD).get("threshold/back", params={"to": packed})
    assert (answer.status_code, answer.headers["location"]) == (303, "/threshold/")


def test_a_next_on_another_site_is_dropped(site, page):
    page.goto(f"{site.address}/auth/login/?{urlencode({'next': site.inner})}")
    type_login(page, "local")
    assert_on(page, f"{site.address}/threshold/", "local")


def test_staff_can_change_their_password(site, page):
    site("user", "add", "mei", "--role", "tutor", "--password-stdin", given=PASSWORD)
    page.goto(f"{site.address}/auth/resetmypassword/form")
    type_login(page, "mei")
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD if "current" in field.get_attribute("name") else "A n3w password!")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    page.wait_for_load_state("networkidle")  # Chromium can hang if it is closed while it is being sent on
    assert log_in(site.inner, "mei", "A n3w password!").cookies["_token"]


def test_the_list_has_operators_and_an_email_is_kept_until_it_is_removed(site):
    site("user", "add", "olga", "--role", "operator", "--email", "olga@example.edu")
    assert (listed(site)["admin"]["roles"], listed(site)["admin"]["email"]) == (["operator"], None)
    assert listed(site)["olga"]["email"] == "olga@example.edu"
    site("user", "add", "olga", "--role", "operator", "--role", "approver", "--role", "tutor")
    olga = listed(site)["olga"]
    assert (olga["roles"], olga["email"]) == (["approver", "tutor", "operator"], "olga@example.edu")
    site("user", "add", "olga", "--role", "reviewer", "--email", "")
    assert (listed(site)["olga"]["roles"], listed(site)["olga"]["email"]) == (["reviewer"], None)
    site("user", "add", "olga", "--role", "operator")
    site("user", "remove", "olga")
    assert "olga" not in listed(site)


def test_a_search_for_a_learner_reaches_no_log(site, page):
    url = f"{site.address}/threshold/?search=L0444"
    page.goto(url)
    type_login(page, "local")
    assert_on(page, url, "local")
    of_nginx = (site.home.parent / "threshold.log").read_text()
    assert "GET /threshold/ 200" in of_nginx
    assert "L0444" not in of_nginx + written_by_airflow(site)


def test_airflows_warnings_to_its_own_developers_do_not_fill_the_log(site):
    assert log_in(site.inner, "local", PASSWORD).get("threshold/").is_success
    assert "py.warnings" not in (site.home / "airflow" / "api-server.log").read_text()


def test_a_slow_stylesheet_cannot_put_back_an_older_session(site, page):
    """It would wipe out a login that began meanwhile, or undo a Log out."""
    page.goto(f"{site.address}/auth/login/")
    stored = metadata(site, "select session_id, expiry from session order by 1")
    stylesheet = page.locator("link[rel=stylesheet]").first.get_attribute("href")
    assert page.request.get(site.address + stylesheet).ok
    assert stored
    assert metadata(site, "select session_id, expiry from session order by 1") == stored
