"""The evidence, and the decision made on it."""

import json
from pathlib import Path
from typing import Annotated

import typer

from threshold_core.cli.shared import AsJson, AsOf, At, By, Decimal, Encoding, OfNight, database, given, settings, show
from threshold_core.display import count, ranged, threshold
from threshold_core.errors import BadInput

app = typer.Typer()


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
    from threshold_core.decision.record import draft
    from threshold_core.evaluation import sweep as sweeping
    from threshold_core.evaluation.counts import checked
    from threshold_core.evaluation.ranges import what_ranges_cover
    from threshold_core.evaluation.suggestions import suggest

    thresholds = checked(at or sweeping.GRID).tolist()
    if scores:
        from threshold_core.sources.scores import read_scores
        from threshold_core.sources.source import Spelling

        if as_of:
            raise BadInput("--as-of has no meaning with --scores, which sweeps a file.")
        holdout = read_scores(scores, Spelling.model_validate(given(encoding=encoding, decimal=decimal)))
        about, tonight, title = {}, None, scores.name
    else:
        from threshold_core.night import steps
        from threshold_core.store import nights

        with database() as db:
            _, sweep_id = steps.up_to_scores(db, settings(), as_of)
            about, tonight = nights.sweep(db, sweep_id), nights.scores(db, sweep_id)
        del about["profile"]
        holdout, about["days"] = about.pop("holdout"), sorted(set(about["days"]))
        title = f"Night of {about['as_of']}, model {about['model_id']}, {about['population']:,} to score"

    rows = sweeping.sweep(holdout, thresholds, tonight)
    suggestions = suggest(holdout, tonight, recall=recall, capacity=capacity, cost_ratio=cost_ratio)
    record = draft(suggestions[0].threshold if len(suggestions) == 1 else None)
    answers = [
        f"{found.question}: threshold {threshold(found.threshold)} {found.answer}."
        if found.threshold is not None
        else f"{found.question}: no threshold, because {found.answer}."
        for found in suggestions
    ]
    days = f", on course day {', '.join(map(str, about['days']))}" if about.get("days") else ""
    parts = [
        f"{title}. Holdout: {count(len(holdout), 'enrolment')}{days}, of which {holdout['label'].sum():,.0f} at risk.",
        sweeping.sweep_table(rows),
        "Recall: of those at risk, the share flagged. Precision: of those flagged, the share at risk.\n"
        + what_ranges_cover(holdout),
        "\n".join(answers) or "For a suggestion, add --recall 0.8, --capacity 100 or --cost-ratio 3.",
        "To decide, complete this record and run `threshold approve --record FILE --by NAME`:\n"
        + json.dumps(record, indent=2),
    ]
    result = {"rows": rows, **about, "ranges": what_ranges_cover(holdout), "suggestions": suggestions, "draft": record}
    show(result, "\n\n".join(parts[:-1] if scores else parts), as_json)


@app.command()
def approve(
    record: Annotated[Path, typer.Option(metavar="FILE", help="The decision record, as JSON.")],
    by: By,
    as_of: OfNight = None,
    as_json: AsJson = False,
) -> None:
    """Record the threshold, why it was chosen, and what the model must not decide."""
    from threshold_core.decision import approval
    from threshold_core.decision.record import read_record

    fields = read_record(record)
    with database() as db:
        decision = approval.approve(db, fields, by=by, settings=settings(), as_of=as_of)
    recall, precision = (
        ranged(decision["figures"][key], decision["figures"][f"{key}_range"]) for key in ("recall", "precision")
    )
    text = (
        f"Decision {decision['decision_id']} is in force until {decision['review_by']}: threshold "
        f"{threshold(decision['chosen_threshold'])}, with recall {recall} and precision {precision} on the holdout "
        f"for the night of {decision['evidence_as_of']}. The next night applies it."
    )
    show(decision, text, as_json)


@app.command()
def revoke(by: By, why: Annotated[str, typer.Option(metavar="TEXT")], as_json: AsJson = False) -> None:
    """Withdraw the decision. No older one comes back."""
    from threshold_core.decision import gate

    with database() as db:
        decision_id = gate.revoke(db, by=by, why=why)
    text = (
        f"Decision {decision_id} is revoked. Its open flags are held, and none are written until a new one is approved."
    )
    show({"decision_id": decision_id, "state": "revoked"}, text, as_json)
