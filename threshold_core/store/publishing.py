"""Turns a night's scores into flags. Call it inside one exclusive transaction."""

import json
from collections.abc import Sequence

import pandas as pd

from threshold_core.store.database import Database, Row
from threshold_core.store.frames import copy_in

_CLOSE = """
update flags f set status = 'closed', closed_because = case
    when not e.on_roster then 'the learner is no longer on the roster'
    when e.withdrawn_on < %(as_of)s then 'the learner withdrew'
    when r.ends_on < %(as_of)s then 'the course run ended'
    when e.at_risk is not null and (r.ends_on is null or e.posted_on <= %(as_of)s) then 'the outcome is known'
    when s.score is null then 'the enrolment is no longer scored'
    else 'the score fell below the threshold' end
from enrolments e join course_runs r using (run_key)
left join scores s on s.sweep_id = %(sweep_id)s and s.enrolment_key = e.enrolment_key
where f.enrolment_key = e.enrolment_key and f.status in ('open', 'snoozed') and (s.score >= %(threshold)s) is not true
    and f.run_key <> all(%(held)s)
"""

_KEEP = """
update flags f set as_of = %(as_of)s, score = s.score, threshold = %(threshold)s, days_silent = x.days_silent,
    reasons = array(select json_array_elements_text(x.reasons)),
    night_id = %(night_id)s, model_id = %(model_id)s, decision_id = %(decision_id)s
from scores s join explained x using (enrolment_key)
where s.sweep_id = %(sweep_id)s and s.enrolment_key = f.enrolment_key and f.status in ('open', 'snoozed')
"""

# A new flag is held back by an open one, by a snooze until its date, and by a review until the enrolment has rested
# and its odds have risen.
_OPEN = """
insert into flags (enrolment_key, opened_on, as_of, score, threshold, reasons, days_silent, night_id, model_id,
    decision_id)
select s.enrolment_key, %(as_of)s, %(as_of)s, s.score, %(threshold)s, array(select json_array_elements_text(x.reasons)),
    x.days_silent, %(night_id)s, %(model_id)s, %(decision_id)s
from scores s join explained x using (enrolment_key)
where s.sweep_id = %(sweep_id)s and s.score >= %(threshold)s and not exists (
    select from flags f where f.enrolment_key = s.enrolment_key and (
        f.status in ('open', 'snoozed') or f.snoozed_until > current_date
        or f.status <> 'closed' and (
            %(as_of)s < f.as_of + %(rest_days)s or s.score * (1 - f.score) < %(rise)s * f.score * (1 - s.score)
        )
    )
)
order by s.score desc, s.enrolment_key
"""

_REMEMBER = """
insert into scored_runs
select run_key, %(sweep_id)s, %(as_of)s from course_runs
where run_key <> all(%(held)s) and (ends_on is null or %(as_of)s between starts_on and ends_on)
on conflict do nothing;

delete from scored_runs where (run_key, sweep_id) in (
    select run_key, sweep_id from (
        select *, dense_rank() over (partition by run_key order by as_of desc) as nights_ago from scored_runs
    ) ranked where nights_ago > 7
) or run_key in (select run_key from course_runs where ends_on < %(as_of)s - 366)
"""


def already_published(db: Database, sweep_id: int, decision_id: int, *, replay: bool) -> Row | None:
    return db.row(
        """select * from published_nights where sweep_id = %(sweep_id)s and decision_id = %(decision_id)s
        and (%(replay)s or publication_id = (select max(publication_id) from publications where not replay))""",
        sweep_id=sweep_id,
        decision_id=decision_id,
        replay=replay,
    )


def _stage(db: Database, explained: pd.DataFrame) -> None:
    db.run("create temp table explained (enrolment_key bigint, days_silent integer, reasons json) on commit drop")
    copy_in(db, "explained", explained.assign(reasons=explained["reasons"].map(json.dumps).astype("str")))
    # Plans made while `flags` is small would scan it once for each new flag, as it grows.
    db.run("analyze explained, scores (sweep_id); set local enable_seqscan = off")


def publish(
    db: Database,
    sweep: Row,
    decision: Row,
    explained: pd.DataFrame | None,
    drift: Sequence[str],
    *,
    rest_days: int,
    rise: float,
) -> Row:
    """`explained` has the reasons for every score that reaches the threshold. A replay has none, and flags none."""
    values = {key: sweep[key] for key in ("sweep_id", "night_id", "model_id", "as_of")} | {
        "decision_id": decision["decision_id"],
        "threshold": decision["chosen_threshold"],
        "held": [run["run_key"] for run in sweep["held"]],
        "rest_days": rest_days,
        "rise": rise,
    }
    changes = dict.fromkeys(("closed", "kept", "opened"), 0)
    if explained is not None:
        _stage(db, explained)
        changes = {name: db.run(change, **values) for name, change in zip(changes, (_CLOSE, _KEEP, _OPEN), strict=True)}
        db.run(_REMEMBER, **values)
        db.run("reset enable_seqscan")
    publication_id = db.value(
        """insert into publications (night_id, sweep_id, decision_id, replay, opened, kept, closed, drift)
        values (%(night_id)s, %(sweep_id)s, %(decision_id)s, %(replay)s, %(opened)s, %(kept)s, %(closed)s, %(drift)s)
        returning publication_id""",
        replay=explained is None,
        drift=list(drift),
        **changes,
        **values,
    )
    [row] = db.rows("select * from published_nights where publication_id = %(it)s", it=publication_id)
    return row


def tidy(db: Database) -> None:
    """After the transaction. A night rewrites every open flag, and the morning's queue is read from an index alone."""
    db.run("vacuum (analyze, skip_locked) flags")
