"""The evidence, and the decision made on it."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from threshold_core.cli.shared import (
    AsJson,
    AsOf,
    At,
    By,
    Decimal,
    Encoding,
    OfNight,
    OneQuestion,
    PerWeek,
    connect,
    given,
    show,
)
from threshold_core.domain.display import count, queue_rules, ranged, threshold
from threshold_core.domain.effect_words import could_detect
from threshold_core.domain.errors import BadInput
from threshold_core.domain.plain import as_object
from threshold_core.domain.question import scorer_name
from threshold_core.domain.sweep import SweepReport, SweepSummary, Targets
from threshold_core.domain.tables import rules_needed, sweep_tables, term_in_brief

app = typer.Typer()


def _suggestions_text(found: SweepReport) -> str:
    answers = [
        f"{each.question}: threshold {threshold(each.threshold)} {each.answer}."
        if each.threshold is not None
        else f"{each.question}: no threshold, because {each.answer}."
        for each in found.suggestions
    ]
    for_a_pace = "leave out --at, or add " if found.per_week else "add --per-week 100 without --at, or "
    how = for_a_pace if found.outlook else "add "
    return "\n".join(answers) or f"For a suggestion, {how}--recall 0.8, --capacity 100 or --cost-ratio 3."


def _title(found: SweepReport, night: SweepSummary) -> str:
    said = [f"Night of {night.as_of}, {scorer_name(night.scorer, night.model_id)}, {night.population:,} to score."]
    if night.held:
        said.append(f"Held, and so not among tonight's flags: {count(len(night.held), 'course run')}.")
    return " ".join([*said, rules_needed(found.rules)] if found.rules else said)


@app.command()
def sweep(
    at: At = None,
    per_week: PerWeek = None,
    comparison_share: Annotated[
        float, typer.Option(metavar="S", help="Forecast with this share held back as a comparison group, as in 0.3.")
    ] = 0,
    as_of: AsOf = None,
    question: OneQuestion = None,
    recall: Annotated[
        float | None,
        typer.Option(metavar="R", help="Suggest a threshold that flags this share of those at risk tonight."),
    ] = None,
    capacity: Annotated[
        int | None, typer.Option(metavar="N", help="Suggest a threshold that flags at most N enrolments tonight.")
    ] = None,
    cost_ratio: Annotated[
        float | None, typer.Option(metavar="C", help="Suggest a threshold for tonight, if a miss costs C false alarms.")
    ] = None,
    scores: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Sweep a file with the columns score and outcome, from any model."),
    ] = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    as_json: AsJson = False,
) -> None:
    """Show what each threshold would do. With --per-week and no --at, also suggest one."""
    from threshold_core.api import evidence
    from threshold_core.domain.decision import Draft
    from threshold_core.domain.source import Spelling

    targets = Targets(recall, capacity, cost_ratio)
    if scores and (as_of or per_week is not None):
        raise BadInput(f"{'--as-of' if as_of else '--per-week'} has no meaning with --scores, which sweeps a file.")
    if scores:
        spelling = Spelling.model_validate(given(encoding=encoding, decimal=decimal))
        found = evidence.sweep_file(scores, spelling, at, targets)
    else:
        with connect() as session:
            found = evidence.sweep(session, at, per_week, targets, as_of, question, comparison_share)
    draft = Draft(found.suggestions[0].threshold if len(found.suggestions) == 1 else None, per_week, comparison_share)
    detectable = {row.threshold: row.detectable for row in found.rows if row.detectable}
    parts = [sweep_tables(found), *([could_detect(detectable)] if detectable else []), _suggestions_text(found)]
    if night := found.about:
        draft = replace(draft, question=night.question)
        advice = "To decide, complete this record and run `threshold approve --record FILE --by NAME`:"
        parts = [_title(found, night), *parts, f"{advice}\n{json.dumps(as_object(draft), indent=2)}"]
    show(as_object(found) | {"draft": draft}, "\n\n".join(parts), as_json)


@app.command()
def approve(
    record: Annotated[Path, typer.Option(metavar="FILE", help="The decision record, as JSON.")],
    by: By,
    as_of: OfNight = None,
    question: OneQuestion = None,
    as_json: AsJson = False,
) -> None:
    """Record the threshold and the pace, and why. The next night applies them."""
    from threshold_core.api import deciding

    fields = deciding.read_record(record)
    with connect() as session:
        decision = deciding.approve(session, fields, by=by, as_of=as_of, question=question)
    figures = decision.figures
    recall, precision = ranged(figures.recall, figures.recall_range), ranged(figures.precision, figures.precision_range)
    lines = [
        f"Decision {decision.decision_id} is in force until {decision.review_by}: "
        f"{queue_rules(decision.rules)}. The next night applies it.",
        *([f"Forecast for the term: {term_in_brief(figures.over_term)}."] if figures.over_term else []),
        f"On the holdout for the night of {decision.evidence_as_of}: recall {recall} and precision {precision}.",
    ]
    show(decision, "\n".join(lines), as_json)


@app.command()
def revoke(
    by: By,
    why: Annotated[str, typer.Option(metavar="TEXT", help="The reason, which is stored.")],
    question: OneQuestion = None,
    as_json: AsJson = False,
) -> None:
    """Withdraw the decision. No flags are written until a new one is approved."""
    from threshold_core.api import deciding

    with connect() as session:
        decision_id = deciding.revoke(session, by=by, why=why, question=question)
    text = (
        f"Decision {decision_id} is revoked. Its open flags are held, and none are written until a new one is approved."
    )
    show({"decision_id": decision_id, "state": "revoked"}, text, as_json)
