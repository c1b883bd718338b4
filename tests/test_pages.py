"""What the pages show each role, and what they do."""

import io
import re

import pandas as pd
from page_support import Client, words
from support import TODAY, export_on, later, with_cells

from threshold_core.web import json_api
from threshold_core.web.app import ROUTERS

MARKUP = "<img src=x onerror=alert(1)>"


def learners(desk):
    return pd.DataFrame(desk.sql("select * from learners")).set_index("learner_id")


def everything_for(client):
    return {flag for tab in ("waiting", "silent") for flag in client.flags(tab=tab)}


def flagged_in(desk, *courses):
    """The id and key of a learner whose flags are in these courses, at least."""
    flags = desk.export("flags").groupby("learner_id")["course"].agg(set)
    who = flags[flags.map(lambda theirs: theirs >= set(courses))].index[0]
    return who, learners(desk)["learner_key"][who]


def test_flags_are_routed_by_reviewer_value_else_by_course_and_none_is_dropped(desk, simulated):
    export = with_cells(export_on(simulated, TODAY), "enrolments", "course != 'HIS110'", reviewer="")
    desk.load_folder(with_cells(export, "enrolments", "learner_id.str.endswith('1A')", reviewer="Left last year"))
    desk.hire("ravi", "reviewer", courses=["bio101", "HIS110"])
    desk.hire("tara", "tutor", courses=["*"])  # no flag reaches a tutor
    flags = desk.export("flags")
    ravi, mei, dana = (everything_for(Client(desk, name)) for name in ("ravi", "mei", "dana"))
    assert ravi == set(flags.query("reviewer == '' and course == 'BIO101'")["flag_id"]) != set()
    assert mei == set(flags.query("reviewer == 'Tutor of HIS110'")["flag_id"]) != set()
    assert dana == set(flags["flag_id"]) - ravi - mei


def test_the_queue_has_a_card_for_each_learner_in_order_and_can_be_filtered(desk):
    desk.hire("ravi", "reviewer", reviewers=[f"Tutor of {course}" for course in ("BIO101", "HIS110", "MAT120")])
    ravi, keys = Client(desk, "ravi"), learners(desk)["learner_key"]
    flags = desk.export("flags").join(keys, on="learner_id")
    last = flags["learner_id"].iloc[-1]
    desk("refer", last, "--by", "Tara", "--note", "Seems low")
    cases = flags.groupby("learner_key").agg(score=("score", "max"), days_silent=("days_silent", "min"))
    active = cases.query("days_silent < 28").drop(keys[last]).sort_values("score", ascending=False, kind="stable")
    assert ravi.cards() == [keys[last], *active.index]
    assert len(active) > 25
    assert set(ravi.cards(tab="silent")) == set(cases.query("days_silent >= 28").index)
    assert f"To review ({len(active) + 1})" in words(ravi.get(""))
    assert sorted(ravi.flags()) == sorted(flags[flags["learner_key"].isin(ravi.cards())]["flag_id"])
    assert set(ravi.cards(course="HIS110")) == set(ravi.cards()) & set(flags.query("course == 'HIS110'")["learner_key"])


def test_search_finds_any_learner_within_reach_whatever_the_accents_and_case(desk, simulated):
    export, (flagged, _) = export_on(simulated, TODAY), flagged_in(desk, "BIO101")
    current = export["enrolments"].query("term == 'T3'")
    in_biology = set(current.query("course == 'BIO101'")["learner_id"])
    unflagged, greek = sorted(in_biology - set(desk.export("flags")["learner_id"]))[:2]
    elsewhere = min(set(current["learner_id"]) - in_biology)
    names = {flagged: "Zoë Łukasz-Groß", unflagged: "Zoe 100% O\u2019Brien", greek: "Ζωή Παπάς", elsewhere: "Zoé Other"}
    for who, name in names.items():
        export = with_cells(export, "enrolments", f"learner_id == '{who}'", name=name)
    desk.load_folder(export)
    desk("review", "--learner", flagged, "dismiss", "--by", "ravi")

    def found(text, name="ravi", path=""):
        page = words(Client(desk, name).get(path, params={"search": text, "tab": "snoozed"}))
        return {who for who in names if who in page}

    assert found("ZOE") == found("zoë") == found("Zoe\u0308") == found("zoe", "tara", "refer") == {flagged, unflagged}
    assert found("gross, lukasz") == found(flagged.lower()) == {flagged}
    assert found("o'brien") == found("obrien") == found("100%") == found("%") == {unflagged}
    assert found("ΖΩΗ παπασ") == {greek}
    assert len(re.findall("data-learner", Client(desk, "ravi").get("", params={"search": "learner"}).text)) == 20
    assert found("other") == found("_") == found("'; --") == found("\\") == set()


