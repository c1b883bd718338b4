"""One case, one action and one row for each learner, from the commands and from SQL."""

import csv
import io
import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from support import TODAY, export_on, later, learners_table, with_cells, without_rows

from threshold_core.api import reviewing
from threshold_core.api.session import connect
from threshold_core.domain.case import Request
from threshold_core.domain.errors import BadInput, ThresholdError

COLUMNS_OF_0_1_0 = (
    "flag_id learner_id course term score threshold as_of status decision_id must_not_be_used_for reasons name email "
    "phone confirmed_by confirmed_at last_contacted_at"
)
GUARDS = "append-only|through a review|violates|cannot insert into view|Only a confirmation|no flag or|named person"


def with_several_flags(desk):
    flags = desk.export("flags")
    who = flags["learner_id"].mode()[0]
    theirs = flags[flags["learner_id"] == who]
    assert len(theirs) > 1
    return who, theirs


def never_flagged(desk):
    return sorted(set(desk.export("scores")["learner_id"]) - set(desk.export("flags")["learner_id"]))


def act(desk, who, action, *options, by="Ravi", code=0):
    return desk("review", "--learner", who, action, "--by", by, *options, code=code)


def history(desk):
    return desk.export("history")[["by", "action", "result", "note"]].values.tolist()


def test_a_learner_is_one_case_one_action_and_one_row(desk):
    flags, cases = desk.export("flags"), desk.export("cases").set_index("learner_id")
    by_learner = flags.groupby("learner_id")
    assert len(cases) == by_learner.ngroups < len(flags)
    assert cases["score"].sort_index().equals(by_learner["score"].max())
    assert cases["courses"].to_dict() == by_learner["course"].agg(lambda courses: "; ".join(sorted(courses))).to_dict()

    who, theirs = with_several_flags(desk)
    assert "is on the contact list" in act(desk, who, "confirm", "--note", "Ring after 5").out
    assert who not in {*desk.export("cases")["learner_id"], *desk.export("flags")["learner_id"]}
    contacts = desk.export("contacts")
    assert list(contacts.columns) == [*COLUMNS_OF_0_1_0.split(), "courses", "note", "attempts", "question"]
    assert contacts[["flag_id", "score", "courses", "note", "attempts"]].values.tolist() == [
        [*theirs.iloc[0][["flag_id", "score"]], cases["courses"][who], "Ring after 5", 0]
    ]
    assert sorted(desk.export("history")["flag_id"]) == sorted(theirs["flag_id"])
    assert "no open case. Ravi confirmed" in act(desk, who, "confirm", by="Mei", code=2).err


def test_a_learner_stays_on_the_list_until_they_are_reached_whichever_flag_is_named(desk):
    who, theirs = with_several_flags(desk)
    assert "Only a confirmation" in act(desk, who, "contacted", code=2).err
    act(desk, who, "confirm")
    for result in ("no-reply", "no-reply", "wrong-details"):
        act(desk, who, "contacted", "--result", result, by="Mei")
    assert desk.export("contacts")[["attempts", "confirmed_by"]].values.tolist() == [[3, "Ravi"]]
    desk("review", theirs["flag_id"].iloc[-1], "contacted", "--by", "Mei", "--note", "Will see her tutor")
    assert desk.export("contacts").empty
    act(desk, who, "contacted", "--note", "She rang back")
    act(desk, who, "note", "--note", "Saw her tutor")
    assert history(desk)[len(theirs) :] == [
        ["Mei", "contacted", "no-reply", ""],
        ["Mei", "contacted", "no-reply", ""],
        ["Mei", "contacted", "wrong-details", ""],
        ["Mei", "contacted", "reached", "Will see her tutor"],
        ["Ravi", "contacted", "reached", "She rang back"],
        ["Ravi", "note", "", "Saw her tutor"],
    ]
    counts = desk.json("status")["learners"]
    assert [counts[key] for key in ("confirmed", "reached", "tried", "to_contact")] == [1, 1, 0, 0]
    assert "takes a result" in act(desk, who, "dismiss", "--result", "reached", code=2).err


