"""The pace's promises, over random nights: for the policy by itself, and for real nights in PostgreSQL."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TODAY, later, learners_table

from threshold_core.domain.dates import day_number
from threshold_core.domain.errors import ThresholdError
from threshold_core.evaluation.term import replay
from threshold_core.policy.flagging import Clocks, EarlierFlags, Scored, decide
from threshold_core.policy.pace import Pace, highest


@dataclass
class Referee:
    """Watches the flags before and after each night, and keeps its own count of who arrived and who waited."""

    arrivals: Counter
    waiting_since: dict

    def check(self, night, threshold, per_week, enrolments):
        """`enrolments` has `learner`, `score`, and `before` and `after`: none, waiting, open or reviewed."""
        rests = enrolments["learner"].isin(enrolments.query("before == 'reviewed'")["learner"])
        rows = enrolments[~rests | (enrolments["before"] != "none") | (enrolments["after"] != "none")]
        rows = rows.query("before != 'reviewed'")
        flagged = rows["score"] >= threshold
        assert (flagged == rows["after"].isin(["open", "waiting"])).all(), "a flag is lost, or has not closed"
        assert rows.query("before == 'open' and after == 'waiting'").empty

        had_a_place = rows["learner"].isin(rows.query("before == 'open'")["learner"])
        assert rows[had_a_place].query("after == 'waiting'").empty, "a further flag has to wait"
        best = rows[~had_a_place & flagged].groupby(["after", "learner"])["score"].max()
        arrived, waiting = (best.get(status, pd.Series(dtype=float)) for status in ("open", "waiting"))
        assert arrived.index.intersection(waiting.index).empty
        assert not arrived.min() < waiting.max(), "a lower score went first"

        self.arrivals[night] += len(arrived)
        this_week = sum(self.arrivals[night - ago] for ago in range(7))
        self.waiting_since = {key: self.waiting_since.get(key, night) for key in rows.query("after == 'waiting'").index}
        if per_week is None:
            assert waiting.empty
            return
        assert arrived.empty or this_week <= per_week, "seven days exceed the pace"
        if night - min(self.waiting_since.values(), default=night) >= 6:
            assert this_week >= per_week, "a place is unused while somebody has waited a week"


def random_nights(rng, nights, paces):
    """Each has its days since the last (none for a rerun), its threshold and its pace. Most keep the decision."""
    threshold, per_week = 0.3, paces[0]
    for _ in range(nights):
        if rng.random() < 0.2:
            threshold, per_week = float(rng.choice([0.2, 0.3, 0.5])), paces[rng.integers(len(paces))]
        yield int(rng.choice([0, 1, 1, 1, 1, 2, 3, 8])), threshold, per_week


@settings(max_examples=25)
@given(st.integers(0, 2**32), st.lists(st.integers(1, 30), min_size=1, max_size=3), st.booleans())
def test_the_policy_keeps_its_promises(seed, paces, sometimes_none):
    rng, size, night, referee = np.random.default_rng(seed), 150, 0, Referee(Counter(), {})
    learner, level, earlier = rng.integers(0, 100, size), rng.random(size), EarlierFlags.none(size)
    arrivals = Counter()
    for gap, threshold, per_week in random_nights(rng, 20, paces + [None] * sometimes_none):
        night += gap
        score = np.where(rng.random(size) < 0.03, np.nan, (level + rng.normal(0, 0.05, size)).clip(0, 1).round(2))
        since = night - max((date for date in arrivals if date < night), default=night - 1)
        pace = per_week and Pace(per_week, [arrivals[date] for date in range(night - 6, night + 1)], since)
        verdict = decide(Scored(score, learner, *np.zeros((2, size), bool)), threshold, earlier, Clocks(night, 0), pace)
        arrivals[night] += verdict.arrivals
        is_open, states = verdict.opens | verdict.stays, ["open", "waiting", "reviewed"]
        before = np.select([earlier.is_open, earlier.waiting_since >= 0, earlier.reviewed_score >= 0], states, "none")
        after = np.select([is_open, verdict.waits], states[:2], "none")
        enrolments = pd.DataFrame({"learner": learner, "score": score, "before": before, "after": after})
        referee.check(night, threshold, per_week, enrolments)
        assert arrivals[night] == referee.arrivals[night]

        reviewed = is_open & (rng.random(size) < 0.5)
        earlier.is_open[:], earlier.reviewed_score[reviewed] = is_open & ~reviewed, 2  # which no score can rise above
        earlier.waiting_since[:] = np.where(verdict.waits, np.fmin(earlier.waiting_since, night), np.nan)


def statuses(threshold):
    flags = threshold.sql("select enrolment_key, status from flags where status <> 'closed' order by flag_id")
    return {flag["enrolment_key"]: flag["status"].replace("dismissed", "reviewed") for flag in flags}


@pytest.mark.drill
def test_real_nights_keep_the_same_promises(threshold, simulated):
    rng, day, referee, in_force, most_waiting = np.random.default_rng(3), -28, Referee(Counter(), {}), None, 0
    threshold.load_folder(simulated)
    threshold("sweep", "--as-of", later(day), "--at", 0.5)
    for gap, *choice in random_nights(rng, 14, [10, 4, 25]):
        day += gap
        if choice != in_force:
            threshold.approve(chosen_threshold=choice[0], per_week=choice[1])
        in_force, before = choice, statuses(threshold)
        most_waiting = max(most_waiting, threshold.json("run", "--as-of", later(day))["waiting"])
        after = statuses(threshold)
        enrolments = pd.DataFrame(
            threshold.sql(
                """select enrolment_key, learner_key as learner, score from enrolments left join
                (select * from scores where sweep_id = (select sweep_id from latest_night)) s using (enrolment_key)"""
            )
        ).set_index("enrolment_key")
        enrolments = enrolments.assign(before=pd.Series(before), after=pd.Series(after))
        referee.check(day_number(later(day)), *choice, enrolments.fillna({"before": "none", "after": "none"}))
        assert len(threshold.export("flags")) == list(after.values()).count("open")
        threshold.sql(
            """insert into reviews (flag_id, action, reviewer)
            select flag_id, 'dismiss', 'Ravi' from review_queue where mod(flag_id, 2) = 0"""
        )
    assert most_waiting > 50
    assert threshold.sql("select from flags where status = 'closed' and opened_on is null")


@pytest.mark.parametrize("per_week", [1, 3, 8, 100])
def test_a_backlog_is_spread_evenly_over_the_nights(per_week):
    arrivals = replay(np.full((21, 400), 0.9), np.arange(400), 0.5, [per_week] * 21, by_rules=False).arrivals
    assert arrivals.max() - arrivals.min() <= 1
    assert set(np.convolve(arrivals, np.ones(7, int), "valid")) == {per_week}


@pytest.mark.parametrize(("others", "later_score", "returns"), [(0, 0.97, True), (30, 0.97, False), (30, 0.99, True)])
def test_while_others_wait_a_reviewed_learner_needs_a_far_higher_score_to_return(others, later_score, returns):
    scores = np.full((40, 1 + others), 0.6)
    scores[:, 0] = np.where(np.arange(40) < 10, 0.9, later_score)
    opened = replay(scores, np.arange(1 + others), 0.5, [2] * 40, by_rules=False).opened
    assert [night for night, who in enumerate(opened) if 0 in who] == [0, 28][: 1 + returns]


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from([0, 0.5, 0.6, 1]))), st.integers(0, 12))
def test_the_highest_learners_are_those_of_a_plain_sort(pairs, most):
    learner, scores = np.array([who for who, _ in pairs], int), np.array([score for _, score in pairs], float)
    in_order = dict.fromkeys(who for who, _ in sorted(pairs, key=lambda pair: (-pair[1], pair[0])))
    assert highest(learner, scores, most).tolist() == list(in_order)[:most]


@pytest.fixture
def paced(threshold):
    """One table, after its first night at 14 a week."""
    threshold.load_table(learners_table())
    threshold.decide(TODAY, chosen_threshold=0.3, per_week=14, max_flagged=14)
    threshold.first_night = threshold.json("run", "--as-of", TODAY)
    threshold.waiting = threshold.sql("select * from flag_details where status = 'waiting' order by score desc")
    return threshold


def test_a_pace_fills_the_queue_where_a_limit_would_write_nothing(paced):
    flagged = int((paced.scores() >= 0.3).sum())
    assert (paced.first_night["opened"], paced.first_night["waiting"]) == (2, flagged - 2)
    assert paced.export("flags")["score"].tolist() == paced.scores().nlargest(2).tolist()
    assert (
        f"2 learners reached the queue in the last seven days; {flagged - 2} more wait for a place"
        in paced("status").out
    )
    assert paced.json("run", "--as-of", later(7))["opened"] == 14  # a college that runs it once a week gets its week's
    assert paced.export("flags")["opened_on"].value_counts().to_dict() == {str(later(7)): 14, str(TODAY): 2}

    paced.approve(chosen_threshold=0.3)
    assert paced.json("run", "--as-of", later(7))["waiting"] == 0
    assert len(paced.export("flags")) == len(paced.sql("select from flags")) == flagged


def test_nothing_frees_a_place_but_time(paced):
    first = paced.export("flags").iloc[0]
    paced("erase", first["learner_id"], "--by", "Priya")
    paced("revoke", "--by", "Dana", "--why", "A second thought")
    paced.decide(TODAY, chosen_threshold=0.3, per_week=14)
    assert paced.json("run", "--as-of", TODAY)["opened"] == 0
    assert paced.json("run", "--as-of", later(-1))["replay"]
    assert paced.json("run", "--as-of", later(1))["opened"] == 2


def test_a_waiting_flag_takes_no_review_and_a_learner_who_opts_out_gives_up_their_turn(paced):
    flag = paced.waiting[0]
    for action in ("confirm", "dismiss", "snooze"):
        assert "waiting for a place" in paced("review", flag["flag_id"], action, "--by", "Ravi", code=2).err
    opted_out = paced.json("review", flag["flag_id"], "do-not-contact", "--by", "Ravi")
    assert (opted_out["status"], opted_out["do_not_contact"]) == ("waiting", True)
    assert f"waiting for a place from {TODAY}, never before a reviewer" in paced("audit", flag["learner_id"]).out
    paced("run", "--as-of", later(1))
    assert paced.export("flags")["flag_id"].tolist()[2:] == [next_up["flag_id"] for next_up in paced.waiting[1:3]]


def test_catching_up_never_trips_the_brake_but_an_ordinary_night_does(paced):
    paced.approve(chosen_threshold=0.3, per_week=14, max_flagged=5)
    assert [paced.json("run", "--as-of", later(day))["opened"] for day in (2, 5, 6)] == [4, 2, 2]
    assert (
        "2 new flags, which is over max_flagged" in paced.approve(chosen_threshold=0.3, per_week=14, max_flagged=1).err
    )
    paced("run", "--as-of", later(7), code=3)


def test_postgresql_keeps_a_waiting_flag_from_skipping_the_gate_or_the_review(paced):
    to_open = "update flags set status = 'open', opened_on = as_of where status = 'waiting'"
    for statement in (
        "update flags set status = 'confirmed', opened_on = as_of where status = 'waiting'",
        "update flags set status = 'waiting', opened_on = null where status = 'open'",
        "update flags set opened_on = opened_on - 1 where status = 'open'",
    ):
        with pytest.raises(ThresholdError):
            paced.sql(statement)
    paced("revoke", "--by", "Dana", "--why", "A second thought")
    with pytest.raises(ThresholdError, match="needs the decision in force"):
        paced.sql(to_open)
    assert paced.json("status")["flags"]["waiting_for_a_place"] == 0


def test_a_pace_is_a_whole_number_of_learners(paced):
    for per_week in (0, -1, 2.5, "ten", True, 2**31):
        assert "per_week" in paced.approve(code=2, per_week=per_week).err
    for command in ("sweep", "errors", "backtest"):
        assert "A pace is a number of learners" in paced(command, "--per-week", 0, code=2).err
