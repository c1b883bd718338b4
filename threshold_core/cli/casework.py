"""What reviewers and tutors enter, and the lists that people take away."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, get_args

import typer

from threshold_core.cli.shared import (
    AnyQuestion,
    AsJson,
    By,
    Dates,
    Encoding,
    LearnerId,
    connect,
    given,
    iso_date,
    output,
    show,
)
from threshold_core.domain.case import Action, Request, Result
from threshold_core.domain.caseload import Export
from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput

ACTIONS: list[Action] = [action for action in get_args(Action) if action != "refer"]
WORDS_HELP = f"A flag's number, unless you give --learner, and then one of: {', '.join(ACTIONS)}."
app = typer.Typer()


def _enter(learner_id: str | None, request: Request, as_json: bool) -> None:
    from threshold_core.api import reviewing

    with connect() as session:
        entered = reviewing.enter_about(session, learner_id, request)
    show(entered, entered.message, as_json)


def _enter_file(file: Path, spelling: dict[str, object], by: str, correct: bool, as_json: bool) -> None:
    from threshold_core.api import batches
    from threshold_core.domain.source import Spelling

    with connect() as session:
        receipt = batches.enter_file(session, file, Spelling.model_validate(spelling), by=by, corrects=correct)
    text = f"Stored {count(receipt.stored, 'row')}."
    if receipt.stored_before:
        text += (
            f" You stored the first {count(receipt.stored_before, 'row')} earlier today."
            " To record further attempts, add rows at the end."
        )
    show(receipt, text, as_json)


@app.command()
def review(
    by: By,
    words: Annotated[list[str] | None, typer.Argument(metavar="[FLAG_ID] ACTION", help=WORDS_HELP)] = None,
    learner: Annotated[str | None, typer.Option(metavar="ID", help="Act on this learner's whole case.")] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="Store a table of learner_id, action, result, note and until."),
    ] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="A note. The learner may ask to see it.")] = None,
    result: Annotated[Result | None, typer.Option(help="With contacted: how it went. [default: reached]")] = None,
    until: Annotated[
        date | None,
        typer.Option(parser=iso_date, metavar="DATE", help="With snooze: when it ends. [default: in a week]"),
    ] = None,
    correct: Annotated[bool, typer.Option("--correct", help="Correct or undo another reviewer's entry.")] = False,
    encoding: Encoding = None,
    dates: Dates = None,
    as_json: AsJson = False,
) -> None:
    """Review a case, or record a contact, note or opt-out. Only a confirmation leads to contact."""
    if file:
        if words or given(learner=learner, note=note, result=result, until=until):
            raise BadInput("With --file, the learner, the action and its details go in the file's columns.")
        _enter_file(file, given(encoding=encoding, dates=dates), by, correct, as_json)
        return
    *flag_ids, word = words or [""]
    action = next((known for known in ACTIONS if known == word), None)
    if not action or len(flag_ids) != (learner is None) or not all(re.fullmatch("[0-9]{1,18}", it) for it in flag_ids):
        raise BadInput(f"Give a flag's number or --learner ID, and then one of {', '.join(ACTIONS)}. Or give --file.")
    flag_id = int(flag_ids[0]) if flag_ids else None
    _enter(learner, Request(action, by, note, until, result, flag_id=flag_id, corrects=correct), as_json)


@app.command()
def refer(
    learner_id: LearnerId,
    by: By,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What the concern is.")],
    course: Annotated[
        str | None,
        typer.Option(
            "--course", metavar="COURSE", help="Send it to this course's reviewer. [default: the case's course]"
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Raise a concern about a learner. It opens or joins their case, and needs no decision."""
    _enter(learner_id, Request("refer", by, note, course=course), as_json)


@app.command()
def export(
    what: Annotated[Export, typer.Argument(help="The list. The queue is flags, or cases for one row a learner.")],
    as_of: Annotated[
        date | None,
        typer.Option(
            parser=iso_date, metavar="DATE", help="With scores: those of that night. [default: the latest published]"
        ),
    ] = None,
    question: AnyQuestion = None,
    as_json: AsJson = False,
) -> None:
    """Print scores, the queue, contacts or history as CSV."""
    from threshold_core.api import exports

    with connect() as session:
        listing = exports.export(session, what, as_of, question)
    if as_json:
        show({"rows": [dict(zip(listing.header, row, strict=True)) for row in listing.rows]}, "", as_json)
    else:
        with output() as file:
            exports.write_csv(file, listing)
