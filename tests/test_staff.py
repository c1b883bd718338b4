"""How groups, `threshold user` and the staff table fit together. The drills add Airflow and real directories."""

import sys

import pytest
from login_support import documented

from threshold_core.api import staff
from threshold_core.api.session import Session
from threshold_core.domain.errors import Forbidden
from threshold_core.domain.logins import AirflowUser
from threshold_core.domain.staff import Login, Role, is_email
from threshold_core.store import staff as stored


@pytest.fixture
def session(threshold):
    with threshold.connected() as db:
        yield Session(db)


def in_groups(*roles, name="ravi", email=None):
    return Login(name, frozenset(roles), email)


def test_groups_make_a_member_and_later_requests_write_nothing(threshold, session):
    login = in_groups(Role.approver, Role.reviewer, Role.tutor, email="ravi@example.edu")
    member = staff.admit(session, login)
    assert (member.roles, member.email) == ([Role.approver, Role.tutor], "ravi@example.edu")
    assert member.routes == ["reviewer:ravi", "user:ravi"]
    version = threshold.sql("select xmin::text from staff")
    assert staff.admit(session, login) == member
    assert threshold.sql("select xmin::text from staff") == version


def test_courses_give_no_role_and_outlast_a_spell_without_one(session):
    stored.save_routes(session.db, "Ravi", courses=["BIO101"], reviewers=[], email="given@example.edu")
    for without in (in_groups(), Login("ravi")):
        with pytest.raises(Forbidden):
            staff.admit(session, without)
        assert stored.everyone(session.db) == []
        member = staff.admit(session, in_groups(Role.tutor))
        assert (member.roles, member.email) == ([Role.tutor], "given@example.edu")
        assert "course:bio101" in member.routes


def test_roles_given_with_a_password_do_not_pass_to_the_directorys_person(session):
    stored.save(session.db, "ravi", [Role.approver])
    assert staff.admit(session, Login("ravi")).is_approver
    with pytest.raises(Forbidden):
        staff.admit(session, in_groups())


def test_groups_do_not_bring_back_somebody_who_was_removed(session):
    staff.admit(session, in_groups(Role.reviewer))
    staff.remove(session, "RAVI")
    with pytest.raises(Forbidden, match="removed"):
        staff.admit(session, in_groups(Role.reviewer))
    assert staff.users(session) == []


def test_only_the_roles_of_groups_lapse_and_a_visit_restores_them(threshold, session):
    stored.save(session.db, "dana", [Role.approver])
    staff.admit(session, in_groups(Role.reviewer))
    threshold.sql("update staff set groups_seen_at = now() - interval '31 days'")
    assert [member.username for member in stored.reviewers(session.db)] == ["dana"]
    assert [user.roles for user in staff.users(session)] == [[Role.approver], []]
    assert staff.admit(session, in_groups(Role.reviewer)).is_reviewer


@pytest.mark.parametrize(
    ("roles", "email", "login"),
    [
        (["Threshold"], "ravi@example.edu", Login("ravi")),
        (["Admin", "Threshold directory"], "ravi@threshold.invalid", in_groups()),
        (["Public", "Threshold tutor"], "ravi@email.notfound", in_groups(Role.tutor)),
        (["Threshold approver"], "r@example.edu", in_groups(Role.approver, email="r@example.edu")),
    ],
)
def test_airflows_roles_become_a_login(roles, email, login):
    assert AirflowUser("ravi", email, roles).login() == login


def test_an_email_is_one_bare_address():
    assert all(map(is_email, ["dana@example.edu", "o'neil+x@mail.example.edu"]))
    bad = ["", "dana", "dana@", "@x.edu", "a b@x.edu", "a@x.edu, b@x.edu", "a@x.edu\nBcc: b", "D <a@x.edu>", "a@x..edu"]
    assert [text for text in [*bad, "a@[", "a@x.edu "] if is_email(text)] == []


def test_the_list_and_refused_commands_make_no_airflow(threshold, session):
    stored.save(session.db, "dana", [Role.approver, Role.tutor], email="dana@example.edu")
    assert "approver, tutor  password  dana@example.edu" in threshold("user", "list").out
    for options, said in (
        (["--role", "tutor", "--email", "dana"], "not an email address"),
        (["--course", "BIO101"], "Give a --role"),
        (["--password-stdin"], "needs a --role"),
        (["--role", "tutor", "--drop-password"], "leave out --role"),
    ):
        assert said in threshold("user", "add", "dana", *options, code=2).err
    assert not (threshold.home / "airflow").exists()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("secret_file =", 'password = "hunter2"\nsecret_file =', "ldap.password"),
        ("ldaps://", "ldaps://me:hunter2@", "ldap.url"),
        ("tutor =", "teacher =", "ldap.groups.teacher"),
        ("cn=it,ou=groups,dc=example,dc=edu", "it", "whole DN"),
        ("[ldap]", documented("toml", "[oidc]") + "[ldap]", "not both"),
        ('secret_file = "ldap-password"', "", "THRESHOLD_LDAP_PASSWORD"),
        ('"ldap-password"', '"missing"', "cannot be read"),
        ("", "", "chmod 600"),
    ],
)
def test_up_refuses_unsafe_directory_settings_and_shows_no_secret(threshold, old, new, said):
    threshold.configure(documented("toml", "[ldap]").replace(old, new))
    (threshold.home / "ldap-password").write_text("hunter2")
    (threshold.home / "ldap-password").chmod(0o644)
    refusal = threshold("up", code=2).err
    assert said in refusal
    assert "hunter2" not in refusal


def test_up_says_how_to_install_python_ldap(threshold, monkeypatch):
    monkeypatch.setitem(sys.modules, "ldap", None)  # Python's way to say that it cannot be imported
    threshold.configure(documented("toml", "[ldap]"))
    threshold.env["THRESHOLD_LDAP_PASSWORD"] = "hunter2"
    assert "pip install python-ldap" in threshold("up", code=2).err
