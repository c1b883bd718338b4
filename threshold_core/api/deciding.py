"""Approving and revoking a decision."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path

from threshold_core.api.session import Session
from threshold_core.casework import approvals, routes
from threshold_core.domain.caseload import Caseload
from threshold_core.domain.decision import Decision, QueueRules, Record, SeenDecision, parse_record
from threshold_core.domain.errors import BadInput, Refused, Stale, stated
from threshold_core.domain.night import QueuePreview
from threshold_core.domain.sweep import Sweep, SweepReport, Targets
from threshold_core.domain.threshold import reaches
from threshold_core.domain.trial import Desk, Trial
from threshold_core.evaluation.report import Grounds
from threshold_core.night import queueing
from threshold_core.night.forecasting import grounds
from threshold_core.policy import gate
from threshold_core.store import caseloads, clock, decisions, staff, status, sweeps
from threshold_core.store.database import Database

log = logging.getLogger(__name__)


def read_record(path: Path) -> Record:
    try:
        return parse_record(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} cannot be read as JSON: {getattr(error, 'strerror', None) or error}.") from None


@dataclass(frozen=True)
class Seen:
    """What a page showed."""

    decision: SeenDecision
    sweep_id: int


def evidence_on_show(session: Session, as_of: date | None = None) -> Sweep:
    """The sweep last shown: tonight's, or that of the night asked for."""
    sweep_id = sweeps.on_show(session.db, as_of)
    sweep_it = f"`threshold sweep --as-of {as_of}`" if as_of else "`threshold sweep`"
    if not sweep_id:
        raise BadInput(f"There is no evidence to decide on yet. Run {sweep_it} first.")
    if not sweeps.has_todays_meaning(session.db, sweep_id):
        raise BadInput(f"The meaning of the outcome has changed since the last sweep. Run {sweep_it} or a night first.")
    return sweeps.get(session.db, sweep_id)


def desk(session: Session) -> Desk:
    latest, evidence = decisions.latest(session.db), None
    with suppress(BadInput):
        evidence = evidence_on_show(session).about
    return Desk(
        latest=latest,
        is_due_for_review=latest is not None and gate.is_due_for_review(latest),
        awaits_a_night=latest is not None and latest.in_force and not decisions.has_been_applied(session.db, latest),
        next_night=session.settings.next_night(),
        evidence=evidence,
    )


def sweep_on_show(session: Session, at: Sequence[float], per_week: int | None) -> SweepReport:
    """It runs no part of a night. A pace gets its suggestion."""
    return grounds(session.db, evidence_on_show(session)).report(at, per_week, Targets(most_in_time=True))


def _preview(db: Database, shown: Grounds, rules: QueueRules, *, days_on: int = 0) -> QueuePreview | None:
    if shown.about is None or shown.tonight is None:
        return None
    night = replace(shown.about, as_of=shown.about.as_of + timedelta(days_on))
    return queueing.rule(db, night, shown.tonight, rules).preview()


def _most_new_flags(db: Database, shown: Grounds, rules: QueueRules) -> int:
    """Tonight's or, since a published night has used its places, those of the next on the same scores."""
    latest = status.latest_night(db)
    is_published = latest is not None and shown.about is not None and latest.as_of == shown.about.as_of
    previews = [_preview(db, shown, rules, days_on=days) for days in ((0, 1) if is_published else (0,))]
    return max((queue.new_flags for queue in previews if queue), default=0)


def _shares_of_work(db: Database, shown: Grounds, threshold: float) -> dict[str | None, float]:
    reviewers = staff.reviewers(db)
    if shown.tonight is None or shown.tonight.empty:
        return {member.username: 1 / len(reviewers) for member in reviewers}
    flagged = shown.tonight[reaches(shown.tonight.to_numpy(), threshold)]
    by_route = caseloads.enrolments_by_route(db, (flagged if len(flagged) else shown.tonight).index)
    return routes.shares_of_work(by_route, reviewers)


def try_out(session: Session, caseload: Caseload, threshold: float, per_week: int | None) -> Trial:
    """On the sweep on show. Only an approver is told of their colleagues' work."""
    db = session.db
    with db.snapshot():
        shown = grounds(db, evidence_on_show(session))
        queue, shares = _preview(db, shown, QueueRules(threshold, per_week)), _shares_of_work(db, shown, threshold)
    theirs = {name: share for name, share in shares.items() if caseload.is_approver or name == caseload.username}
    return Trial(shown.report([threshold], per_week, Targets()), queue, theirs)


def approve(
    session: Session, record: Record, *, by: str, as_of: date | None = None, seen: Seen | None = None
) -> Decision:
    """A page is refused if what it showed has changed, or if tonight breaks the limits. A command is warned of that."""
    db, settings = session.db, session.settings
    by, record = stated(by, "--by"), approvals.dated(record, settings.today())
    with db.exclusive():
        latest = decisions.latest(db)
        if latest and seen and approvals.repeats_approval(latest, record, by, seen.decision):
            return latest
        approvals.refuse_if_stale(latest, seen.decision if seen else None)
        swept = evidence_on_show(session, as_of)
        if seen and seen.sweep_id != swept.about.sweep_id:
            raise Stale("Nothing was saved. The figures have changed since this page was opened.")
        shown = grounds(db, swept)
        [figures] = shown.rows([record.chosen_threshold], record.per_week)
        new_flags = 0 if record.max_flagged is None else _most_new_flags(db, shown, QueueRules.of(record))
        broken = approvals.broken_limits(record, figures, new_flags)
        if seen and broken:
            raise BadInput(" ".join(["Nothing was approved.", *broken]))
        decisions.insert(db, record, by, settings.time_zone, swept.about, figures)
        clock.set_time_zone(db, settings.time_zone)
        decision = gate.require(decisions.latest(db))
    if figures.recall is None:
        log.warning("The holdout has no learner who was at risk, so nothing shows what this threshold will do.")
    for warning in broken:
        log.warning("%s", warning)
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
