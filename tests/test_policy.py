"""Who opens, stays and closes: the function by itself, and that nights and the backtest both follow it."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from support import TODAY, later, learners_table

from threshold_core.domain.dates import day_date
from threshold_core.domain.settings import Settings
from threshold_core.evaluation.backtest import ScoredTerm
from threshold_core.night import backtest
from threshold_core.night.running import as_of_date
from threshold_core.policy.flagging import Clocks, EarlierFlags, Scored, decide

NAN = np.nan
NIGHT, CALENDAR = 100, 500


def reviewed(days_ago, score):
    return {"case_reviewed_on": NIGHT - days_ago, "reviewed_score": score}


@pytest.mark.parametrize(
    ("score", "earlier", "held", "expected"),
    [
        (0.5, {}, False, "opens"),
        (np.nextafter(0.5, 0), {}, False, None),
        (0.5, {"is_open": True}, False, "stays"),
        (0.4, {"is_open": True}, False, "closes"),
        (NAN, {"is_open": True}, False, "closes"),
        (NAN, {"is_open": True}, True, None),
        (0.9, {"snoozed_until": CALENDAR + 1}, False, None),
        (0.9, {"snoozed_until": CALENDAR}, False, "opens"),
        (0.9, {"case_snoozed_until": CALENDAR + 1}, False, None),
        (0.9, {"case_snoozed_until": CALENDAR}, False, "opens"),
        (0.9, reviewed(27, 0.5), False, None),
        (0.61, reviewed(28, 0.5), False, "opens"),
        (0.59, reviewed(28, 0.5), False, None),
        (0.995, reviewed(28, 0.99), False, "opens"),
        (0.55, reviewed(40, 0.5) | {"waiting_since": NIGHT - 1}, False, "opens"),
        (0.9, {"case_reviewed_on": NIGHT - 27}, False, None),
        (0.5, {"case_reviewed_on": NIGHT - 28}, False, "opens"),
        (0.9, {"case_reviewed_on": NIGHT - 1, "waiting_since": NIGHT - 9}, False, "waits"),
        (0.4, {"waiting_since": NIGHT - 1}, False, "closes"),
        (NAN, {"waiting_since": NIGHT - 1}, True, None),
    ],
)
def test_what_happens_to_one_enrolment(score, earlier, held, expected):
    flags = EarlierFlags(**vars(EarlierFlags.none(1)) | {name: np.array([value]) for name, value in earlier.items()})
    scored = Scored(np.array([score]), np.array([0]), np.array([held]), opted_out=np.array([False]))
    verdict = decide(scored, 0.5, flags, Clocks(NIGHT, CALENDAR), None)
    happens = [name for name in ("opens", "waits", "stays", "closes") if getattr(verdict, name)[0]]
    assert happens == ([expected] if expected else [])


@pytest.mark.drill
def test_the_backtest_names_the_flags_of_thirty_real_nights_at_a_pace(fresh, simulated):
    threshold, other = fresh(), fresh()
    threshold.load_folder(simulated)
    threshold.decide(later(-28), chosen_threshold=0.4, per_week=50)
    for day in range(-28, 2):
        threshold("run", "--as-of", later(day))
        threshold.sql(
            "insert into reviews (flag_id, action, reviewer) select flag_id, 'dismiss', 'R' from review_queue"
        )
    real = pd.DataFrame(threshold.sql("select * from flag_details where opened_on is not null"))
    assert real["opened_on"].nunique() > 20
    assert real["waiting_since"].notna().sum() > 20
    assert real["is_repeat"].any()

    other.load_folder(simulated)
    with other.connected() as db:
        now = as_of_date(db, "course", later(200), Settings().for_a_night())
        term = backtest.finished_term(now, "T3")
        scored = ScoredTerm.of(term, backtest.nightly_scores(db, now, term))
    ids = pd.DataFrame(other.sql("select * from learners")).set_index("learner_key")["learner_id"]
    named = pd.concat(
        scored.enrolments.iloc[who].assign(
            opened_on=day_date(scored.first_night + night), score=scored.scores[night, who]
        )
        for night, who in enumerate(scored.replay(0.4, 50).opened)
    ).join(ids, on="learner_key")

    def listed(flags):
        return sorted(flags[["opened_on", "learner_id", "course", "score"]].itertuples(index=False))

    assert listed(named[named["opened_on"] <= later(1)]) == listed(real)
    [row] = other.json("backtest", "--at", 0.4, "--per-week", 50)["rows"]
    four_weeks = real[real["opened_on"] < TODAY]
    assert sum(row["new_flags_by_week"][:4]) == len(four_weeks)
    assert sum(row["over_term"]["by_week"][:4]) == len(four_weeks.drop_duplicates(["opened_on", "learner_id"]))


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Etc/GMT+12"])
def test_a_snooze_ends_by_the_colleges_calendar_in_the_queue_and_for_the_night(threshold, zone):
    """The two zones are 26 hours apart, so at least one has another date than the database's own."""
    today = datetime.now(ZoneInfo(zone)).date()
    threshold.configure(f'time_zone = "{zone}"')
    threshold.load_table(learners_table())
    threshold.scores_on()
    ended, waiting = threshold.export("flags")["learner_id"][:2]
    for learner_id, until in ((ended, today), (waiting, today + timedelta(1))):
        threshold.sql(
            """insert into reviews (flag_id, action, reviewer, snoozed_until)
            select flag_id, 'snooze', 'Ravi', %(until)s from review_queue where learner_id = %(id)s""",
            until=until,
            id=learner_id,
        )
    assert {ended, waiting} & set(threshold.export("flags")["learner_id"]) == {ended}
    for cut in (1, 0.5):  # the flags close, and only a snooze that has not ended keeps a new one from opening
        threshold.approve(chosen_threshold=cut)
        threshold("run")
    assert {ended, waiting} & set(threshold.export("flags")["learner_id"]) == {ended}
