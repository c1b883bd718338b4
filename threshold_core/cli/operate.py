"""What operators do."""

from typing import Any

import typer

from threshold_core.cli.shared import AsJson, database, settings, show
from threshold_core.display import count, threshold

app = typer.Typer()


def _status_text(now: dict[str, Any]) -> str:
    data, night, decision, flags = now["data"], now["published_night"], now["decision"], now["flags"]
    lines = {
        "Home": now["home"],
        "Database": now["database_url"],
        "Data": data
        and f"{count(data['enrolments'], 'enrolment')} from {data['path']}, read {data['loaded_at']:%F %R %Z}",
        "Published": night
        and f"night of {night['as_of']}: {night['population']:,} scored by model {night['model_id']}",
        "Decision": decision
        and f"{decision['decision_id']}, {decision['state']}: threshold {threshold(decision['chosen_threshold'])}, "
        f"by {decision['approved_by']}, to be reviewed by {decision['review_by']}",
        "Must not": decision and "be used for " + "; ".join(decision["must_not_be_used_for"]),
        "Flags": f"{flags['waiting']:,} waiting for review, {flags['to_contact']:,} to contact",
    }
    if now["awaiting_results"]:
        lines["No results"] = (
            ", ".join(now["awaiting_results"]) + " (ended, and give no labels until results are posted)"
        )
    advice = now["warnings"] if data else ["Start with `threshold load PATH`, or try `threshold demo`."]
    return "\n".join([*(f"{title:<11}{text or 'none yet'}" for title, text in lines.items()), *advice])


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show the data, the latest night, the decision and the queue."""
    from threshold_core.night.status import current_status

    with database() as db:
        now = current_status(db, settings())
    show(now, _status_text(now), as_json)


@app.command()
def demo() -> None:
    """Run the DAG in Airflow on simulated learners, in a home of its own."""
    from threshold_core.demo.tour import run_demo

    run_demo()


@app.command()
def up(as_json: AsJson = False) -> None:
    """Start PostgreSQL, Airflow and the pages on this machine."""
    from threshold_core.services import airflow, components

    chosen = settings()
    with database():
        components.up(chosen)
    url = chosen.public_url or airflow.local_url(chosen)
    text = f"Airflow is at {url}/ and the pages are at {url}/threshold/."
    show({"airflow": f"{url}/", "pages": f"{url}/threshold/"}, text, as_json)


@app.command()
def down(as_json: AsJson = False) -> None:
    """Stop Airflow and the private PostgreSQL server."""
    from threshold_core.services import components

    stopped = components.down()
    show({"stopped": stopped}, "Stopped." if stopped else "Nothing was running.", as_json)
