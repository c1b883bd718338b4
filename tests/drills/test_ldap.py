"""The documented LDAP settings, against OpenLDAP's server."""

import time

import httpx
import pytest
from airflow_support import free_port, log_in, metadata
from ldap_support import BIND_PASSWORD, slapd
from login_support import (
    PASSWORD,
    assert_on,
    documented,
    listed,
    site_behind_proxy,
    type_login,
    write_secret,
    written_by_airflow,
)
from playwright.sync_api import expect
from proxy_support import make_certificate

from threshold_core.domain.directory import LdapSettings
from threshold_core.domain.errors import Unavailable
from threshold_core.domain.staff import Role


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    with slapd(tmp_path_factory.mktemp("ldap")) as directory:
        yield directory


@pytest.fixture(scope="module")
def site(tmp_path_factory, directory):
    with site_behind_proxy(tmp_path_factory.mktemp("site")) as site:
        server = f'"{directory.url}"\nca_file = "{directory.certificate}"'
        site.configure(site.settings + documented("toml", "[ldap]").replace('"ldaps://ldap.example.edu"', server))
        write_secret(site.home / "ldap-password", BIND_PASSWORD)
        site("up")
        yield site


def ask_for_token(site, name, password=PASSWORD):
    return httpx.post(f"{site.inner}auth/token", json={"username": name, "password": password}, trust_env=False)


def opens(site, name, path="threshold/", password=PASSWORD):
    """The status of a request with a bearer token from a new login."""
    bearer = {"Authorization": f"Bearer {ask_for_token(site, name, password).json()['access_token']}"}
    return httpx.get(site.inner + path, headers=bearer, trust_env=False, timeout=60).status_code


def test_an_adviser_follows_a_link_and_confirms_a_flag_with_no_user_add(site, directory, page):
    directory.add("ravi", "mentors", "students", mail="ravi@example.edu")
    url = f"{site.address}/threshold/?search=L0"
    page.goto(url)
    type_login(page, "ravi", "mistyped")
    type_login(page, "RAVI ")
    assert_on(page, url, "ravi")
    with page.expect_navigation():
        page.get_by_role("button", name="Confirm").first.click()
    assert list(site.export("contacts")["confirmed_by"]) == ["ravi"]
    assert site.sql("select email from staff where username = 'ravi'") == [{"email": "ravi@example.edu"}]

    page.get_by_role("link", name="Log out ravi").click()
    type_login(page, "ravi")
    assert_on(page, f"{site.address}/threshold/", "ravi")


def test_roles_and_email_follow_the_directory_at_each_login(site, directory):
    directory.add("dana", "deans", "teachers", "it", mail="dana@example.edu")
    assert (opens(site, "dana"), opens(site, "dana", "api/v2/dags")) == (200, 200)
    assert listed(site)["dana"]["roles"] == ["approver", "tutor", "operator"]

    earlier = log_in(site.inner, "dana", PASSWORD)
    for group in ("deans", "teachers", "it"):
        directory.leave("dana", group)
    assert (opens(site, "dana"), opens(site, "dana", "api/v2/dags")) == (403, 403)
    assert (earlier.get("threshold/").status_code, listed(site)["dana"]["roles"]) == (403, [])

    directory.join("dana", "advisers")
    directory.set_mail("dana", "d.lee@example.edu")
    assert opens(site, "dana") == 200
    assert (listed(site)["dana"]["roles"], listed(site)["dana"]["email"]) == (["reviewer"], "d.lee@example.edu")


def test_somebody_in_no_group_gets_no_login_even_with_courses(site, directory, page):
    directory.add("sam", "students")
    site("user", "add", "sam", "--course", "*")
    page.goto(f"{site.address}/threshold/")
    type_login(page, "sam")
    expect(page.get_by_text("sam is in none of the groups")).to_be_visible()
    assert metadata(site, "select 1 from ab_user where username = 'sam'") == []
    assert not (site.home / "passwords" / "sam").exists()

    directory.join("sam", "advisers")
    assert opens(site, "sam") == 200
    assert "course:*" in listed(site)["sam"]["routes"]
    assert "Leave out --role" in site("user", "add", "sam", "--role", "approver", code=2).err


def test_two_people_can_share_an_email_or_have_none(site, directory):
    for name, mail in (("one", "office@example.edu"), ("two", "office@example.edu"), ("three", None)):
        directory.add(name, "advisers", mail=mail)
        assert opens(site, name) == 200
    assert [listed(site)[name]["email"] for name in ("one", "two", "three")] == ["office@example.edu", None, None]


