"""`errors`, `report` and `backtest`."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from threshold_core.cli.shared import AsJson, At, OfNight, connect, show
from threshold_core.domain.display import count, percent, ranged, table, threshold
from threshold_core.domain.errors import BadInput

if TYPE_CHECKING:
    from threshold_core.domain.evidence import Breakdown, Evidence

app = typer.Typer()
AtOne = Annotated[float | None, typer.Option(metavar="T", help="[default: the decision's threshold]")]


def _gather(as_of: date | None, at: float | None) -> "Evidence":
    from threshold_core.api import evidence

    with connect() as session:
        return evidence.errors(session, at, as_of)


def _breakdown_text(found: "Breakdown") -> str:
    header = [
        found.by,
        "learners",
        "enrolments",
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
    hidden = (
        f"\nNot shown: {count(found.hidden, 'group')}, so that none of under ten learners shows."
        if found.hidden
        else ""
    )
    return table(header, rows, text_columns=1) + hidden


@app.command()
def errors(at: AtOne = None, as_of: OfNight = None, as_json: AsJson = False) -> None:
    """Show who bears the mistakes at a threshold, and whether simpler methods do as well."""
    found = _gather(as_of, at)
    figures = found.figures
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
        f"On the holdout at threshold {threshold(found.threshold)}"
        f"{'' if found.is_chosen else ', which is not the decision in force'}: "
        f"{figures.fn:,} missed and {count(figures.fp, 'false alarm')}.",
        *map(_breakdown_text, found.by_setting + found.by_protected),
        table(["average of", "missed", "at risk, flagged", "not at risk"], missed, text_columns=1) if missed else "",
        table(["mean score", "turned out at risk", "enrolments"], bands) if bands else "",
        table(["method", "this model", "ROC-AUC", "flagged", "recall", "precision"], rivals, text_columns=2)
        if rivals
        else "",
    ]
    show(found, "\n\n".join(filter(None, parts)), as_json)


@app.command()
def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE")] = Path("threshold-report.html"),
    at: AtOne = None,
    as_of: OfNight = None,
    as_json: AsJson = False,
) -> None:
    """Write the evidence and the decision as one HTML file that names no learner."""
    from threshold_core.web.rendering import render

    page = render("report.html", **vars(_gather(as_of, at)))
    try:
        output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise BadInput(f"{output} cannot be written: {error.strerror}.") from None
    show({"path": output.resolve()}, str(output.resolve()), as_json)


@app.command()
def backtest(
    term: Annotated[str | None, typer.Option(help="[default: the last finished term]")] = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Replay a finished term night by night, without touching the queue."""
    from threshold_core.api import evidence

    with connect() as session:
        found = evidence.backtest(session, at, term)
    header = ["threshold", "new flags a week", "busiest week", "at risk, ever flagged", "others, ever flagged"]
    header += ["flagged before withdrawing", "median days before"]
    rows = [
        [
            threshold(row.threshold),
            round(row.new_flags_per_week),
            max(row.new_flags_by_week),
            *map(percent, (row.at_risk_ever_flagged, row.others_ever_flagged, row.flagged_before_withdrawing)),
            "n/a" if row.median_days_of_warning is None else round(row.median_days_of_warning),
        ]
        for row in found.rows
    ]
    title = f"{found.term}, {count(found.enrolments, 'enrolment')}, if each flag had been reviewed on its day."
    show(found, f"{title}\n\n{table(header, rows)}", as_json)
