"""The documented OpenID Connect settings, against a small provider on loopback."""

import subprocess
import sys

import httpx
import pytest
from airflow_support import free_port, until
from login_support import (
    PASSWORD,
    assert_on,
    documented,
    listed,
    listens,
    site_behind_proxy,
    type_login,
    written_by_airflow,
)
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def provider(tmp_path_factory):
    """In an environment of its own, because it needs an older Authlib than Threshold's."""
    folder, port = tmp_path_factory.mktemp("provider"), free_port()
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "oidc-provider-mock==0.3.4", "authlib<1.7"], check=True)
    options = ["--port", str(port), "--require-registration", "true", "--require-nonce", "true"]
    server = subprocess.Popen([folder / "bin/oidc-provider-mock", *options])
    try:
        until(lambda: listens(port), 30)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
            yield client
    finally:
        server.terminate()
        server.wait()


@pytest.fixture(scope="module")
def site(tmp_path_factory, provider):
    with site_behind_proxy(tmp_path_factory.mktemp("site")) as site:
        back = f"{site.address}/auth/oauth-authorized/college"
        client = provider.post("/oauth2/clients", json={"redirect_uris": [back]}).json()
        settings = documented("toml", "[oidc]").replace("https://login.example.edu", str(provider.base_url))
        site.configure(site.settings + settings.replace('"threshold"', repr(client["client_id"])))
        site.env["THRESHOLD_OIDC_SECRET"] = client["client_secret"]
        site("up")
        yield site


def sign_in(page, provider, name, *groups, **claims):
    subject = f"subject-of-{name}"
    provider.put(f"/users/{subject}", json={"preferred_username": name, "groups": groups, **claims}).raise_for_status()
    page.get_by_role("link", name="Log in through the college").press("Enter")
    page.get_by_placeholder("sub").fill(subject)
    page.get_by_role("button", name="Authorize").click()


def test_an_adviser_follows_a_link_confirms_a_flag_and_later_leaves_the_group(site, provider, page):
    url = f"{site.address}/threshold/?search=L0&a=x%26y"
    page.goto(url)
    sign_in(page, provider, "ravi", "advisers", email="ravi@example.edu")
    assert_on(page, url, "ravi")
    with page.expect_navigation():
        page.get_by_role("button", name="Confirm").first.click()
    assert list(site.export("contacts")["confirmed_by"]) == ["ravi"]
    assert (listed(site)["ravi"]["roles"], listed(site)["ravi"]["email"]) == (["reviewer"], "ravi@example.edu")

    page.get_by_role("link", name="Log out ravi").click()
    sign_in(page, provider, "ravi", "students")
    expect(page.get_by_text("ravi is not a tutor, a reviewer or an approver")).to_be_visible()
    assert listed(site)["ravi"]["roles"] == []


def test_courses_wait_for_the_first_login_and_an_unverified_email_is_not_taken(site, provider, page):
    site("user", "add", "dana", "--course", "*")
    page.goto(site.address)
    sign_in(page, provider, "dana", "deans", email="dana@example.edu", email_verified=False)
    assert_on(page, f"{site.address}/threshold/", "dana")
    dana = listed(site)["dana"]
    assert (dana["roles"], dana["email"], "course:*" in dana["routes"]) == (["approver"], None, True)


@pytest.mark.parametrize(
    ("name", "group", "refusal"),
    [("sam", "students", "in none of the groups"), ("admin", "it", "has a password"), ("", "it", "Invalid login")],
)
def test_the_provider_cannot_log_in_just_anybody(site, provider, page, name, group, refusal):
    page.goto(f"{site.address}/threshold/")
    sign_in(page, provider, name, group)
    expect(page.get_by_text(refusal)).to_be_visible()
    assert "_token" not in [cookie["name"] for cookie in page.context.cookies()]


def test_a_login_with_a_password_still_works_and_nobody_can_register(site, page):
    assert page.goto(f"{site.address}/auth/register/form").status == 404
    url = f"{site.address}/threshold/contacts?a=1&b=2"
    page.goto(url)
    for password in ("mistyped", PASSWORD):
        page.get_by_role("link", name="Use a password").click()
        type_login(page, "local", password)
    assert_on(page, url, "local")
    assert site.env["THRESHOLD_OIDC_SECRET"] not in written_by_airflow(site)
