"""`run`, and the night up to one of its steps."""

import typer

from threshold_core.cli.shared import AnyQuestion, AsJson, AsOf, connect, show
from threshold_core.domain.display import night_summary
from threshold_core.domain.question import scorer_name

app = typer.Typer()


def run(as_of: AsOf = None, question: AnyQuestion = None, as_json: AsJson = False) -> None:
    from threshold_core.api import nights

    with connect() as session:
        result = nights.run(session, as_of, question)
    show(result, "\n".join(map(night_summary, result.questions)), as_json)


def train(as_of: AsOf = None, question: AnyQuestion = None, as_json: AsJson = False) -> None:
    from threshold_core.api import nights

    with connect() as session:
        found = nights.train(session, as_of, question)
    names = " and ".join(scorer_name(model.facts.scorer, model.model_id) for model in found.questions)
    show(found, f"Ready to score: {names}. `threshold sweep` shows what each threshold would do.", as_json)


app.command(help="Run the whole night, without Airflow.")(run)
app.command(help="Run the night as far as training the model.")(train)
app.command("score", help="Score, and apply the threshold. It is the same as run.")(run)
