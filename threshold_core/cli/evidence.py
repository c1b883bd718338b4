"""`errors`, `report`, `backtest` and `effect`."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from threshold_core.cli.shared import AnyQuestion, AsJson, At, OfNight, OneQuestion, PerWeek, connect, show
from threshold_core.domain.display import count, held_back, missed_most, pace, percent, ranged, table, threshold
from threshold_core.domain.effect_words import about_contact, effect_text
from threshold_core.domain.question import WORDS, QuestionName
from threshold_core.domain.tables import backtest_tables, term_in_brief

if TYPE_CHECKING:
    from threshold_core.domain.evidence import Breakdown, Evidence, TermBreakdown

REPORT = Path("threshold-report.html")
app = typer.Typer()
AtOne = Annotated[
    float | None, typer.Option(metavar="T", help="The threshold to describe. [default: the decision's, at its pace]")
]


def _gather(at: float | None, per_week: int | None, as_of: date | None, question: QuestionName | None) -> Evidence:
    from threshold_core.api import evidence

    with connect() as session:
        return evidence.errors(session, at, per_week, as_of, question)


def _left_out(hidden: int) -> str:
    return f"\nNot shown: {count(hidden, 'group')}, so that none of under ten learners shows." if hidden else ""


def _breakdown_text(found: Breakdown, units: str) -> str:
    header = [
        found.by,
        "learners",
        units,
        "missed",
        "false alarms",
        "recall",
        "precision",
        "not at risk, flagged",
    ]
    rows = [
        [
            group.name,
            group.learners,
            group.size,
            group.figures.fn,
            group.figures.fp,
            ranged(group.figures.recall, group.figures.recall_range),
            ranged(group.figures.precision, group.figures.precision_range),
            ranged(group.troubled, group.troubled_range),
        ]
        for group in found.groups
    ]
    return table(header, rows, text_columns=1) + _left_out(found.hidden)


def _term_breakdown_text(found: TermBreakdown) -> str:
    header = [found.by, "learners", "at risk", "reached", "in time", "left waiting", "others flagged"]
    rows = [
        [
            group.name,
            group.learners,
            group.at_risk,
            ranged(group.recall, group.recall_range),
            ranged(group.in_time, group.in_time_range),
            percent(group.left_waiting),
            ranged(group.others_flagged, group.others_flagged_range),
        ]
        for group in found.groups
    ]
    return table(header, rows, text_columns=1) + _left_out(found.hidden)


def _over_the_term(found: Evidence) -> list[str]:
    term = found.figures.over_term
    if not term:
        return []
    choice = f"threshold {threshold(found.threshold)}, {pace(found.per_week)}{held_back(found.comparison_share)}"
    return [f"Over the term at {choice}: {term_in_brief(term)}.", *map(_term_breakdown_text, found.over_term_by_group)]


@app.command()
def errors(
    at: AtOne = None,
    per_week: PerWeek = None,
    as_of: OfNight = None,
    question: OneQuestion = None,
    as_json: AsJson = False,
) -> None:
    """Show who is missed or flagged for nothing, by group. Compare the model with simpler methods."""
    found = _gather(at, per_week, as_of, question)
    figures, units = found.figures, f"{WORDS[found.model.facts.question].past_unit}s"
    missed = [
        [row.fact, *(f"{mean:.2f}" for mean in (row.missed, row.flagged, row.not_at_risk))] for row in found.missed
    ]
    bands = [[f"{b.mean_score:.2f}", ranged(b.at_risk, b.at_risk_range), b.size] for b in found.calibration]
    rivals = [
        [
            r.name,
            r.verdict,
            f"{r.roc_auc:.3f}",
            r.figures.flagged,
            percent(r.figures.recall),
            percent(r.figures.precision),
        ]
        for r in found.rivals
    ]
    parts = [
        missed_most(found.missed_most) if found.missed_most else "",
        *_over_the_term(found),
        f"{'Tonight alone, on' if figures.over_term else 'On'} the holdout at threshold {threshold(found.threshold)}"
        f"{'' if found.is_chosen else ', which is not the decision in force'}: "
        f"{figures.fn:,} missed and {count(figures.fp, 'false alarm')}.",
        about_contact(found.contact, WORDS[found.model.facts.question].past_unit) if found.contact else "",
        *(_breakdown_text(each, units) for each in found.by_setting + found.by_protected),
        table(["average of", "missed", "at risk, flagged", "not at risk"], missed, text_columns=1) if missed else "",
        table(["mean score", "turned out at risk", units], bands) if bands else "",
        table(["method", "this model", "ROC-AUC", "flagged", "recall", "precision"], rivals, text_columns=2)
        if rivals
        else "",
    ]
    show(found, "\n\n".join(filter(None, parts)), as_json)


@app.command()
def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")] = REPORT,
    at: AtOne = None,
    per_week: PerWeek = None,
    as_of: OfNight = None,
    question: OneQuestion = None,
    as_json: AsJson = False,
) -> None:
    """Write the evidence and the decision as one HTML file. It names no learner."""
    from threshold_core.web.rendering import write_report

    write_report(_gather(at, per_week, as_of, question), output)
    show({"path": output.resolve()}, str(output.resolve()), as_json)


@app.command()
def backtest(
    term: Annotated[
        str | None, typer.Option("--term", metavar="TERM", help="The term to replay. [default: the last that finished]")
    ] = None,
    at: At = None,
    per_week: PerWeek = None,
    question: OneQuestion = None,
    as_json: AsJson = False,
) -> None:
    """Replay a finished term, night by night. The queue is not touched."""
    from threshold_core.api import evidence

    with connect() as session:
        found = evidence.backtest(session, at, per_week, term, question)
    show(found, backtest_tables(found), as_json)


@app.command()
def effect(question: AnyQuestion = None, as_json: AsJson = False) -> None:
    """Show whether contact helped. It needs a finished term with a comparison group."""
    from threshold_core.api import evidence

    with connect() as session:
        found = evidence.effect(session, question)
    show(found, effect_text(found), as_json)
