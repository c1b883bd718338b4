"""`run`, and the night up to one of its steps."""

import typer

from threshold_core.cli.shared import AsJson, AsOf, connect, show
from threshold_core.domain.display import night_summary

app = typer.Typer()


def run(as_of: AsOf = None, as_json: AsJson = False) -> None:
    from threshold_core.api import nights

    with connect() as session:
        result = nights.run(session, as_of)
    show(result, night_summary(result), as_json)


def train(as_of: AsOf = None, as_json: AsJson = False) -> None:
    from threshold_core.api import nights

    with connect() as session:
        model = nights.train(session, as_of)
    text = f"Model {model.model_id} is ready. `threshold sweep` shows what each threshold would do with it."
    show(model, text, as_json)


app.command(help="Run the whole night, without Airflow.")(run)
app.command(help="Run the night up to retraining.")(train)
app.command("score", help="Score, and apply the threshold. The same as run.")(run)
