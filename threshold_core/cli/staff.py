"""`user`: who may log in, and what they see."""

import sys
from enum import StrEnum, auto
from typing import Annotated

import typer

from threshold_core.cli.shared import AsJson, database, settings, show
from threshold_core.display import table
from threshold_core.errors import BadInput

app = typer.Typer(help="Add, list and remove the people who use the pages.", no_args_is_help=True)


class Role(StrEnum):
    reviewer = auto()
    approver = auto()
    operator = auto()


@app.command()
def add(
    name: str,
    role: Annotated[list[Role], typer.Option(help="Operators run DAGs and see no learner. Repeatable.")],
    course: Annotated[list[str] | None, typer.Option(help="A course of theirs, or * for all. Repeatable.")] = None,
    reviewer: Annotated[list[str] | None, typer.Option(help="A reviewer value that means them. Repeatable.")] = None,
    password_stdin: Annotated[bool, typer.Option("--password-stdin", help="Else a new login's is generated.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a login, or replace an existing one's roles, courses and reviewer values."""
    from threshold_core.services import logins
    from threshold_core.store import caseloads

    on_staff = set(role) != {Role.operator}
    if not on_staff and (course or reviewer):
        raise BadInput("An operator sees no learner, so has no courses or reviewer values.")
    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    with database() as db:
        kept = logins.add(settings(), name, operator=Role.operator in role, password=password)
        caseloads.remove_member(db, name)
        if on_staff:
            caseloads.save_member(
                db, name, is_approver=Role.approver in role, courses=course or [], reviewers=reviewer or []
            )
    text = f"{name} can log in, as {' and '.join(role)}."
    text += f" The password is in {kept}." if kept else ""
    show({"name": name, "role": role, "password_file": kept}, text, as_json)


@app.command("list")
def list_users(as_json: AsJson = False) -> None:
    """Show the reviewers and approvers, and which flags reach them."""
    from threshold_core.store import caseloads

    with database() as db:
        staff = caseloads.staff(db)
    rows = [
        [one["username"], "approver" if one["is_approver"] else "reviewer", ", ".join(one["routes"])] for one in staff
    ]
    show({"rows": staff}, table(["name", "role", "receives"], rows, text_columns=3), as_json)


@app.command()
def remove(name: str, as_json: AsJson = False) -> None:
    """Take away a person's roles. Their reviews stay in the history."""
    from threshold_core.services import logins
    from threshold_core.store import caseloads

    with database() as db:
        was_staff = caseloads.remove_member(db, name)
    if not logins.disable(settings(), name) and not was_staff:
        raise BadInput(f"There is no user {name}.")
    show({"removed": name}, f"{name} is removed. Flags that now reach nobody go to the approvers.", as_json)
