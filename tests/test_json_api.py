"""The JSON API. `test_pages.py` walks it as each role."""

from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest
from page_support import Client


@pytest.fixture
def ravi(desk):
    return Client(desk, "ravi")


def read_all(client, what, limit):
    after = 0
    while after is not None:
        part = client.get(f"api/v1/{what}", params={"after": after, "limit": limit}).json()
        yield from part[what]
        after = part["next_after"]


def test_a_case_system_reads_every_case_once_while_it_settles_them(desk, ravi):
    flags, seen = desk.export("flags").query("course == 'BIO101'"), []
    for case in read_all(ravi, "cases", 7):
        seen.append((case["learner_id"], case["score"], case["courses"]))
        assert ravi.entries({"learner_id": case["learner_id"], "action": "confirm", "note": "Yes"}).status_code == 200
    assert sorted(seen) == sorted(
        (flag.learner_id, pytest.approx(flag.score), ["BIO101"]) for flag in flags.itertuples()
    )
    contacts = list(read_all(ravi, "contacts", 7))
    assert sorted(each["learner_id"] for each in contacts) == sorted(flags["learner_id"])
    assert {(each["confirmed_by"], each["note"]) for each in contacts} == {("ravi", "Yes")}
    assert ravi.get("api/v1/cases").json() == {
        "cases": [],
        "next_after": None,
        "last_entry": desk.sql("select max(review_id) from reviews")[0]["max"],
        "must_not_be_used_for": ["grading", "admission"],
    }


def test_a_repeated_request_does_nothing_twice_even_at_the_same_moment(desk, ravi):
    who = ravi.get("api/v1/cases").json()["cases"][0]["learner_id"]
    entries = [
        {"learner_id": who, "action": "confirm"},
        {"learner_id": who, "action": "contacted", "result": "no-reply"},
    ]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: ravi.entries(*entries, key="one").json(), range(4)))
    assert sorted(answer["is_repeat"] for answer in answers) == [False, True, True, True]
    assert len({tuple(answer["entry_ids"]) for answer in answers}) == 1
    assert ravi.entries(entries[1], key="one").status_code == 422
    assert desk.export("contacts")["attempts"].tolist() == [1]
    ravi.entries(entries[1], key="two")
    assert desk.export("contacts")["attempts"].tolist() == [2]
    assert ravi.post("api/v1/entries", json={"entries": entries[1:]}).status_code == 422  # as another site could send


def test_a_refusal_says_which_entry_and_stores_none(desk, ravi):
    listed = ravi.get("api/v1/cases").json()
    one, two = (case["learner_id"] for case in listed["cases"][:2])
    desk("review", "--learner", two, "do-not-contact", "--by", "Mei")
    before = desk.everything()
    for entry, status_code, why in (
        ({"action": "contacted"}, 409, f"entries[1] ({two}): Nobody has confirmed"),
        ({"action": "confirm", "seen_entry": listed["last_entry"]}, 409, "Mei marked this learner do-not-contact"),
        ({"action": "confirm", "learner_id": "nobody"}, 404, "no such learner among yours"),
        ({"action": "snooze", "until": "2001-01-01"}, 422, "must end after today"),
        ({"action": "ring"}, 422, "entries.1.action"),
        ({"action": "confirm", "by": "dana"}, 422, "entries.1.by"),
        ({"action": "note", "note": "\0"}, 422, "plain text"),
    ):
        refused = ravi.entries({"learner_id": one, "action": "confirm"}, {"learner_id": two} | entry)
        assert (refused.status_code, why in refused.json()["detail"]) == (status_code, True), refused.text
    assert desk.everything() == before
    both = ({"learner_id": one, "action": it, "seen_entry": listed["last_entry"]} for it in ("confirm", "contacted"))
    assert ravi.entries(*both).status_code == 200


def test_answers_follow_the_openapi_description(desk, ravi):
    who = ravi.get("api/v1/cases").json()["cases"][0]["learner_id"]
    referred = Client(desk, "tara").entries({"learner_id": who, "action": "refer", "note": "Seems low"})
    answers = [referred, ravi.get("api/v1/cases"), ravi.entries({"learner_id": who, "action": "confirm"})]
    answers += [ravi.get("api/v1/contacts"), *(Client(desk, name).get("api/v1/cases") for name in (None, "tara"))]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 200, 401, 403]
    assert answers[1].json()["cases"][0]["referrals"][0]["referred_by"] == "tara"
    description = Client(desk, None).get("api/v1/openapi.json").json()
    [server] = description["servers"]
    for answer in answers:
        operation = description["paths"][answer.url.path.removeprefix(server["url"])][answer.request.method.lower()]
        schema = operation["responses"][str(answer.status_code)]["content"]["application/json"]["schema"]
        jsonschema.validate(answer.json(), schema | {"components": description["components"]})
        assert operation["security"]