def test_a_mail_merge_written_for_the_first_release_works_and_writes_to_each_learner_once(desk):
    flags, (who, theirs) = desk.export("flags"), with_several_flags(desk)
    flags = flags[flags["learner_id"].isin([who, *flags["learner_id"][:15]])]
    for flag_id in flags["flag_id"]:
        desk("review", flag_id, "confirm", "--by", "Ravi")
    rows = desk.sql(f"select {', '.join(COLUMNS_OF_0_1_0.split())} from contact_list")
    exported = list(csv.DictReader(io.StringIO(desk("export", "contacts").out)))
    assert sorted(row["learner_id"] for row in exported) == sorted(set(flags["learner_id"]))
    assert all(row["email"] and row["reasons"] and row["status"] == "confirmed" for row in rows)
    for row in rows:
        assert desk.json("review", row["flag_id"], "contacted", "--by", "The merge")["status"] == "contacted"
    assert desk.export("contacts").empty
    for flag_id in theirs["flag_id"]:  # as from a list that was taken before the upgrade
        desk("review", flag_id, "contacted", "--by", "The merge")
    assert (desk.export("history")["action"] == "contacted").sum() == len(rows)


@pytest.mark.parametrize("correction", [("undo",), ("confirm", "--correct"), "by its flag"])
def test_a_corrected_contact_no_longer_counts(desk, correction):
    who, theirs = with_several_flags(desk)
    act(desk, who, "confirm")
    act(desk, who, "contacted")
    if correction == "by its flag":
        desk("review", theirs["flag_id"].iloc[-1], "confirm", "--by", "Ravi")
    else:
        act(desk, who, *correction)
    [contact] = desk.json("export", "contacts")["rows"]
    assert (contact["last_contacted_at"], contact["attempts"]) == (None, 0)
    assert contact["courses"] == sorted(theirs["course"])
    assert ["Ravi", "contacted", "undone", ""] in history(desk)
    assert desk.json("status")["learners"]["reached"] == 0


def test_an_undo_reopens_the_case_and_stays_in_the_history(desk):
    who, theirs = with_several_flags(desk)
    before = desk.export("cases")
    for action in ("confirm", "dismiss", "snooze"):
        act(desk, who, action)
        assert "needs --correct" in act(desk, who, "undo", by="Mei", code=2).err
        assert "is in the queue" in act(desk, who, "undo").out
        assert desk.export("cases").equals(before)
        assert desk.export("contacts").empty
    assert [row[2] for row in history(desk)] == (["undone"] * len(theirs) + [""]) * 3
    assert "no such entry" in act(desk, who, "undo", code=2).err
    act(desk, who, "do-not-contact")
    assert "and not undone" in act(desk, who, "undo", code=2).err


def test_an_undo_takes_back_a_note_or_a_referral_and_not_the_review_before_it(desk):
    who, other = desk.export("cases")["learner_id"][0], never_flagged(desk)[0]
    act(desk, who, "confirm")
    act(desk, who, "note", "--note", "About somebody else")
    assert "Undid the note" in act(desk, who, "undo", by="RAVI").out
    assert desk.export("contacts")["learner_id"].tolist() == [who]
    desk("refer", other, "--by", "Tara", "--note", "The wrong learner")
    assert "Undid the referral" in act(desk, other, "undo", by="Tara").out
    assert other not in set(desk.export("cases")["learner_id"])
    assert ["Tara", "refer", "undone", "The wrong learner"] in history(desk)
    desk.approve(chosen_threshold=0)
    desk("run", "--as-of", TODAY)
    assert other in set(desk.export("flags")["learner_id"])  # nobody reviewed them, so they do not rest


