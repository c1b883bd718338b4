"""The evidence, and the decision made on it."""

import json
from pathlib import Path
from typing import Annotated

import typer

from threshold_core.cli.shared import AsJson, AsOf, At, By, Decimal, Encoding, OfNight, as_object, connect, given, show
from threshold_core.domain.display import count, ranged, sweep_table, threshold
from threshold_core.domain.errors import BadInput
from threshold_core.domain.sweep import SweepReport, Targets

app = typer.Typer()


def _sweep_text(found: SweepReport, title: str) -> list[str]:
    answers = [
        f"{each.question}: threshold {threshold(each.threshold)} {each.answer}."
        if each.threshold is not None
        else f"{each.question}: no threshold, because {each.answer}."
        for each in found.suggestions
    ]
    days = f", on course day {', '.join(map(str, found.about.days))}" if found.about and found.about.days else ""
    return [
        f"{title}. Holdout: {count(found.holdout, 'enrolment')}{days}, of which {found.at_risk:,} at risk.",
        sweep_table(found.rows),
        "Recall: of those at risk, the share flagged. Precision: of those flagged, the share at risk.\n" + found.ranges,
        "\n".join(answers) or "For a suggestion, add --recall 0.8, --capacity 100 or --cost-ratio 3.",
    ]


@app.command()
def sweep(
    at: At = None,
    as_of: AsOf = None,
    recall: Annotated[
        float | None, typer.Option(metavar="R", help="Suggest a threshold for this recall, as in 0.8.")
    ] = None,
    capacity: Annotated[int | None, typer.Option(metavar="N", help="Suggest one that flags at most N.")] = None,
    cost_ratio: Annotated[
        float | None, typer.Option(metavar="C", help="Suggest one if a miss costs C false alarms.")
    ] = None,
    scores: Annotated[Path | None, typer.Option(metavar="FILE", help="Sweep any model's score,outcome file.")] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
) -> None:
    """Show what each threshold would do."""
    from threshold_core.api import evidence
    from threshold_core.domain.decision import Draft
    from threshold_core.domain.source import Spelling

    targets = Targets(recall, capacity, cost_ratio)
    if scores and as_of:
        raise BadInput("--as-of has no meaning with --scores, which sweeps a file.")
    if scores:
        spelling = Spelling.model_validate(given(encoding=encoding, decimal=decimal))
        found = evidence.sweep_file(scores, spelling, at, targets)
    else:
        with connect() as session:
            found = evidence.sweep(session, at, targets, as_of)
    draft = Draft(found.suggestions[0].threshold if len(found.suggestions) == 1 else None)
    if night := found.about:
        parts = _sweep_text(found, f"Night of {night.as_of}, model {night.model_id}, {night.population:,} to score")
        advice = "To decide, complete this record and run `threshold approve --record FILE --by NAME`:"
        parts.append(f"{advice}\n{json.dumps(as_object(draft), indent=2)}")
    else:
        parts = _sweep_text(found, scores.name if scores else "")
    show(as_object(found) | {"draft": draft}, "\n\n".join(parts), as_json)


@app.command()
def approve(
    record: Annotated[Path, typer.Option(metavar="FILE", help="The decision record, as JSON.")],
    by: By,
    as_of: OfNight = None,
    as_json: AsJson = False,
) -> None:
    """Record the threshold, why it was chosen, and what the model must not decide."""
    from threshold_core.api import deciding

    fields = deciding.read_record(record)
    with connect() as session:
        decision = deciding.approve(session, fields, by=by, as_of=as_of)
    figures = decision.figures
    recall, precision = ranged(figures.recall, figures.recall_range), ranged(figures.precision, figures.precision_range)
    text = (
        f"Decision {decision.decision_id} is in force until {decision.review_by}: threshold "
        f"{threshold(decision.chosen_threshold)}, with recall {recall} and precision {precision} on the holdout "
        f"for the night of {decision.evidence_as_of}. The next night applies it."
    )
    show(decision, text, as_json)


@app.command()
def revoke(by: By, why: Annotated[str, typer.Option(metavar="TEXT")], as_json: AsJson = False) -> None:
    """Withdraw the decision. No older one comes back."""
    from threshold_core.api import deciding

    with connect() as session:
        decision_id = deciding.revoke(session, by=by, why=why)
    text = (
        f"Decision {decision_id} is revoked. Its open flags are held, and none are written until a new one is approved."
    )
    show({"decision_id": decision_id, "state": "revoked"}, text, as_json)
