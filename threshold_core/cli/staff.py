"""`user`: who may log in, and what they see."""

import sys
from typing import Annotated

import typer

from threshold_core.cli.shared import AsJson, connect, show
from threshold_core.domain.display import table
from threshold_core.domain.errors import BadInput
from threshold_core.domain.staff import Role, User

LoginName = Annotated[str, typer.Argument(help="The name with which they log in.")]
app = typer.Typer(help="Add, list and remove the people who use the pages.", no_args_is_help=True)


@app.command()
def add(
    name: LoginName,
    role: Annotated[
        list[Role] | None,
        typer.Option(help="A role. Leave it out if their groups in the directory give it. Repeatable."),
    ] = None,
    course: Annotated[
        list[str] | None,
        typer.Option("--course", metavar="COURSE", help="A course of theirs, or '*' for all. Repeatable."),
    ] = None,
    reviewer: Annotated[
        list[str] | None, typer.Option(metavar="VALUE", help="What the data's column reviewer calls them. Repeatable.")
    ] = None,
    email: Annotated[str | None, typer.Option(metavar="ADDRESS", help="For the morning email. '' removes it.")] = None,
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input, and do not generate one.")
    ] = False,
    drop_password: Annotated[
        bool, typer.Option("--drop-password", help="Make a login that has a password use the directory instead.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Add a login, or change one. Its roles, courses and reviewer values are replaced."""
    from threshold_core.api import staff

    if role and drop_password:
        raise BadInput("With --drop-password their groups give their roles, so leave out --role.")
    if password_stdin and not role:
        raise BadInput("A login with a password needs a --role.")
    password = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    courses, reviewers = course or (), reviewer or ()
    with connect() as session:
        if role:
            kept = staff.add(session, name, role, courses=courses, reviewers=reviewers, email=email, password=password)
            text = f"{name} can log in, as {' and '.join(role)}."
            if session.settings.ldap or session.settings.oidc:
                text += " They use a password of Threshold's own, and their groups do not count."
        else:
            staff.add_from_directory(
                session, name, courses=courses, reviewers=reviewers, email=email, drop_password=drop_password
            )
            kept, text = None, f"{name} logs in through the college, and has the roles that their groups give."
    text += f" The password is in {kept}." if kept else ""
    show({"name": name, "role": role or [], "password_file": kept}, text, as_json)


def _cells(user: User) -> list[str]:
    roles = ", ".join(user.roles) or "none"
    login = "directory" if user.from_groups else "password"
    return [user.username, roles, login, user.email or "", ", ".join(user.routes)]


@app.command("list")
def list_users(as_json: AsJson = False) -> None:
    """Show everybody's roles and email, and which flags reach them."""
    from threshold_core.api import staff

    with connect() as session:
        users = staff.users(session)
    rows = [_cells(user) for user in users]
    show({"rows": users}, table(["name", "role", "login", "email", "receives"], rows, text_columns=5), as_json)


@app.command()
def remove(name: LoginName, as_json: AsJson = False) -> None:
    """Take away a person's roles. Their reviews stay in the history."""
    from threshold_core.api import staff

    with connect() as session:
        staff.remove(session, name)
    show({"removed": name}, f"{name} is removed. Flags that now reach nobody go to the approvers.", as_json)