def test_a_snooze_keeps_other_courses_back_only_while_it_stands_and_for_28_days_at_most(desk):
    flags, courses = desk.export("flags"), desk.export("scores").groupby("learner_id").size()
    single = flags.drop_duplicates("learner_id", keep=False)
    single = single[courses[single["learner_id"]].to_numpy() > 1]
    (_, long_ago), (_, lately), (_, closes) = single.iloc[[0, 1, -1]].iterrows()
    for flag, days_ago in ((long_ago, 29), (lately, 26), (closes, 0)):
        desk.sql(
            """insert into reviews (flag_id, action, reviewer, snoozed_until, reviewed_at)
            values (%(flag_id)s, 'snooze', 'Ravi', '2099-01-01', now() - %(days)s * interval '1 day')""",
            flag_id=flag["flag_id"],
            days=days_ago,
        )
    for threshold in (closes["score"] + 0.001, 0):
        desk.approve(chosen_threshold=threshold)
        desk("run", "--as-of", TODAY)
    queued = desk.export("flags").groupby("learner_id").size()
    assert [flag["learner_id"] in queued for flag in (long_ago, lately, closes)] == [True, False, True]
    assert queued[closes["learner_id"]] == courses[closes["learner_id"]] - 1


def test_the_rest_is_the_learners_and_a_new_course_does_not_end_it(desk, simulated):
    """Lowering the threshold flags everybody's other courses."""
    courses = desk.export("scores").groupby("learner_id").size()
    flags = desk.export("flags").groupby("learner_id").size()
    leaving = set(export_on(simulated, later(28))["enrolments"].dropna(subset="withdrawn_on")["learner_id"])
    dismissed, snoozed, untouched, *_ = (who for who in flags.index if flags[who] < courses[who] and who not in leaving)
    referred = min(set(never_flagged(desk)) - leaving)
    desk("refer", referred, "--by", "Tara", "--note", "Seems low")
    for who, action in ((dismissed, "dismiss"), (snoozed, "snooze"), (referred, "confirm")):
        act(desk, who, action)
    desk.approve(chosen_threshold=0)

    def opened_on(day):
        desk.night(export_on(simulated, later(day)), later(day))
        new = desk.sql("select learner_id from flag_details where opened_on = %(it)s", it=later(day))
        return {row["learner_id"] for row in new} & {dismissed, snoozed, untouched, referred}

    assert [opened_on(day) for day in (1, 27, 28)] == [{untouched}, set(), {dismissed, referred}]


def test_a_referral_needs_no_decision_and_a_confirmation_like_any_other(threshold, simulated):
    export = export_on(simulated, TODAY)
    threshold.load_folder(export)
    who = export["enrolments"].query("term == 'T3' and withdrawn_on.isna()")["learner_id"].iloc[0]
    assert "needs a note" in threshold("refer", who, "--by", "Tara", "--note", " ", code=2).err
    assert "No learner" in threshold("refer", "nobody", "--by", "Tara", "--note", "x", code=2).err
    assert "ART is not among" in threshold("refer", who, "--by", "Tara", "--note", "x", "--course", "ART", code=2).err
    for _ in range(2):
        threshold("refer", who, "--by", "Tara", "--note", "Has stopped coming")
    assert threshold.export("cases")[["learner_id", "score", "referred_by"]].values.tolist() == [[who, "", "Tara"]]
    assert threshold.export("contacts").empty
    act(threshold, who, "contacted", code=2)
    act(threshold, who, "confirm")
    [contact] = threshold.json("export", "contacts")["rows"]
    assert [contact[key] for key in ("flag_id", "score", "term", "confirmed_by")] == [None, None, "T3", "Ravi"]
    assert "stopped coming" not in str(contact)  # a mail merge might send it to the learner
    act(threshold, who, "contacted")
    assert threshold.export("contacts").empty
    assert [row[1] for row in history(threshold)] == ["refer", "confirm", "contacted"]
    assert threshold.sql("select from flags") == []


def test_a_referral_joins_a_case_and_outlasts_its_decision(desk):
    who, theirs = with_several_flags(desk)
    act(desk, who, "snooze", by="Mei")
    desk("refer", who, "--by", "Tara", "--note", "Upset in class")
    first = desk.export("cases").iloc[0]
    assert (first["learner_id"], float(first["score"])) == (who, theirs["score"].max())
    assert first["courses"] == "; ".join(sorted(theirs["course"]))
    desk("revoke", "--by", "Dana", "--why", "A pause")
    assert desk.export("cases")[["learner_id", "score"]].values.tolist() == [[who, ""]]
    desk.approve(chosen_threshold=0.2)
    desk("run", "--as-of", TODAY)
    act(desk, who, "confirm")
    assert desk.export("contacts")["flag_id"].tolist() == [theirs["flag_id"].iloc[0]]


