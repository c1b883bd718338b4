"""What operators do."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Annotated

import typer

from threshold_core.cli.shared import AsJson, connect, show
from threshold_core.domain.errors import ThresholdError

app = typer.Typer()


@app.command()
def demo() -> None:
    """Run the DAG in Airflow on simulated learners. It uses a home of its own."""
    from threshold_core.demo.tour import run_demo

    run_demo()


@app.command()
def up(as_json: AsJson = False) -> None:
    """Start PostgreSQL, Airflow and the pages on this machine."""
    from threshold_core.api import operating

    with connect() as session:
        services = operating.up(session)
    lines = [f"Airflow is at {services.airflow} and the pages are at {services.pages}."]
    if services.password_file.exists():
        lines.append(f"The first login is {services.first_login}; its password is in {services.password_file}.")
    show(services, "\n".join([*lines, "Add reviewers and approvers with `threshold user add`."]), as_json)


@app.command()
def down(as_json: AsJson = False) -> None:
    """Stop Airflow and the private PostgreSQL server."""
    from threshold_core.api import operating

    stopped = operating.down()
    show({"stopped": stopped}, "Stopped." if stopped else "Nothing was running.", as_json)


@app.command()
def alert_test(as_json: AsJson = False) -> None:
    """Send a test alert by email and webhook. If one fails, say why."""
    from threshold_core.api import operating
    from threshold_core.domain.settings import read_settings

    deliveries = operating.alert_test(read_settings())
    show({"deliveries": deliveries}, "\n".join(map(str, deliveries)), as_json)
    if any(delivery.problem for delivery in deliveries):
        raise ThresholdError("Mend the Connection. If it is in the environment, restart Airflow with it.")


@app.command()
def accept_rosters(as_json: AsJson = False) -> None:
    """Release courses whose learners have really gone. The next night takes the rosters as they stand."""
    from threshold_core.api import data

    with connect() as session:
        data.accept_rosters(session)
    show({"accepted": True}, "The next night takes the rosters as they stand.", as_json)


@contextmanager
def _saying_if_stopped() -> Iterator[None]:
    def stop(number: int, _frame: FrameType | None) -> None:
        raise ThresholdError(f"Stopped by {signal.Signals(number).name}. No backup was written.")

    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    heeded = [number for number in stops if signal.getsignal(number) != signal.SIG_IGN]  # nohup ignores one
    handlers = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="The file to write.")], as_json: AsJson = False) -> None:
    """Write everything that Threshold has stored to one file."""
    from threshold_core.api import operating

    with _saying_if_stopped():
        operating.backup(file)
    show({"path": file.resolve()}, f"Wrote {file}. It holds learners' data.", as_json)


@app.command()
def restore(file: Annotated[Path, typer.Argument(help="A file that backup wrote.")], as_json: AsJson = False) -> None:
    """Read a backup into a new home or an empty database."""
    from threshold_core.api import operating

    operating.restore(file)
    show({"restored": True}, "Restored. Logins are Airflow's own: add them again with `threshold user add`.", as_json)


@app.command()
def grant_reading(
    role: Annotated[
        str, typer.Argument(help="A PostgreSQL role. If there is none, it is created, and cannot log in yet.")
    ],
    as_json: AsJson = False,
) -> None:
    """Let a PostgreSQL role read the public tables and views."""
    from threshold_core.api import operating

    with connect() as session:
        tables = operating.grant_reading(session, role)
    show({"role": role, "tables": tables}, f"{role} can read {', '.join(tables)}.", as_json)
