"""`run`, and the night up to one of its steps."""

import typer

from threshold_core.cli.shared import AsJson, AsOf, database, settings, show

app = typer.Typer()


def run(as_of: AsOf = None, as_json: AsJson = False) -> None:
    from threshold_core.night import publication, steps

    with database() as db:
        night = steps.whole_night(db, settings(), as_of)
    show(night, publication.summary(night), as_json)


def train(as_of: AsOf = None, as_json: AsJson = False) -> None:
    from threshold_core.night import steps
    from threshold_core.store import nights

    with database() as db:
        night_id, model_id = steps.up_to_training(db, settings(), as_of)
        facts = nights.model(db, model_id)["facts"]
    text = f"Model {model_id} is ready. `threshold sweep` shows what each threshold would do with it."
    show({"night_id": night_id, "model_id": model_id, **facts}, text, as_json)


app.command(help="Run the whole night, without Airflow.")(run)
app.command(help="Run the night up to retraining.")(train)
app.command("score", help="Score, and apply the threshold. The same as run.")(run)
