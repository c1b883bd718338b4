"""Decisions and revocations."""

from zoneinfo import ZoneInfo

from threshold_core.domain.decision import Decision, Record
from threshold_core.domain.load import ATTRIBUTE
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import SweepRow, SweepSummary
from threshold_core.store.database import Database, as_json


def latest_of_each(db: Database) -> list[Decision]:
    """Whatever its state, and whether or not its question is still asked."""
    return db.all(
        Decision,
        """select d.*, (select state from decision_states s where s.decision_id = d.decision_id), w.days,
            n.as_of as evidence_as_of, r.revoked_by, r.revoked_at, r.why as why_revoked
        from decisions d join sweeps w using (sweep_id) join nights n using (night_id)
        left join revocations r using (decision_id)
        where decision_id in (select max(decision_id) from decisions group by question) order by d.question""",
    )


def latest(db: Database, question: QuestionName) -> Decision | None:
    return next((decision for decision in latest_of_each(db) if decision.question == question), None)


def in_force(db: Database) -> list[Decision]:
    return [decision for decision in latest_of_each(db) if decision.in_force]


def insert(db: Database, record: Record, by: str, time_zone: ZoneInfo, shown: SweepSummary, figures: SweepRow) -> None:
    db.run(
        """insert into decisions (chosen_threshold, why, must_not_be_used_for, human_in_the_loop, review_by, time_zone,
            min_recall, max_flagged, per_week, comparison_share, approved_by, model_id, sweep_id, figures, question)
        values (%(chosen_threshold)s, %(why)s, %(must_not_be_used_for)s, %(human_in_the_loop)s, %(review_by)s,
            %(time_zone)s, %(min_recall)s, %(max_flagged)s, %(per_week)s, %(comparison_share)s, %(by)s,
            %(model_id)s, %(sweep_id)s, %(figures)s, %(question)s)""",
        **record.model_dump() | {"question": shown.question},
        by=by,
        time_zone=str(time_zone),
        model_id=shown.model_id,
        sweep_id=shown.sweep_id,
        figures=as_json(figures),
    )


def revoke(db: Database, decision_id: int, by: str, why: str) -> None:
    db.run("insert into revocations values (%(decision_id)s, %(by)s, %(why)s)", decision_id=decision_id, by=by, why=why)


def has_been_applied(db: Database, decision: Decision) -> bool:
    return db.exists("select from publications where decision_id = %(it)s and not replay", it=decision.decision_id)


def inputs_have_changed(db: Database, decision: Decision, night_id: int) -> bool:
    """Whether a night's model is fed by other columns or tables than the one that the decision was made on."""
    inputs = db.rows(
        """select cardinality(s.days) > 0 as dated, jsonb_path_query_array(m.encoding, '$[*].feature') as features
        from sweeps s join models m using (model_id)
        where s.sweep_id in (%(sweep_id)s, (select sweep_id from nights where night_id = %(night_id)s))""",
        sweep_id=decision.sweep_id,
        night_id=night_id,
    )
    own = [{name for name in row["features"] if name.startswith(ATTRIBUTE)} for row in inputs]
    return bool(own[0] != own[-1] or inputs[0]["dated"] != inputs[-1]["dated"])
