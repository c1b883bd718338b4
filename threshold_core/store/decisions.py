"""Decisions and revocations."""

from typing import Any

from psycopg2.extras import Json

from threshold_core.store.database import Database, Row


def latest(db: Database) -> Row | None:
    """The latest decision, whatever its `state`, with the course days that were on show when it was made."""
    return db.row(
        """select d.*, s.state, w.days, n.as_of as evidence_as_of, r.revoked_by, r.revoked_at, r.why as why_revoked
        from decisions d join decision_states s using (decision_id) join sweeps w using (sweep_id)
        join nights n using (night_id)
        left join revocations r using (decision_id) order by decision_id desc limit 1"""
    )


def insert(db: Database, *, figures: dict[str, Any], **columns: object) -> None:
    db.run(
        """insert into decisions (chosen_threshold, why, must_not_be_used_for, human_in_the_loop, review_by, time_zone,
            min_recall, max_flagged, approved_by, model_id, sweep_id, figures)
        values (%(chosen_threshold)s, %(why)s, %(must_not_be_used_for)s, %(human_in_the_loop)s, %(review_by)s,
            %(time_zone)s, %(min_recall)s, %(max_flagged)s, %(approved_by)s, %(model_id)s,
            %(sweep_id)s, %(figures)s)""",
        figures=Json(figures),
        **columns,
    )


def revoke(db: Database, decision_id: int, by: str, why: str) -> None:
    db.run("insert into revocations values (%(decision_id)s, %(by)s, %(why)s)", decision_id=decision_id, by=by, why=why)


def same_inputs(db: Database, sweep_id: int, night_id: int) -> bool:
    """Whether a night's model is fed by the same columns and tables as the one that was swept."""
    inputs = db.rows(
        """select cardinality(s.days) > 0 as dated, jsonb_path_query_array(m.encoding, '$[*].feature') as features
        from sweeps s join models m using (model_id)
        where s.sweep_id in (%(sweep_id)s, (select sweep_id from nights where night_id = %(night_id)s))""",
        sweep_id=sweep_id,
        night_id=night_id,
    )
    own = [{name for name in row["features"] if name.startswith("column:")} for row in inputs]
    return own[0] == own[-1] and inputs[0]["dated"] == inputs[-1]["dated"]
