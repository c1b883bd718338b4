"""What reviewers do, and take away."""

import sys
from datetime import date
from typing import Annotated, Literal

import typer

from threshold_core.cli.shared import AsJson, By, database, iso_date, settings, show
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
