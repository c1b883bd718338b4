"""The evidence for a threshold."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from threshold_core.api import deciding
from threshold_core.api.session import Session
from threshold_core.domain.decision import QueueRules
from threshold_core.domain.effect import Effect
from threshold_core.domain.evidence import Backtest, Evidence
from threshold_core.domain.question import QuestionName, among
from threshold_core.domain.source import Spelling
from threshold_core.domain.sweep import GRID, SweepReport, Targets
from threshold_core.domain.threshold import checked_pace, checked_share, checked_thresholds
from threshold_core.evaluation.backtest import ScoredTerm, backtest_row
from threshold_core.evaluation.report import Grounds
from threshold_core.night import backtest as replaying
from threshold_core.night import evidence, forecasting, steps
from threshold_core.night.effect import of_contact
from threshold_core.night.running import as_of_date
from threshold_core.sources.formats.scores import read_scores
from threshold_core.store import decisions, status, sweeps

TENTHS = tuple(tenths / 10 for tenths in range(1, 10))
ILLUSTRATION = 0.5


def sweep(
    session: Session,
    at: Sequence[float] | None,
    per_week: int | None,
    targets: Targets,
    as_of: date | None = None,
    question: QuestionName | None = None,
    comparison_share: float = 0,
) -> SweepReport:
    """Runs the night as far as its scores, which stay unpublished. A pace with no threshold asks for one."""
    thresholds, per_week = checked_thresholds(at or GRID), checked_pace(per_week)
    comparison_share = checked_share(comparison_share)
    [running] = steps.refresh_sources(session.db, session.settings, as_of, deciding.which(session, question))
    swept = steps.up_to_scores(running)
    grounds = forecasting.grounds(session.db, swept, comparison_share)
    return grounds.report(thresholds, per_week, replace(targets, most_in_time=not at))


def sweep_file(path: Path, spelling: Spelling, at: Sequence[float] | None, targets: Targets) -> SweepReport:
    """Of any model's scores. It needs no database."""
    thresholds = checked_thresholds(at or GRID)
    return Grounds(read_scores(path, spelling)).report(thresholds, None, targets)


def errors(
    session: Session,
    at: float | None,
    per_week: int | None,
    as_of: date | None = None,
    question: QuestionName | None = None,
    comparison_share: float = 0,
) -> Evidence:
    """By default for the sweep on show. With no threshold given, as the decision has it, or with another pace."""
    db, question, per_week = session.db, deciding.which(session, question), checked_pace(per_week)
    decision = decisions.latest(db, question)
    if at is None and decision and decision.in_force:
        at, per_week = decision.chosen_threshold, per_week or decision.per_week
        comparison_share = decision.comparison_share
    [threshold] = checked_thresholds([ILLUSTRATION if at is None else at])
    if as_of and not sweeps.on_show(db, question, as_of):
        evidence.sweep_by_a_stored_model(db, session.settings, question, as_of)
    swept, rules = (
        deciding.evidence_on_show(session, question, as_of),
        QueueRules(threshold, per_week, None, comparison_share),
    )
    return evidence.gather(db, swept, decision, rules, session.settings.today())


def effect(session: Session, question: QuestionName | None = None) -> Effect:
    """By default for every question that is asked."""
    db, settings = session.db, session.settings
    with db.snapshot():
        asked = among(status.asked(db), question)
        now = as_of_date(db, asked[0], settings.today(), settings.for_a_night())
        each = [of_contact(db, replace(now, asks=name)) for name in asked]
    return Effect([row for it in each for row in it.rows], [row for it in each for row in it.other_terms])


def backtest(
    session: Session,
    at: Sequence[float] | None,
    per_week: int | None,
    term: str | None = None,
    question: QuestionName | None = None,
) -> Backtest:
    thresholds, per_week, settings = checked_thresholds(at or TENTHS), checked_pace(per_week), session.settings
    with session.db.snapshot():
        now = as_of_date(session.db, deciding.which(session, question), settings.today(), settings.for_a_night())
        enrolments = replaying.finished_term(now, term)
        nightly = replaying.nightly_scores(session.db, now, enrolments)
    scored = ScoredTerm.of(enrolments, nightly, by_rules=now.scorer == "rules")
    return Backtest(
        question=now.asks,
        term=enrolments["term"].iloc[0],
        enrolments=len(scored.enrolments),
        learners=scored.enrolments["learner_key"].nunique(),
        per_week=per_week,
        rows=[backtest_row(scored, threshold, per_week) for threshold in thresholds],
    )
