"""Options and output that several commands have in common."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from typing import TYPE_CHECKING, Annotated, Literal, TextIO

import typer

from threshold_core.domain.errors import ThresholdError
from threshold_core.domain.plain import as_json_text
from threshold_core.domain.question import QuestionName

if TYPE_CHECKING:
    from threshold_core.api.session import Session


def iso_date(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date like 2026-03-24.") from None


AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
AsOf = Annotated[
    date | None, typer.Option(parser=iso_date, metavar="DATE", help="Run the night for this date. [default: today]")
]
OfNight = Annotated[
    date | None,
    typer.Option(
        parser=iso_date, metavar="DATE", help="Use the sweep of that night. [default: the latest that is no replay]"
    ),
]
At = Annotated[list[float] | None, typer.Option(metavar="T", help="Show only this threshold. Repeatable.")]
PerWeek = Annotated[int | None, typer.Option(metavar="N", help="A pace: at most N learners reach the queue a week.")]
OneQuestion = Annotated[QuestionName | None, typer.Option(help="Which question, if both are asked.")]
AnyQuestion = Annotated[QuestionName | None, typer.Option(help="Only this question. [default: all that are asked]")]
By = Annotated[str, typer.Option(metavar="NAME", help="Your name, which is stored with what you do.")]
LearnerId = Annotated[str, typer.Argument(help="The learner's id, as it was loaded.")]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The encoding, if not UTF-8, as in windows-1252.")]
Dates = Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read dates like 03/04/2026.")]
Decimal = Annotated[Literal["point", "comma"] | None, typer.Option(help="The decimal mark, for numbers like 1,234.")]


def connect() -> AbstractContextManager[Session]:
    from threshold_core.api import session

    return session.connect()


def given(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value or isinstance(value, float)}


@contextmanager
def output() -> Iterator[TextIO]:
    """Standard output, which may be a full disk or a closed pipe."""
    try:
        yield sys.stdout
        sys.stdout.flush()
    except (OSError, UnicodeError) as error:
        raise ThresholdError(f"The output could not be written: {getattr(error, 'strerror', error)}.") from None


def show(result: object, text: str, as_json: bool) -> None:
    with output() as file:
        print(as_json_text(result, indent=2) if as_json else text, file=file)
