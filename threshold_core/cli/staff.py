"""`user`: who may log in, and what they see."""

import sys
from typing import Annotated

import typer

from threshold_core.cli.shared import AsJson, connect, show
from threshold_core.domain.display import table
from threshold_core.domain.staff import Role

app = typer.Typer(help="Add, list and remove the people who use the pages.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    role: Annotated[list[Role], typer.Option(help="Operators run DAGs and see no learner. Repeatable.")],
    course: Annotated[list[str] | None, typer.Option(help="A course of theirs, or * for all. Repeatable.")] = None,
    reviewer: Annotated[list[str] | None, typer.Option(help="A reviewer value that means them. Repeatable.")] = None,
    email: Annotated[str | None, typer.Option(metavar="ADDRESS", help="For the morning email.")] = None,
    password_stdin: Annotated[bool, typer.Option("--password-stdin", help="Else a new login's is generated.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a login, or replace an existing one's roles, courses and reviewer values."""
    from threshold_core.api import staff

    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    with connect() as session:
        kept = staff.add(
            session, name, role, courses=course or (), reviewers=reviewer or (), email=email, password=password
        )
    text = f"{name} can log in, as {' and '.join(role)}."
    text += f" The password is in {kept}." if kept else ""
    show({"name": name, "role": role, "password_file": kept}, text, as_json)


@app.command("list")
def list_users(as_json: AsJson = False) -> None:
    """Show the reviewers and approvers, and which flags reach them."""
    from threshold_core.api import staff

    with connect() as session:
        members = staff.members(session)
    rows = [[one.username, ", ".join(one.roles), ", ".join(one.routes)] for one in members]
    show({"rows": members}, table(["name", "role", "receives"], rows, text_columns=3), as_json)


@app.command()
def remove(name: str, as_json: AsJson = False) -> None:
    """Take away a person's roles. Their reviews stay in the history."""
    from threshold_core.api import staff

    with connect() as session:
        staff.remove(session, name)
    show({"removed": name}, f"{name} is removed. Flags that now reach nobody go to the approvers.", as_json)