def test_a_referred_learner_leaves_the_list_with_their_term_and_not_with_one_course(desk, simulated):
    export = export_on(simulated, later(1))
    staying = export["enrolments"].query("term == 'T3' and withdrawn_on.isna()")
    who = min(set(staying["learner_id"][staying.duplicated("learner_id")]) & set(never_flagged(desk)))
    course = staying.query("learner_id == @who")["course"].iloc[0]
    desk("refer", who, "--by", "Tara", "--note", "Seems low", "--course", course.lower())
    act(desk, who, "confirm")
    theirs = f"learner_id == '{who}' and term == 'T3'"
    desk.load_folder(without_rows(export, "enrolments", f"{theirs} and course == '{course}'"))
    assert desk.export("contacts")["learner_id"].tolist() == [who]
    desk.load_folder(with_cells(export, "enrolments", theirs, withdrawn_on=later(-1)))
    assert desk.export("contacts").empty


def test_a_referred_learner_has_a_place_so_their_waiting_flags_open(desk):
    desk.approve(chosen_threshold=0, per_week=1)
    desk("run", "--as-of", later(1))
    waiting = desk.sql("select learner_id from flag_details where status = 'waiting' order by score")[0]["learner_id"]
    desk("refer", waiting, "--by", "Tara", "--note", "Seems low")
    arrived = desk.json("status")["flags"]["arrived_this_week"]
    desk("run", "--as-of", later(2))
    assert waiting in set(desk.export("flags")["learner_id"])
    assert desk.json("status")["flags"]["arrived_this_week"] == arrived


def test_plain_sql_puts_nobody_on_the_list_without_a_named_confirmation_or_after_an_opt_out(desk):
    flagged, referred = desk.export("flags")["learner_id"][0], never_flagged(desk)[0]
    desk("refer", referred, "--by", "Tara", "--note", "Seems low")
    act(desk, flagged, "dismiss")
    referral, review = "(select max(referral_id) from referrals)", "(select min(review_id) from reviews)"
    before = desk.everything()
    for statement in (
        "update referrals set status = 'confirmed'",
        "update referrals set status = 'closed'",
        "update referrals set enrolment_key = 1",
        "update referrals set learner_key = 1",
        "update referrals set note = 'Another'",
        "delete from referrals",
        "truncate referrals cascade",
        "update flags set status = 'confirmed'",
        "update reviews set action = 'confirm'",
        "update reviews set learner_key = 1",
        "insert into contact_list (learner_id) values ('x')",
        "insert into history (learner_id, action) values ('x', 'confirm')",
        f"insert into reviews (referral_id, action, reviewer) values ({referral}, 'confirm', ' ')",
        f"insert into reviews (referral_id, action, reviewer) values ({referral}, 'confirm', null)",
        f"insert into reviews (referral_id, action, reviewer) values ({referral}, 'contacted', 'Ravi')",
        f"insert into reviews (referral_id, flag_id, action, reviewer) values ({referral}, 9, 'confirm', 'Ravi')",
        "insert into reviews (learner_key, action, reviewer) values (1, 'confirm', 'Ravi')",
        f"insert into reviews (undoes, action, reviewer) values ({review}, 'undo', '')",
        "insert into referrals (enrolment_key, referred_by, note) values (1, '', 'x')",
    ):
        with pytest.raises(ThresholdError, match=GUARDS):
            desk.sql(statement)
    assert desk.everything() == before
    desk.sql("insert into referrals (enrolment_key, referred_by, note, status) values (1, 'X', 'x', 'confirmed')")
    assert desk.export("contacts").empty

    for who in (flagged, referred):
        act(desk, who, "do-not-contact", by="Mei")
    desk.sql(f"insert into reviews (undoes, action, reviewer) values ({review}, 'undo', 'Ravi')")
    desk.sql(
        """insert into reviews (flag_id, referral_id, learner_key, action, reviewer, corrects)
        select flag_id, referral_id, 1, 'confirm', 'Ravi', true from concerns
        where learner_key in (select learner_key from opt_outs)"""
    )
    assert desk.export("contacts").empty
    for statement in ("delete from opt_outs", "insert into opt_out_lifts (opt_out_id) select opt_out_id from opt_outs"):
        with pytest.raises(ThresholdError, match=GUARDS):
            desk.sql(statement)
    for who in (flagged, referred):
        act(desk, who, "may-contact", by="Mei")
    assert set(desk.export("contacts")["learner_id"]) == {flagged, referred}


