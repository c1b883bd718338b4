"""Approving and revoking a decision."""

import json
import logging
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from threshold_core.api.session import Session
from threshold_core.casework import approvals
from threshold_core.domain.decision import Decision, Record, SeenDecision, parse_record
from threshold_core.domain.errors import BadInput, Refused, stated
from threshold_core.domain.sweep import Sweep, SweepReport, Targets
from threshold_core.evaluation.report import sweep_report
from threshold_core.evaluation.sweep import sweep
from threshold_core.policy import gate
from threshold_core.store import clock, decisions, scores, sweeps

log = logging.getLogger(__name__)


def read_record(path: Path) -> Record:
    try:
        return parse_record(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} cannot be read as JSON: {getattr(error, 'strerror', None) or error}.") from None


def evidence_on_show(session: Session, as_of: date | None = None) -> Sweep:
    """The sweep last shown: tonight's, or that of the night asked for."""
    sweep_id = sweeps.on_show(session.db, as_of)
    sweep_it = f"`threshold sweep --as-of {as_of}`" if as_of else "`threshold sweep`"
    if not sweep_id:
        raise BadInput(f"There is no evidence to decide on yet. Run {sweep_it} first.")
    if not sweeps.has_todays_meaning(session.db, sweep_id):
        raise BadInput(f"The meaning of the outcome has changed since the last sweep. Run {sweep_it} or a night first.")
    return sweeps.get(session.db, sweep_id)


def sweep_on_show(session: Session, at: Sequence[float]) -> SweepReport | None:
    """It runs no part of a night. Nothing if there is no evidence to decide on."""
    try:
        shown = evidence_on_show(session)
    except BadInput:
        return None
    return sweep_report(shown.holdout, at, Targets(), shown.about, scores.of_tonight(session.db, shown.about))


def approve(
    session: Session,
    record: Record,
    *,
    by: str,
    as_of: date | None = None,
    seen: SeenDecision | None = None,
    seen_sweep_id: int | None = None,
) -> Decision:
    """A page says which decision and which sweep it showed, and is refused if either has changed."""
    db, settings = session.db, session.settings
    by, record = stated(by, "--by"), approvals.dated(record, settings.today())
    with db.exclusive():
        latest = decisions.latest(db)
        if latest and approvals.repeats_approval(latest, record, by, seen):
            return latest
        approvals.refuse_if_stale(latest, seen)
        shown = evidence_on_show(session, as_of)
        if seen_sweep_id not in (None, shown.about.sweep_id):
            raise BadInput("The figures have changed since this page was opened. Check them, and approve again.")
        [figures] = sweep(shown.holdout, [record.chosen_threshold], scores.of_tonight(db, shown.about))
        decisions.insert(db, record, by, settings.time_zone, shown.about, figures)
        clock.set_time_zone(db, settings.time_zone)
        decision = gate.require(decisions.latest(db))
    for caution in approvals.cautions(record, figures):
        log.warning("%s", caution)
    return decision


def revoke(session: Session, *, by: str, why: str, seen: SeenDecision | None = None) -> int:
    """Returns the decision's id."""
    by, why = stated(by, "--by"), stated(why, "--why")
    with session.db.exclusive():
        latest = decisions.latest(session.db)
        if latest and approvals.repeats_revocation(latest, by, why, seen):
            return latest.decision_id
        approvals.refuse_if_stale(latest, seen)
        if not latest or latest.state == "revoked":
            raise Refused(f"{gate.lapse(latest)}, so there is nothing to revoke.")
        decisions.revoke(session.db, latest.decision_id, by, why)
    return latest.decision_id
