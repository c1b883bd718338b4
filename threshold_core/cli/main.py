"""The `threshold` command."""

import logging
import sys

import typer

from threshold_core.cli import data, decide, desk, evidence, night, operate, staff, status
from threshold_core.errors import ThresholdError

app = typer.Typer(
    help="Finds learners at risk every night, at a threshold that a named person chose, for people to review.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (data, night, decide, evidence, desk, status, operate):
    app.add_typer(commands.app)
app.add_typer(staff.app, name="user")


def main() -> None:
    log = logging.getLogger("threshold_core")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    try:
        app(prog_name="threshold")
    except ThresholdError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_code)