def test_a_reviewer_is_told_of_a_colleague_and_sees_nothing_of_their_flag(desk):
    who, key = flagged_in(desk, "BIO101", "HIS110")
    ravi, mei = Client(desk, "ravi"), Client(desk, "mei")
    [hers] = desk.export("flags").query(f"learner_id == '{who}' and course == 'HIS110'")["flag_id"]

    def card():
        return words(ravi.get("", params={"search": who}))

    assert re.search(r"Also in the queue of [\w ,]*mei", card())
    assert "HIS110" not in card()
    stale = ravi.token()
    mei.submit("", learner_key=key, action="confirm", note="Failed the history essay")
    assert "Also on the contact list of mei" in card()
    assert "mei confirmed the case (not in your caseload)" in card()
    refused = ravi.submit("", learner_key=key, action="confirm", token=stale)
    assert (refused.status_code, "Since you looked, mei confirmed the case." in words(refused)) == (409, True)
    for text in (card(), refused.text, ravi.get(f"learners/{key}").text, ravi.get("api/v1/cases").text):
        assert ("history essay" in text, f"flag {hers}," in text, f'data-flag="{hers}"' in text) == (False,) * 3
    [entry] = desk.sql("select review_id from reviews")
    assert ravi.submit("", learner_key=key, action="undo", entry_id=entry["review_id"]).status_code == 409

    ravi.submit("", learner_key=key, action="confirm", note="Missed the lab")
    [row] = pd.read_csv(io.BytesIO(ravi.get("contacts.csv").content)).to_dict("records")
    assert (row["course"], row["courses"], row["note"]) == ("BIO101", "BIO101", "Missed the lab")
    mei.submit("contacts", learner_key=key, action="reached", note="Coming back on Monday")
    assert "0 learners" in words(ravi.get("contacts"))
    assert "mei reached this learner: Coming back on Monday" in words(ravi.get(f"learners/{key}"))


def test_a_learners_page_has_every_course_and_scores_only_where_a_flag_has_reached_the_reviewer(desk, simulated):
    export, (who, key) = export_on(simulated, TODAY), flagged_in(desk, "BIO101", "HIS110")
    theirs, ravi = export["enrolments"].query(f"learner_id == '{who}'"), Client(desk, "ravi")
    page = words(ravi.get(f"learners/{key}"))
    assert theirs["email"].iloc[-1] in page
    assert all(f"{row.course} {row.term}" in page for row in theirs.itertuples())
    assert page.count('aria-label="Activity: on') == len(theirs.query("term == 'T3'"))
    assert page.count('aria-label="Score on each night') == 1
    unflagged = desk.sql(
        """select learner_key, learner_id from enrolment_details join learners using (learner_key)
        where course = 'BIO101' and is_running and learner_key not in (select learner_key from flags)"""
    )[0]
    page = words(ravi.get(f"learners/{unflagged['learner_key']}"))
    assert "Score on each" not in page
    handed = export["submissions"].merge(export["assessments"]).query("course == 'BIO101' and term == 'T3'")
    task = handed[handed["learner_id"] == unflagged["learner_id"]].dropna(subset="score").iloc[0]
    average = handed[handed["assessment_id"] == task["assessment_id"]]["score"].mean()
    cells = re.sub(r"<[^>]*>", " ", page).split()
    start = cells.index(task["assessment_id"])
    assert cells[start + 7 : start + 9] == [f"{task['score']:g}", f"{round(average, 1):g}"]


