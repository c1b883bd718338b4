"""Where things stand."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from threshold_core.api.session import Session
from threshold_core.domain.display import holds_in_brief
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.night import IDLE
from threshold_core.domain.settings import home
from threshold_core.domain.status import Hindsight, KnownOutcomes, Standing, Status
from threshold_core.evaluation.hindsight import hindsight
from threshold_core.policy import gate
from threshold_core.runtime import databases
from threshold_core.store import arrivals, caseloads, decisions, status, workloads


def standing(session: Session, *, with_answered_failure: bool = False) -> Standing:
    """A refused night that an approval has answered is still news to an operator, but no warning on a page."""
    db = session.db
    decision, health, night = decisions.latest(db), status.health(db), status.latest_night(db)
    failure = health.failure if with_answered_failure or not health.failure_is_answered else None
    warnings = [f"The night failed at {health.failed_at:%F %R %Z}: {failure}"] if failure else []
    warnings += [*holds_in_brief(health.held), *[IDLE] * health.idle, *health.warnings]
    if decision and decision.in_force:
        applied = night if night and night.decision_id == decision.decision_id else None
        changed = applied is not None and decisions.inputs_have_changed(db, decision, applied.night_id)
        warnings += gate.warnings(decision, inputs_have_changed=changed)
    elif str(gate.lapse(decision)) not in (failure or ""):
        warnings.append(
            f"{gate.lapse(decision)}, so no flags are written, and none is in the queue. {gate.HOW_TO_DECIDE}"
        )
    return Standing(decision, night, health.last_good_night_at, health.held, health.drift, warnings)


def limits_of_use(session: Session) -> list[str]:
    """What the latest decision says that the scores must not be used for."""
    decision = decisions.latest(session.db)
    return list(decision.must_not_be_used_for) if decision else []


def _hindsight(session: Session, known: KnownOutcomes) -> Hindsight:
    if not known.promised.over_term:
        return hindsight(known)
    from threshold_core.evaluation import term  # with NumPy and pandas, which `status` otherwise does without
    from threshold_core.store import outcomes

    enrolments = outcomes.over_the_term(session.db, known, session.settings.today())
    last_night = known.as_of + timedelta(enrolments["ends_on"].max())
    nightly = arrivals.between(session.db, known.as_of, last_night)
    missed = len(nightly) - arrivals.nights_between(session.db, known.as_of, last_night)
    return replace(hindsight(known), over_term=term.as_it_happened(enrolments, nightly), nights_missed=missed)


def current_status(session: Session) -> Status:
    db, today = session.db, session.settings.today()
    with db.snapshot():
        return Status(
            home=str(home()),
            database_url=databases.address().printable(),
            data=status.data(db),
            awaiting_results=status.awaiting_results(db, today),
            flags=status.queue(db),
            learners=workloads.of(db, [caseloads.routes_in_use(db)])[0],
            outcomes=[_hindsight(session, known) for known in status.known_outcomes(db, today)],
            standing=standing(session, with_answered_failure=True),
        )


def require_a_recent_night(now: Status, hours: float) -> None:
    last = now.standing.last_good_night_at
    if last is None or (datetime.now(UTC) - last) / timedelta(hours=1) > hours:
        raise ThresholdError(f"No good night has been published in the last {hours:g} hours.")
