"""What reviewers do, and take away."""

import sys
from datetime import date
from typing import Annotated, Any, Literal

import typer

from threshold_core.cli.shared import AsJson, By, database, iso_date, settings, show
from threshold_core.display import score_beside, threshold
from threshold_core.errors import BadInput

app = typer.Typer()


@app.command()
def review(
    flag_id: int,
    action: Literal["confirm", "dismiss", "snooze", "contacted", "do-not-contact"],
    by: By,
    note: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    until: Annotated[date | None, typer.Option(parser=iso_date, metavar="DATE", help="[default: a week on]")] = None,
    correct: Annotated[bool, typer.Option("--correct", help="Override another reviewer's entry.")] = False,
    as_json: AsJson = False,
) -> None:
    """Act on a flag. Only a confirmed flag reaches the contact list."""
    from threshold_core.review import actions

    with database() as db:
        flag = actions.review(
            db, flag_id, action, by=by, today=settings().today(), note=note, until=until, corrects=correct
        )
    ending = f" until {flag['snoozed_until']}" if flag["snoozed_until"] else ""
    show(flag, f"Flag {flag_id} is marked {flag['status']}{ending}.", as_json)


@app.command()
def export(
    what: Literal["scores", "flags", "contacts"],
    as_of: Annotated[date | None, typer.Option(parser=iso_date, metavar="DATE", help="Scores of that night.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the latest published scores, the review queue or the contact list, as CSV."""
    from threshold_core.review.spreadsheet import write_csv
    from threshold_core.store import reviews

    if as_of and what != "scores":
        raise BadInput("--as-of is for scores. Flags and contacts are exported as they stand.")
    with database() as db:
        header, rows = reviews.export(db, what, as_of)
    if as_json:
        show({"rows": [dict(zip(header, row, strict=True)) for row in rows]}, "", as_json)
    else:
        write_csv(sys.stdout, header, rows)


def _audit_text(flag: dict[str, Any]) -> str:
    where = f" in {flag['course']} {flag['term']}" if flag["course"] else ""
    score = score_beside(flag["score"], flag["threshold"])
    lines = [
        f"Flag {flag['flag_id']}{where}, opened on {flag['opened_on']}: {flag['status']}"
        + (f", because {flag['closed_because']}" if flag["closed_because"] else ""),
        f"On {flag['as_of']} model {flag['model_id']} gave {score}, against a threshold of "
        f"{threshold(flag['threshold'])}:",
        *(f"  - {reason}" for reason in flag["reasons"] or ()),
        f"Decision {flag['decision_id']}, by {flag['approved_by']} on {flag['approved_at']:%F}: {flag['why']}",
        f"Must not be used for: {'; '.join(flag['must_not_be_used_for'])}",
        *(
            f"{each['reviewed_at']:%F %R %Z} {each['reviewer']}: {each['action']}"
            + (f" ({each['note']})" if each["note"] else "")
            for each in flag["reviews"]
        ),
    ]
    return "\n  ".join(lines)


@app.command()
def audit(learner_id: str, as_json: AsJson = False) -> None:
    """Answer a learner's "why was I contacted?"."""
    from threshold_core.review import rights

    with database() as db:
        flags = rights.audit(db, learner_id)
    text = "\n\n".join(map(_audit_text, flags)) or "This learner has never been flagged."
    show({"learner_id": learner_id, "flags": flags}, text, as_json)


@app.command()
def erase(learner_id: str, by: By, as_json: AsJson = False) -> None:
    """Remove a learner from every table and from future training, for good."""
    from threshold_core.review import rights

    with database() as db:
        rights.erase(db, learner_id, by=by)
    show({"erased": True}, "Erased. Later loads leave this learner out. Earlier backups still hold them.", as_json)