def test_a_tutor_refers_their_own_learners_sees_no_score_and_sees_it_taken_up(desk):
    tara, ravi, (who, key) = Client(desk, "tara"), Client(desk, "ravi"), flagged_in(desk, "BIO101")
    assert tara.get("").url.path == "/threshold/refer"
    seen = [words(tara.get("refer", params={"search": who}))]
    empty = tara.submit(f"refer?search={who}", learner_key=key, action="refer", note=" ")
    assert (empty.status_code, "needs a note" in empty.text) == (422, True)
    token = tara.token()
    for _ in range(2):
        seen.append(words(tara.submit("refer", learner_key=key, action="refer", note="Stopped coming", token=token)))
    assert seen[-1].count("Waiting for an adviser") == 1
    assert "referred by tara" in words(ravi.get(""))
    ravi.submit("", learner_key=key, action="confirm", note="A private note")
    seen.append(words(tara.get("refer")))
    assert "Taken up" in seen[-1]
    assert not [page for page in seen if re.search(r"[Ss]core|[Ff]lag|private note", page)]
    assert tara.submit("refer", learner_key=key, action="dismiss").status_code == 403

    tara.submit("refer", learner_key=key, action="refer", note="The wrong learner")
    first, review, *_, second = (row["entry_id"] for row in desk.sql("select entry_id from entry_rows order by 1"))
    undo = [tara.submit("refer", learner_key=key, action="undo", entry_id=it) for it in (review, first, second, second)]
    assert [answer.status_code for answer in undo] == [404, 409, 200, 200]
    assert ("wrong learner" in undo[-1].text, "referred by" in words(ravi.get(""))) == (False, False)


def test_reviewers_of_one_course_are_told_that_both_could_ring(desk):
    desk.hire("sam", "reviewer", reviewers=["Tutor of BIO101"])
    ravi, sam = Client(desk, "ravi"), Client(desk, "sam")
    key = ravi.cards()[0]
    ravi.submit("", learner_key=key, action="confirm")
    for path in ("contacts", f"learners/{key}"):
        assert "Also on the contact list of ravi." in words(sam.get(path))


def test_the_lead_sees_each_reviewers_work_and_moves_it_and_takes_that_back(desk):
    dana, ravi, mei = (Client(desk, name) for name in ("dana", "ravi", "mei"))
    reached, tried, *_ = ravi.cards()
    for key, result in ((reached, "reached"), (tried, "no-reply")):
        ravi.submit("", learner_key=key, action="confirm")
        ravi.submit("contacts", learner_key=key, action=result)
    desk("run", "--as-of", later(8))
    before, cases = (
        {client: everything_for(client) for client in (ravi, mei, dana)},
        ravi.cards() + ravi.cards(tab="silent"),
    )

    def row(name):
        cells = re.search(rf'<th scope="row">{name}</th>(.*?)</tr>', dana.get("team").text, re.DOTALL)[1]
        return re.findall(r"<td[^>]*>(.*?)</td>", cells)

    old = desk.export("flags").query("course == 'BIO101' and opened_on == @TODAY.isoformat()")
    assert row("ravi") == [str(len(cases)), str(len(old)), "8 days", "0", "1", "2", "1", "1"]
    assert row("All")[0] == str(len(desk.export("cases")))

    token = dana.token()
    for _ in range(2):
        moved = dana.submit("team", source="ravi", to="mei", most=3, token=token)
    assert "Gave 3 learners to mei, from ravi." in words(moved)
    assert ravi.cards() + ravi.cards(tab="silent") == cases[3:]
    everything = dana.submit("team", source="ravi", to="mei")
    assert (everything_for(ravi), everything_for(mei)) == (set(), before[ravi] | before[mei])
    assert f'data-learner="{tried}"' in mei.get("contacts").text
    ticked = dana.cards()[:2]
    assert "Gave 2 learners to ravi" in words(dana.submit("assignments", ticked=ticked, to="ravi"))
    assert ravi.cards() == ticked

    desk.hire("omar", "approver")
    omar = Client(desk, "omar")
    stale = omar.token()
    last = dana.submit("team", source="mei", to="dana")
    assert "dana gave" in words(omar.submit("team", source="ravi", to="mei", token=stale)).partition("Since this")[2]
    assert "nobody there to move" in dana.submit("team", source="mei", to="ravi").text
    assert "tara is not a reviewer" in dana.submit("team", source="ravi", to="tara").text
    assert everything.status_code == last.status_code == 200
    for each in desk.sql("select assignment_id from assignments order by 1"):  # not in the reverse of their order
        dana.submit(f"assignments/{each['assignment_id']}/undo")
    assert {client: everything_for(client) for client in before} == before