def test_a_reading_role_sees_cases_and_history_and_no_other_table(desk):
    who, _ = with_several_flags(desk)
    act(desk, who, "confirm")
    desk("grant-reading", "reader")
    for view in ("cases", "history", "contact_list", "review_queue"):
        assert desk.sql(f"set role reader; select * from {view}") > 0
    for table in ("referrals", "reviews", "concern_states"):
        with pytest.raises(ThresholdError, match="permission denied"):
            desk.sql(f"set role reader; select * from {table}")


def test_times_are_the_colleges(desk):
    who, _ = with_several_flags(desk)
    desk.configure('time_zone = "Asia/Kathmandu"')
    act(desk, who, "confirm")
    at = datetime.fromisoformat(desk.export("history")["at"][0])
    assert at.utcoffset() == ZoneInfo("Asia/Kathmandu").utcoffset(at)
    assert desk.export("contacts")["confirmed_at"][0].endswith("+05:45")
    assert f"{at:%F %R} +0545 Ravi: confirm" in desk("audit", who).out


def expected_of(entries, flags):
    """Worked out afresh from one learner's standing entries: whether they have a case, and the row on the list."""
    unreviewed, listed, attempts, opted_out = bool(flags), False, 0, False
    for action in entries:
        unreviewed = unreviewed or action == "refer"
        if action == "confirm":
            attempts, unreviewed, listed = attempts * listed, False, True
        elif action == "dismiss":
            unreviewed, listed = False, listed and unreviewed
        listed, attempts = listed and action != "reached", attempts + (action == "no-reply")
        opted_out = {"do-not-contact": True, "may-contact": False}.get(action, opted_out)
    return unreviewed, attempts if listed and not opted_out else None


def test_random_casework_ends_with_the_cases_and_the_list_that_its_entries_imply(desk):
    rng, flags = random.Random(14), desk.export("flags").groupby("learner_id").size()
    everyone = [*flags.nlargest(4).index, *never_flagged(desk)[:2]]
    keys = {row["learner_id"]: row["learner_key"] for row in desk.sql("select * from learners")}
    standing, stored = {who: [] for who in everyone}, set()
    actions = [
        "confirm",
        "dismiss",
        "reached",
        "no-reply",
        "no-reply",
        "refer",
        "do-not-contact",
        "may-contact",
        "undo",
    ]
    with connect(desk.url) as session:
        for turn in range(250):
            who, action = rng.choice(everyone), rng.choice(actions)
            if action == "undo" and standing[who][-1:] in ([], ["do-not-contact"], ["may-contact"]):
                continue
            result = action if action in ("reached", "no-reply") else None
            try:
                reviewing.enter(
                    session, keys[who], Request("contacted" if result else action, "R", str(turn), None, result)
                )
            except BadInput:
                continue
            stored.add(action)
            standing[who] = standing[who][:-1] if action == "undo" else [*standing[who], action]
            has_case, attempts = expected_of(standing[who], flags.get(who, 0))
            found = session.db.rows(
                """select exists (select from cases where learner_id = %(it)s) as has_case,
                (select attempts from contact_list where learner_id = %(it)s)""",
                it=who,
            )
            assert found == [{"has_case": has_case, "attempts": attempts}], standing[who]
    assert stored == set(actions)


def test_a_referral_works_for_one_undated_table(threshold):
    threshold.load_table(learners_table())
    for who in ("L0001", "L0499"):  # one who has their outcome, and one who has not
        threshold("refer", who, "--by", "Tara", "--note", "Asked for help")
        act(threshold, who, "confirm")
    assert threshold.export("contacts")[["learner_id", "courses"]].values.tolist() == [["L0001", ""], ["L0499", ""]]
