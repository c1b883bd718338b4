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
from threshold_core.domain.decision import Decision, QueueRules, Record, SeenDecisions, parse_record
from threshold_core.domain.display import pace
from threshold_core.domain.effect_words import TOO_SMALL
from threshold_core.domain.errors import BadInput, Refused, Stale, stated
from threshold_core.domain.night import QueuePreview
from threshold_core.domain.question import QuestionName, among, just_one
from threshold_core.domain.sweep import Sweep, SweepReport, Targets
from threshold_core.domain.threshold import reaches
from threshold_core.domain.trial import Desk, Trial
from threshold_core.evaluation.report import Grounds
from threshold_core.night import queueing
from threshold_core.night.forecasting import grounds
from threshold_core.policy import gate
from threshold_core.store import caseloads, clock, decisions, draws, loads, staff, status, sweeps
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

    decisions: SeenDecisions
    sweep_id: int


def which(session: Session, question: QuestionName | None) -> QuestionName:
    """It may be left out where only one is asked."""
    return just_one(status.asked(session.db), question)


def evidence_on_show(session: Session, question: QuestionName, as_of: date | None = None) -> Sweep:
    """The sweep last shown: tonight's, or that of the night asked for."""
    sweep_id = sweeps.on_show(session.db, question, as_of)
    options = [f" --as-of {as_of}"] * bool(as_of) + [f" --question {question}"] * (len(status.asked(session.db)) > 1)
    sweep_it = f"`threshold sweep{''.join(options)}`"
    if not sweep_id:
        raise BadInput(f"There is no evidence to decide on yet. Run {sweep_it} first.")
    if not sweeps.has_todays_meaning(session.db, sweep_id):
        raise BadInput(
            "The meaning of the outcome has changed since the last sweep, or the scorer has. "
            f"Run {sweep_it} or a night first."
        )
    return sweeps.get(session.db, sweep_id)


def _of_other_questions(db: Database, question: QuestionName) -> list[Decision]:
    return [each for each in decisions.in_force(db) if each.question != question]


def _other_pace(db: Database, question: QuestionName) -> int | None:
    return gate.smallest_pace(each.per_week for each in _of_other_questions(db, question))


def desk(session: Session, question: QuestionName | None) -> Desk:
    """By default for the first question."""
    db, asked = session.db, status.asked(session.db)
    question = among(asked, question)[0]
    latest, evidence = decisions.latest(db, question), None
    with suppress(BadInput):
        evidence = evidence_on_show(session, question).about
    return Desk(
        question=question,
        asked=asked,
        other_pace=_other_pace(db, question),
        other_share=next((each.comparison_share for each in _of_other_questions(db, question)), None),
        latest=latest,
        is_due_for_review=latest is not None and gate.is_due_for_review(latest),
        awaits_a_night=latest is not None and latest.in_force and not decisions.has_been_applied(db, latest),
        next_night=session.settings.next_night(),
        evidence=evidence,
    )


def sweep_on_show(
    session: Session,
    at: Sequence[float],
    per_week: int | None,
    question: QuestionName | None = None,
    comparison_share: float = 0,
) -> SweepReport:
    """It runs no part of a night. A pace gets its suggestion."""
    swept = evidence_on_show(session, which(session, question))
    per_week = gate.smallest_pace([per_week, _other_pace(session.db, swept.about.question)])
    return grounds(session.db, swept, comparison_share).report(at, per_week, Targets(most_in_time=True))


def _preview(db: Database, shown: Grounds, rules: QueueRules, *, days_on: int = 0) -> QueuePreview | None:
    if shown.about is None or shown.tonight is None:
        return None
    as_of, proposal = shown.about.as_of + timedelta(days_on), queueing.Proposal(shown.about, shown.tonight, rules)
    return queueing.rule(db, as_of, [proposal]).preview(shown.about.question)


def _most_new_flags(db: Database, shown: Grounds, rules: QueueRules) -> int:
    """Tonight's or, since a published night has used its places, those of the next on the same scores."""
    latest = shown.about and status.latest_night_of(db, shown.about.question)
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