def test_every_route_keeps_each_role_to_its_own_learners(desk):
    """Every learner has been referred and confirmed, and most have a case again, so any list could show them."""
    everyone = learners(desk)
    desk.sql("insert into referrals (enrolment_key, referred_by, note) select enrolment_key, 'x', 'x' from scores")
    desk.sql("insert into reviews (referral_id, action, reviewer) select referral_id, 'confirm', 'x' from referrals")
    current = pd.DataFrame(
        desk.sql("select * from enrolment_details join learners using (learner_key) where is_current")
    )
    courses = {"ravi": "BIO101", "mei": "HIS110", "dana": "MAT120", "tara": "BIO101", "olga": "", None: ""}
    routes = [(method, route.path) for router in ROUTERS for route in router.routes for method in route.methods]
    routes += [(method, json_api.PATH + route.path) for route in json_api.router.routes for method in route.methods]
    assert len(routes) >= 20
    for name, course in courses.items():
        client, within = Client(desk, name), set(current[current["course"] == course]["learner_id"])
        outside = everyone.drop(list(within))
        who = next(each for each in desk.export("cases")["learner_id"] if each in outside.index)
        key, token = outside["learner_key"][who], client.token() if course else "none"
        before, shown, allowed = desk.everything(), set(), set()
        for method, route in routes:
            path = route.format(learner_key=key, assignment_id=1).lstrip("/")
            if method == "GET":
                queries = [{}, {"search": "a"}, {"search": who[1:]}, {"done": 1, "about": key}, {"limit": 1000}]
                answers = [
                    client.get(path, params=query, follow_redirects=False)
                    for query in queries[: 1 + 4 * ("report" not in path and "decision" not in path)]
                ]
            elif route.startswith(json_api.PATH):
                answers = [client.entries({"learner_id": who, "action": it, "note": "x"}) for it in ("refer", "note")]
                assert [answer.text.count(who) for answer in answers] in ([0, 0], [1, 1])  # as it was sent
            else:
                form = {"token": token, "learner_key": key, "ticked": key, "note": "x", "to": "nobody", "why": ""}
                actions = ("refer", "confirm", "reached", "note", "do-not-contact", "undo")
                form |= {"to": "mei"} if route == "/assignments" else {}
                answers = [
                    client.post(path, data=form | {"action": it}) for it in actions[: 1 + 5 * ("decision" not in path)]
                ]
            assert not [answer for answer in answers if answer.status_code >= 500]
            if method == "GET" or not route.startswith(json_api.PATH):
                shown |= {found for answer in answers for found in re.findall(r"\b\d{6}A\b", answer.text)}
            allowed |= {(method, route) for answer in answers if answer.status_code == 200}
            names = "|".join(rf"{each}\b" for each in outside["name"])
            assert not [answer.url for answer in answers if re.search(names, answer.text)]
        assert shown <= within
        assert bool(shown) == bool(course)
        assert desk.everything() == before
        assert {method for method, _ in allowed} <= {"GET"}
        paths = {route for _, route in allowed}
        assert ("/team" in paths, "/refer" in paths) == (name == "dana", name == "tara")
        assert paths == {"/refer"} if name == "tara" else bool(paths) == bool(course)


