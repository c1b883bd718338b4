"""Turns a night's scores into flags. Call it inside one exclusive transaction."""

from threshold_core.store.database import Database, Row

_CLOSE = """
update flags f set status = 'closed', closed_because = case
    when not e.on_roster then 'the learner is no longer on the roster'
    when e.withdrawn_on < %(as_of)s then 'the learner withdrew'
    when r.ends_on < %(as_of)s then 'the course run ended'
    when r.ends_on is null and e.at_risk is not null then 'the outcome is known'
    when s.score is null then 'the enrolment is no longer scored'
    else 'the score fell below the threshold' end
from enrolments e join course_runs r using (run_key)
left join scores s on s.sweep_id = %(sweep_id)s and s.enrolment_key = e.enrolment_key
where f.enrolment_key = e.enrolment_key and f.status in ('open', 'snoozed') and (s.score >= %(threshold)s) is not true
"""

_KEEP = """
update flags f set as_of = %(as_of)s, score = s.score, threshold = %(threshold)s, reasons = s.reasons,
    night_id = %(night_id)s, model_id = %(model_id)s, decision_id = %(decision_id)s
from scores s
where s.sweep_id = %(sweep_id)s and s.enrolment_key = f.enrolment_key and f.status in ('open', 'snoozed')
"""

# Any flag that a night did not close holds back a new one: an open flag always, a reviewed one until it has rested
# and the score has risen.
_OPEN = """
insert into flags (enrolment_key, opened_on, as_of, score, threshold, reasons, night_id, model_id, decision_id)
select s.enrolment_key, %(as_of)s, %(as_of)s, s.score, %(threshold)s, s.reasons, %(night_id)s, %(model_id)s,
    %(decision_id)s
from scores s
where s.sweep_id = %(sweep_id)s and s.score >= %(threshold)s and not exists (
    select from flags f where f.enrolment_key = s.enrolment_key and f.status <> 'closed' and (
        f.status in ('open', 'snoozed') or %(as_of)s < f.as_of + %(rest_days)s or s.score < f.score + %(rise)s
    )
)
order by s.score desc, s.enrolment_key
"""


def latest_night(db: Database) -> Row | None:
    """The published night that the queue stands at. Replays, and nights with nobody to score, do not move it."""
    return db.row(
        "select * from published_nights where not replay and population > 0 order by publication_id desc limit 1"
    )


def already_published(db: Database, sweep_id: int, decision_id: int, *, replay: bool) -> Row | None:
    return db.row(
        """select * from published_nights where sweep_id = %(sweep_id)s and decision_id = %(decision_id)s
        and (%(replay)s or publication_id = (select max(publication_id) from publications where not replay))""",
        sweep_id=sweep_id,
        decision_id=decision_id,
        replay=replay,
    )


def publish(db: Database, sweep: Row, decision: Row, *, replay: bool, rest_days: int, rise: float) -> Row:
    values = {key: sweep[key] for key in ("sweep_id", "night_id", "model_id", "as_of")} | {
        "decision_id": decision["decision_id"],
        "threshold": decision["chosen_threshold"],
        "rest_days": rest_days,
        "rise": rise,
    }
    db.run("analyze scores (sweep_id), flags (status, enrolment_key)")
    closed, kept, opened = (0 if replay else db.run(change, **values) for change in (_CLOSE, _KEEP, _OPEN))
    publication_id = db.value(
        """insert into publications (night_id, sweep_id, decision_id, replay, opened, kept, closed)
        values (%(night_id)s, %(sweep_id)s, %(decision_id)s, %(replay)s, %(opened)s, %(kept)s, %(closed)s)
        returning publication_id""",
        replay=replay,
        opened=opened,
        kept=kept,
        closed=closed,
        **values,
    )
    [row] = db.rows("select * from published_nights where publication_id = %(it)s", it=publication_id)
    return row
