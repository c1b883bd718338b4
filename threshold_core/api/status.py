"""Where things stand."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from threshold_core.api.session import Session
from threshold_core.domain.decision import Decision
from threshold_core.domain.display import holds_in_brief
from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.night import IDLE
from threshold_core.domain.question import QuestionName
from threshold_core.domain.settings import home
from threshold_core.domain.status import Hindsight, KnownOutcomes, Standing, Status
from threshold_core.evaluation.hindsight import hindsight
from threshold_core.policy import gate
from threshold_core.runtime import databases
from threshold_core.store import arrivals, caseloads, decisions, status, workloads
from threshold_core.store.database import Database


def _about_the_decision(db: Database, question: QuestionName, decision: Decision | None, failure: str) -> list[str]:
    if decision and decision.in_force:
        night = status.latest_night_of(db, question)
        applied = night if night and night.decision_id == decision.decision_id else None
        changed = applied is not None and decisions.inputs_have_changed(db, decision, applied.night_id)
        return gate.warnings(decision, inputs_have_changed=changed)
    if str(gate.lapse(decision)) in failure:
        return []
    return [f"{gate.lapse(decision)}, so no flags are written, and none is in the queue. {gate.HOW_TO_DECIDE}"]


def standing(session: Session, *, with_answered_failure: bool = False) -> Standing:
    """A refused night that an approval has answered is still news to an operator, but no warning on a page."""
    db, asked = session.db, status.asked(session.db)
    latest = {each.question: each for each in decisions.latest_of_each(db) if each.question in asked}
    healths = {question: status.health(db, question) for question in asked}
    first = healths[asked[0]]
    failure = first.failure if with_answered_failure or not first.failure_is_answered else None
    held = list({run.run_key: run for health in healths.values() for run in health.held}.values())
    warnings = [f"The night failed at {first.failed_at:%F %R %Z}: {failure}"] if failure else []
    warnings += [*holds_in_brief(held), *[IDLE] * any(health.idle for health in healths.values())]
    drift: list[str] = []
    for question, health in healths.items():
        about = f"For the question {question}: " if len(asked) > 1 else ""
        on_decision = _about_the_decision(db, question, latest.get(question), failure or "")
        warnings += [about + warning for warning in health.warnings + on_decision]
        drift += [about + line for line in health.drift]
    good_nights = [health.last_good_night_at for health in healths.values() if health.last_good_night_at]
    in_force = [decision for decision in latest.values() if decision.in_force]
    return Standing(
        decision=latest.get(asked[0]),
        decisions=list(latest.values()),
        awaits_a_night=not all(decisions.has_been_applied(db, decision) for decision in in_force),
        per_week=gate.smallest_pace(decision.per_week for decision in in_force),
        published_night=status.latest_night(db),
        last_good_night_at=min(good_nights) if len(good_nights) == len(asked) else None,
        held=held,
        drift=drift,
        warnings=warnings,
    )


def limits_of_use(session: Session) -> list[str]:
    """What the latest decisions say that the scores must not be used for."""
    return standing(session).limits_of_use


def _hindsight(session: Session, known: KnownOutcomes) -> Hindsight:
    if not known.promised.over_term:
        return hindsight(known)
    from threshold_core.evaluation import term  # with NumPy and pandas, which `status` otherwise does without
    from threshold_core.store import outcomes

    enrolments = outcomes.over_the_term(session.db, known, session.settings.today())
    last_night = known.as_of + timedelta(enrolments["closes_on"].max())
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