def test_a_removed_person_stays_out_until_added_again(site, directory):
    directory.add("rex", "advisers")
    earlier = log_in(site.inner, "rex", PASSWORD)
    assert earlier.get("threshold/").status_code == 200
    site("user", "remove", "rex")
    assert earlier.get("threshold/").status_code in (303, 403)
    assert [ask_for_token(site, name).status_code for name in ("rex", " Rex ")] == [401, 401]
    assert "rex" not in listed(site)
    site("user", "add", "rex")
    assert opens(site, "rex") == 200


def test_a_login_with_a_password_is_not_the_directorys_until_it_is_moved(site, directory):
    theirs = "the directory's password"
    directory.add("local", "deans", password=theirs)
    assert opens(site, "local") == 200
    assert opens(site, "admin", "api/v2/dags", (site.home / "passwords" / "admin").read_text().strip()) == 200
    assert [ask_for_token(site, name, theirs).status_code for name in ("local", "local ")] == [401, 401]
    assert "--drop-password" in site("user", "add", "local", "--course", "*", code=2).err

    site("user", "add", "local", "--course", "*", "--drop-password")
    assert (ask_for_token(site, "local").status_code, listed(site)["local"]["roles"]) == (401, [])
    assert opens(site, "local", password=theirs) == 200
    assert listed(site)["local"]["roles"] == ["approver"]


def test_the_login_page_says_when_the_directory_cannot_be_asked(site, page):
    write_secret(site.home / "ldap-password", "out of date")
    try:
        page.goto(f"{site.address}/threshold/")
        type_login(page, "ravi")
        expect(page.get_by_text("directory could not be asked")).to_be_visible()
        assert "refused ldap.bind_dn" in written_by_airflow(site)
    finally:
        write_secret(site.home / "ldap-password", BIND_PASSWORD)


def test_nobody_can_register_and_no_secret_is_written(site):
    assert httpx.get(f"{site.inner}auth/register/form", trust_env=False).status_code == 404
    assert BIND_PASSWORD not in written_by_airflow(site)
    assert PASSWORD not in written_by_airflow(site)


def test_the_server_is_asked_only_over_verified_tls_and_never_with_an_empty_password(directory, tmp_path, monkeypatch):
    from threshold_plugins.ldap_directory import authenticate

    def ask(name="tess", password=PASSWORD, **changes):
        settings = {
            "url": directory.url,
            "base": "dc=example,dc=edu",
            "ca_file": directory.certificate,
            "groups": {"tutor": "CN=Teachers, OU=groups, DC=example, DC=edu"},
        }
        return authenticate(LdapSettings(**settings | changes), name, password)

    directory.add("tess", "teachers")
    assert ask().roles == ask(url=directory.start_tls_url).roles == {Role.tutor}
    assert [ask(password=""), ask(password="wrong"), ask("tes*"), ask("nobody")] == [None] * 4
    another = make_certificate(tmp_path)
    for url in (directory.url, directory.start_tls_url):
        for ca_file in (None, another):
            with pytest.raises(Unavailable, match="ca_file"):
                ask(url=url, ca_file=ca_file)
    with pytest.raises(Unavailable, match="could not be asked"):
        ask(url=directory.url.replace("127.0.0.1", "localhost"))  # by a name that is not certified
    with pytest.raises(Unavailable, match="could not be asked"):
        ask(url=f"ldaps://127.0.0.1:{free_port()}")
    monkeypatch.setenv("THRESHOLD_LDAP_PASSWORD", "out of date")
    with pytest.raises(Unavailable, match=r"refused ldap\.bind_dn"):
        ask(bind_dn="cn=threshold,dc=example,dc=edu")


def test_a_role_ends_with_the_login_however_busy_the_person_is(site, directory, page):
    site("down")
    site.env["AIRFLOW__FAB__SESSION_MAX_LIFETIME_MINUTES"] = "1"
    site("up")
    directory.add("lee", "advisers")
    url = f"{site.address}/threshold/contacts"
    page.goto(url)
    type_login(page, "lee")
    directory.leave("lee", "advisers")
    assert_on(page, url, "lee")
    deadline = time.monotonic() + 90
    while page.url == url:
        assert time.monotonic() < deadline
        page.wait_for_timeout(5000)
        page.goto(f"{site.address}/auth/login/?next=/threshold/contacts")  # which renews the token while it may
    type_login(page, "lee")
    expect(page.get_by_text("lee is not a tutor, a reviewer or an approver")).to_be_visible()