def try_out(session: Session, caseload: Caseload, rules: QueueRules, question: QuestionName | None) -> Trial:
    """On the sweep on show. Only an approver is told of their colleagues' work."""
    db = session.db
    with db.snapshot():
        question = which(session, question)
        shown = grounds(db, evidence_on_show(session, question), rules.comparison_share)
        rules = replace(rules, per_week=gate.smallest_pace([rules.per_week, _other_pace(db, question)]))
        queue, shares = _preview(db, shown, rules), _shares_of_work(db, shown, rules.threshold)
        outside = draws.queued_outside(db) if rules.comparison_share else 0
    theirs = {name: share for name, share in shares.items() if caseload.is_approver or name == caseload.username}
    swept = shown.report([rules.threshold], rules.per_week, Targets())
    return Trial(swept, queue, theirs, shown.detectable(swept.rows[0], rules.per_week), outside)


def approve(
    session: Session,
    record: Record,
    *,
    by: str,
    as_of: date | None = None,
    question: QuestionName | None = None,
    seen: Seen | None = None,
) -> Decision:
    """A page is refused if what it showed has changed, or if tonight breaks the limits. A command is warned of that."""
    db, settings = session.db, session.settings
    by, record = stated(by, "--by"), approvals.dated(record, settings.today())
    if question and record.question not in (None, question):
        raise BadInput(f"The record is for the question {record.question}, and not {question}. Nothing was approved.")
    with db.exclusive():
        question = which(session, question or record.question)
        record, latest = record.model_copy(update={"question": question}), decisions.latest(db, question)
        if latest and seen and approvals.repeats_approval(latest, record, by, seen.decisions):
            return latest
        approvals.refuse_if_stale(latest, seen.decisions if seen else None)
        load = loads.latest(db)
        approvals.require_lasting_ids(record, has_row_ids=bool(load and load.id_scope))
        approvals.require_one_share(record, _of_other_questions(db, question))
        swept = evidence_on_show(session, question, as_of)
        if seen and seen.sweep_id != swept.about.sweep_id:
            raise Stale("Nothing was saved. The figures have changed since this page was opened.")
        shown = grounds(db, swept, record.comparison_share)
        per_week = gate.smallest_pace([record.per_week, _other_pace(db, question)])
        [figures] = shown.rows([record.chosen_threshold], per_week)
        new_flags = 0 if record.max_flagged is None else _most_new_flags(db, shown, QueueRules.of(record))
        broken = approvals.broken_limits(record, figures, new_flags)
        if seen and broken:
            raise BadInput(" ".join(["Nothing was approved.", *broken]))
        decisions.insert(db, record, by, settings.time_zone, swept.about, figures)
        clock.set_time_zone(db, settings.time_zone)
        decision = gate.require(decisions.latest(db, question))
    if shown.shares_the_pace and per_week:
        log.warning("There is one pace across questions, and it is now %s.", pace(per_week))
    if figures.recall is None:
        log.warning("The holdout has no learner who was at risk, so nothing shows what this threshold will do.")
    if record.comparison_share and shown.detectable(figures, per_week).is_too_small:
        log.warning("%s", TOO_SMALL)
    for warning in broken:
        log.warning("%s", warning)
    return decision


def revoke(
    session: Session, *, by: str, why: str, question: QuestionName | None = None, seen: SeenDecisions | None = None
) -> int:
    """Returns the decision's id."""
    by, why = stated(by, "--by"), stated(why, "--why")
    with session.db.exclusive():
        latest = decisions.latest(session.db, which(session, question))
        if latest and approvals.repeats_revocation(latest, by, why, seen):
            return latest.decision_id
        approvals.refuse_if_stale(latest, seen)
        if not latest or latest.state == "revoked":
            raise Refused(f"{gate.lapse(latest)}, so there is nothing to revoke.")
        decisions.revoke(session.db, latest.decision_id, by, why)
    return latest.decision_id