def test_the_actor_is_the_login_and_markup_stays_text(desk, simulated):
    export = export_on(simulated, TODAY)
    desk.load_folder(export | {"enrolments": export["enrolments"].assign(name=MARKUP + export["enrolments"]["name"])})
    desk.hire("ravi", "reviewer", reviewers=[f"Tutor of {course}" for course in ("BIO101", "HIS110", "MAT120")])
    ravi, tara, (who, key) = Client(desk, "ravi"), Client(desk, "tara"), flagged_in(desk, "BIO101", "HIS110")
    pages = [tara.submit("refer", learner_key=key, action="refer", note=MARKUP), ravi.get("")]
    pages += [ravi.submit("", learner_key=key, action="snooze", until="2001-01-01", note='">' + MARKUP)]
    pages += [ravi.submit(f"learners/{key}", learner_key=key, action="confirm", note=MARKUP, by="dana")]
    pages += [ravi.get("contacts"), ravi.get("", params={"search": MARKUP})]
    assert desk.sql("select distinct reviewer::text, note from reviews") == [{"reviewer": "ravi", "note": MARKUP}]
    for page in pages:
        assert ("&lt;img src=x" in page.text, MARKUP in page.text) == (True, False)
    assert all("grading; admission" in page.text and "10 Mar 2025" in page.text for page in pages[1:])
    assert ravi.get("contacts.csv").content.decode("utf-8-sig") == desk("export", "contacts").out
    assert who in desk("export", "contacts").out


def test_a_form_needs_its_own_users_token_and_gives_back_the_note(desk):
    ravi, stranger = Client(desk, "ravi"), Client(desk, None)
    form = {"learner_key": ravi.cards()[0], "action": "confirm", "note": "Long thought"}
    for client, token in ((ravi, ""), (ravi, "ravi"), (ravi, Client(desk, "dana").token()), (stranger, ravi.token())):
        refused = client.post("", data=form | {"token": token}, headers={"Referer": "http://a/threshold/?tab=silent"})
        assert refused.status_code == (403 if client is ravi else 401)
        assert ("Long thought" in refused.text, 'href="/threshold/?tab=silent"' in refused.text) == (True, True)
    assert desk.sql("select * from reviews") == []


def test_a_case_that_a_night_has_changed_is_shown_again_before_it_is_settled(desk):
    desk.hire("ravi", "reviewer", reviewers=[f"Tutor of {course}" for course in ("BIO101", "HIS110", "MAT120")])
    ravi, flags = Client(desk, "ravi"), desk.export("flags").drop_duplicates("learner_id", keep=False)
    flag = flags[flags["learner_id"].isin(desk.export("scores").query("learner_id.duplicated()")["learner_id"])].iloc[0]
    form = {"learner_key": learners(desk)["learner_key"][flag["learner_id"]], "case": f"flag {flag['flag_id']}"}
    token = ravi.token()
    desk.approve(chosen_threshold=0)
    desk("run", "--as-of", TODAY)
    refused = ravi.submit("", **form, action="dismiss", token=token)
    assert (refused.status_code, "has joined this case" in refused.text) == (409, True)
    assert desk.sql("select * from reviews") == []


def test_only_an_approver_decides_and_only_on_the_figures_shown(desk):
    record = {
        "chosen_threshold": "0.6",
        "why": "Fewer, surer flags",
        "must_not_be_used_for": "grading\r\n\r\nfunding",
        "human_in_the_loop": "Advisers",
    }
    ravi, dana = Client(desk, "ravi"), Client(desk, "dana")
    assert ravi.submit("decision", sweep_id=1, **record).status_code == 403
    assert ravi.submit("decision/revoke", why="x").status_code == 403
    refused = dana.submit("decision", sweep_id=1, **record | {"chosen_threshold": "nan"})
    assert (refused.status_code, "Fewer, surer flags" in refused.text) == (422, True)
    desk("sweep", "--as-of", later(1))
    assert "figures have changed" in dana.submit("decision", sweep_id=1, **record).text
    dana.submit("decision", sweep_id=2, **record)
    latest = desk.json("status")["decision"]
    assert (latest["decision_id"], latest["approved_by"]) == (3, "dana")
    assert latest["must_not_be_used_for"] == ["grading", "funding"]

    dana.submit("decision/revoke", why="Wrong term")
    desk("run", "--as-of", later(1), code=3)
    page = ravi.get("").text
    assert "was revoked by dana" in page
    assert "The night failed" in page
    assert ravi.flags() == []
