"""What the pages show and do, with the login supplied directly. `test_services.py` goes through Airflow's own."""

import re

import pandas as pd
import pytest
from fastapi.testclient import TestClient
from starlette.applications import Starlette
from starlette.routing import Mount
from support import TODAY, later

from threshold_core.domain.staff import Login, Role
from threshold_core.store import staff
from threshold_core.web.app import create_app
from threshold_core.web.login import Airflow

MARKUP = "<img src=x onerror=alert(1)>"


class Browser(TestClient):
    def flags(self, **query):
        found, page, text = [], 0, ">Next<"
        while ">Next<" in text:
            page += 1
            text = self.get("/threshold/", params=query | {"page": page}).text
            found += map(int, re.findall(r'data-flag="(\d+)"', text))
        return found

    def submit(self, path, **fields):
        token = re.search(
            r'name="token" value="(.*?)"', self.get("/threshold/").text + self.get("/threshold/decision").text
        )[1]
        return self.post(f"/threshold{path}", data={"token": token} | fields)


@pytest.fixture
def desk(threshold, simulated):
    enrolments = simulated["enrolments"]
    number = enrolments["learner_id"].str[-1]
    reviewer = pd.Series("", enrolments.index).mask(number == "1", "Tutor 7").mask(number == "2", "Left last year")
    threshold.load_folder(
        simulated | {"enrolments": enrolments.assign(reviewer=reviewer, name=MARKUP + enrolments["name"])}
    )
    threshold.decide(TODAY, chosen_threshold=0.15)
    threshold("run", "--as-of", TODAY)
    with threshold.connected() as db:
        staff.save(db, "ravi", [Role.reviewer], courses=["bio101", "HIS110"])
        staff.save(db, "mei", [Role.reviewer], reviewers=["tutor 7"])
        staff.save(db, "dana", [Role.approver])

    def as_user(name):

        async def logged_in(_request):
            return Login(name)

        return Browser(
            Starlette(
                routes=[Mount("/threshold", create_app(Airflow(logged_in), lambda: threshold.url, secret="test"))]
            )
        )

    threshold.as_user = as_user
    return threshold


def everything_for(browser):
    return {flag for tab in ("waiting", "silent") for flag in browser.flags(tab=tab)}


def test_flags_are_routed_by_reviewer_value_else_by_course_and_none_is_dropped(desk):
    flags = desk.export("flags")
    ravi, mei, dana = (everything_for(desk.as_user(name)) for name in ("ravi", "mei", "dana"))
    assert ravi == set(flags.query("reviewer == '' and course != 'MAT120'")["flag_id"])
    assert mei == set(flags.query("reviewer == 'Tutor 7'")["flag_id"]) != set()
    assert dana == set(flags["flag_id"]) - ravi - mei

    assert desk.as_user("ravi").submit(f"/flags/{min(ravi)}/assign", to="mei").status_code == 403
    desk.as_user("dana").submit(f"/flags/{min(dana)}/assign", to="mei")
    desk("run", "--as-of", later(-1))
    assert everything_for(desk.as_user("mei")) == mei | {min(dana)}


def test_the_queue_is_ordered_grouped_filtered_and_searched(desk):
    ravi, flags = desk.as_user("ravi"), desk.export("flags").set_index("flag_id")
    shown = flags.loc[ravi.flags()]
    assert len(shown) > 25
    assert (shown["days_silent"] < 28).all()
    assert (flags.loc[ravi.flags(tab="silent"), "days_silent"] >= 28).all()
    assert shown.drop_duplicates("learner_id")["score"].is_monotonic_decreasing
    assert (shown["learner_id"] != shown["learner_id"].shift()).sum() == shown["learner_id"].nunique() < len(shown)
    assert set(ravi.flags(course="HIS110")) == set(shown.query("course == 'HIS110'").index)
    who = shown["learner_id"].iloc[-1]
    assert set(ravi.flags(search=who.lower())) == set(shown.query("learner_id == @who").index)
    assert ravi.flags(search="%") == ravi.flags(search="'; --") == []


def test_the_actor_is_the_login_and_markup_stays_text(desk):
    ravi = desk.as_user("ravi")
    flag_id = ravi.flags()[0]
    page = ravi.submit(f"/flags/{flag_id}/review", action="confirm", note=MARKUP, by="dana", back="learner").text
    assert desk.sql("select reviewer::text, note from reviews") == [{"reviewer": "ravi", "note": MARKUP}]
    for text in (page, ravi.get("/threshold/").text, ravi.get("/threshold/contacts").text):
        assert "&lt;img src=x" in text
        assert MARKUP not in text
        assert "grading; admission" in text
        assert "10 Mar 2025" in text
    assert ravi.get("/threshold/contacts.csv").content.decode("utf-8-sig") == desk("export", "contacts").out
    again = ravi.submit(f"/flags/{flag_id}/review", action="confirm")
    assert (again.status_code, "already marked confirmed" in again.text) == (409, True)


def test_a_form_needs_its_own_users_token(desk):
    ravi = desk.as_user("ravi")
    danas = re.search(r'name="token" value="(.*?)"', desk.as_user("dana").get("/threshold/").text)[1]
    for token in ("", "ravi", danas):
        assert ravi.submit(f"/flags/{ravi.flags()[0]}/review", action="confirm", token=token).status_code == 403
    assert desk.sql("select * from reviews") == []


def test_only_an_approver_decides_and_only_on_the_figures_shown(desk):
    record = {
        "chosen_threshold": "0.6",
        "why": "Fewer, surer flags",
        "must_not_be_used_for": "grading\r\n\r\nfunding",
        "human_in_the_loop": "Advisers",
    }
    ravi, dana = desk.as_user("ravi"), desk.as_user("dana")
    assert (
        ravi.submit("/decision", sweep_id=1, **record).status_code
        == ravi.submit("/decision/revoke", why="x").status_code
        == 403
    )
    refused = dana.submit("/decision", sweep_id=1, **record | {"chosen_threshold": "nan"})
    assert (refused.status_code, "Fewer, surer flags" in refused.text) == (422, True)
    desk("sweep", "--as-of", later(1))
    assert "figures have changed" in dana.submit("/decision", sweep_id=1, **record).text
    dana.submit("/decision", sweep_id=2, **record)
    latest = desk.json("status")["decision"]
    assert (latest["decision_id"], latest["approved_by"], latest["must_not_be_used_for"]) == (
        2,
        "dana",
        ["grading", "funding"],
    )

    dana.submit("/decision/revoke", why="Wrong term")
    desk("run", "--as-of", later(1), code=3)
    page = ravi.get("/threshold/").text
    assert "was revoked by dana" in page
    assert "The night failed" in page
    assert ravi.flags() == []
