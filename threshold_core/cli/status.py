"""`status`."""

import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from threshold_core.cli.shared import AsJson, connect, show
from threshold_core.domain.display import count, listing, percent, queue_rules, ranged, table
from threshold_core.domain.tables import TERM_HEADER, term_cells

if TYPE_CHECKING:
    from threshold_core.domain.decision import Decision
    from threshold_core.domain.status import Hindsight, Status

app = typer.Typer()


def _term_text(real: Hindsight) -> str:
    forecast = real.promised.over_term
    if not forecast or not real.over_term:
        return ""
    rows = [["forecast", *term_cells(forecast)], ["as it went", *term_cells(real.over_term)]]
    lines = [table(["over the term", *TERM_HEADER], rows, text_columns=1)]
    if real.nights_missed:
        lines.append(f"The forecast is for a night on every date, and {real.nights_missed:,} had none.")
    return textwrap.indent("\n".join([*lines, "On the first night alone:\n"]), "  ")


def _outcome_text(real: Hindsight) -> str:
    shown = real.promised
    recall, precision = ranged(shown.recall, shown.recall_range), ranged(shown.precision, shown.precision_range)
    return (
        f"Decision {real.decision_id}, on {count(real.outcomes_known, 'outcome')} of those "
        f"scored on {real.as_of}:\n"
        f"{_term_text(real)}"
        f"  recall was {percent(real.recall)}, and the sweep had shown {recall};\n"
        f"  precision among those not contacted was {percent(real.precision_not_contacted)}, "
        f"and the sweep had shown {precision}.\n"
        f"  Of {real.contacted:,} contacted, {real.contacted_and_ended_well:,} ended "
        "well. They are not counted as "
        "false alarms, and this does not measure whether the contact helped."
    )


def _decision_text(decision: Decision, *, with_its_question: bool) -> str:
    about = f" for the question {decision.question}" if with_its_question else ""
    return (
        f"{decision.decision_id}, {decision.state}{about}: {queue_rules(decision.rules)}, "
        f"by {decision.approved_by}, to be reviewed by {decision.review_by}"
    )


def _text(now: Status) -> str:
    data, flags, people, standing = now.data, now.flags, now.learners, now.standing
    night, per_week = standing.published_night, standing.per_week
    asks_several = bool(data and len(data.questions) > 1)
    decisions = [_decision_text(each, with_its_question=asks_several) for each in standing.decisions]
    since = f" (the oldest since {flags.oldest_opened_on})" if flags.waiting else ""
    lines = {
        "Home": now.home,
        "Database": now.database_url,
        "Data": data and f"{count(data.enrolments, 'enrolment')} from {data.path}, read {data.loaded_at:%F %R %Z}",
        "Published": night
        and f"night of {night.as_of}: {night.population:,} scored by model {night.model_id}"
        + (f" for the question {night.question}" if asks_several else ""),
        "Decision": f"\n{'':<11}".join(decisions),
        "Not for": "; ".join(standing.limits_of_use),
        "Flags": f"{flags.waiting:,} to review{since}",
        "Learners": f"{people.cases:,} to review, {people.to_contact:,} to contact",
        "Contacts": f"of {people.confirmed:,} confirmed in running courses, {people.reached:,} reached, "
        f"and {people.tried:,} tried without success",
        "Reviews": flags.confirm_rate is not None
        and f"{flags.confirmed:,} confirmed ({percent(flags.confirm_rate)}), "
        f"{flags.dismissed:,} dismissed ({percent(flags.dismiss_rate)})",
    }
    if flags.waiting_for_a_place or per_week:
        arrived = count(flags.arrived_this_week, "learner")
        lines["Pace"] = (
            f"{arrived} reached the queue in the last seven days; {flags.waiting_for_a_place:,} more wait for a place"
        )
    if now.awaiting_results:
        lines["No results"] = listing(now.awaiting_results) + " (ended, and give no labels until results are posted)"
    notes = [*map(_outcome_text, now.outcomes), *(data.news if data else ()), *standing.drift, *standing.warnings]
    advice = notes if data else ["Start with `threshold load PATH`, or try `threshold demo`."]
    return "\n".join([*(f"{title:<11}{text or 'none yet'}" for title, text in lines.items()), *advice])


@app.command()
def status(
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if the last good night is too old.")] = False,
    max_age: Annotated[
        float, typer.Option(metavar="HOURS", min=0, help="With --check: the greatest age that passes.")
    ] = 26,
    as_json: AsJson = False,
) -> None:
    """Show the data, the night, the decision and the queue."""
    from threshold_core.api.status import current_status, require_a_recent_night

    with connect() as session:
        now = current_status(session)
    show(now, _text(now), as_json)
    if check:
        require_a_recent_night(now, max_age)
