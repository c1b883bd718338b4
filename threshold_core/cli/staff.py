"""`user`: who may log in, and what they see."""

import sys
from typing import Annotated, Literal

import typer

from threshold_core.cli.shared import AsJson, database, settings, show
from threshold_core.display import table
from threshold_core.errors import BadInput

app = typer.Typer(help="Add, list and remove the people who use the pages.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    role: Annotated[
        Literal["reviewer", "approver", "operator"], typer.Option(help="Operators run DAGs and see no learner.")
    ],
    course: Annotated[list[str] | None, typer.Option(help="A course of theirs, or * for all. Repeatable.")] = None,
    reviewer: Annotated[list[str] | None, typer.Option(help="A reviewer value that means them. Repeatable.")] = None,
    password_stdin: Annotated[bool, typer.Option("--password-stdin", help="Else a new login's is generated.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add a login with a role, or change what an existing one sees."""
    from threshold_core.services import logins
    from threshold_core.store import caseloads

    if role == "operator" and (course or reviewer):
        raise BadInput("An operator sees no learner, so has no courses or reviewer values.")
    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    with database() as db:
        kept = logins.add(settings(), name, operator=role == "operator", password=password)
        if role != "operator":
            caseloads.save_member(
                db, name, is_approver=role == "approver", courses=course or [], reviewers=reviewer or []
            )
    text = f"{name} can log in as {'a' if role == 'reviewer' else 'an'} {role}."
    show(
        {"name": name, "role": role, "password_file": kept},
        text + (f" The password is in {kept}." if kept else ""),
        as_json,
    )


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
    """Take away a person's access to learners. Their reviews stay in the history."""
    from threshold_core.store import caseloads

    with database() as db:
        if not caseloads.remove_member(db, name):
            raise BadInput(f"{name} is not a reviewer or an approver.")
    show(
        {"removed": name},
        f"{name} no longer sees any learner. Flags that now reach nobody go to the approvers.",
        as_json,
    )
