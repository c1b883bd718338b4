"""The evidence for a threshold."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path

from threshold_core.api import deciding
from threshold_core.api.session import Session
from threshold_core.domain.evidence import Backtest, Evidence
from threshold_core.domain.source import Spelling
from threshold_core.domain.sweep import GRID, SweepReport, Targets
from threshold_core.domain.threshold import checked_thresholds
from threshold_core.evaluation.backtest import backtest_row
from threshold_core.evaluation.report import sweep_report
from threshold_core.night import backtest as replaying
from threshold_core.night import evidence, steps
from threshold_core.night.running import as_of_date
from threshold_core.sources.formats.scores import read_scores
from threshold_core.store import decisions, scores, sweeps

TENTHS = tuple(tenths / 10 for tenths in range(1, 10))


def sweep(session: Session, at: Sequence[float] | None, targets: Targets, as_of: date | None = None) -> SweepReport:
    """Runs the night as far as its scores, which stay unpublished."""
    thresholds = checked_thresholds(at or GRID)
    swept = steps.up_to_scores(steps.refresh_sources(session.db, session.settings, as_of))
    return sweep_report(swept.holdout, thresholds, targets, swept.about, scores.of_tonight(session.db, swept.about))


def sweep_file(path: Path, spelling: Spelling, at: Sequence[float] | None, targets: Targets) -> SweepReport:
    """Of any model's scores. It needs no database."""
    thresholds = checked_thresholds(at or GRID)
    return sweep_report(read_scores(path, spelling), thresholds, targets)


def errors(session: Session, at: float | None = None, as_of: date | None = None) -> Evidence:
    """By default for the sweep on show, and at the decision's threshold."""
    db = session.db
    if as_of and not sweeps.on_show(db, as_of):
        evidence.sweep_by_a_stored_model(db, session.settings, as_of)
    return evidence.gather(db, deciding.evidence_on_show(session, as_of), decisions.latest(db), at)


def backtest(session: Session, at: Sequence[float] | None = None, term: str | None = None) -> Backtest:
    thresholds, settings = checked_thresholds(at or TENTHS), session.settings
    with session.db.snapshot():
        now = as_of_date(session.db, settings.today(), settings.for_a_night())
        enrolments = replaying.finished_term(now, term)
        nightly = replaying.nightly_scores(session.db, now, enrolments)
    rows = [backtest_row(enrolments, nightly, threshold) for threshold in thresholds]
    return Backtest(enrolments["term"].iloc[0], nightly["who"].nunique(), rows)
