"""The `threshold` command."""

import logging
import os
import sys
from contextlib import suppress

import typer

from threshold_core import process
from threshold_core.cli import casework, data, decide, evidence, night, operate, rights, staff, status
from threshold_core.cli.shared import output
from threshold_core.domain.errors import BadInput, ThresholdError

app = typer.Typer(
    help="Finds learners at risk every night, at a threshold that a named person chose, for people to review.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (data, night, decide, evidence, casework, rights, status, operate):
    app.add_typer(commands.app)
app.add_typer(staff.app, name="user")


def _check_arguments() -> None:
    for argument in sys.argv[1:]:
        try:
            argument.encode()
        except UnicodeError:
            place = sys.argv.index(argument)
            raise BadInput(
                f"Argument {place} is not UTF-8 text. Check the encoding of your terminal or script."
            ) from None


def _run() -> None:
    _check_arguments()
    try:
        app(prog_name="threshold")
    except OSError as error:
        raise ThresholdError(f"{error.filename or 'A file'} could not be used: {error.strerror or error}.") from None
    finally:
        with output():  # for what Typer printed itself, such as --help
            pass


def _fail(message: str, code: int) -> None:
    with suppress(OSError):
        print(message, file=sys.stderr)
    try:
        sys.stdout.flush()
    except OSError:  # or Python would try again on its way out, with a traceback
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)


def main() -> None:
    process.tune()
    log = logging.getLogger("threshold_core")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    try:
        _run()
    except ThresholdError as error:
        _fail(str(error), error.exit_code)
