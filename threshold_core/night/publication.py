"""From a night's stored scores to flags with their reasons."""

from datetime import date

import pandas as pd

from threshold_core.decision import gate
from threshold_core.display import count
from threshold_core.errors import Refused, ThresholdError
from threshold_core.evaluation import drift
from threshold_core.features import glossary
from threshold_core.features.reasons import reasons
from threshold_core.model import classifier
from threshold_core.night import material, models
from threshold_core.review.actions import REST_DAYS, RISE_IN_ODDS
from threshold_core.store import nights, publishing, status
from threshold_core.store.database import Database, Row
from threshold_core.tables import Examples


def _with_reasons(night: material.Night, model: Row, examples: Examples, reaching: "pd.Series[int]") -> pd.DataFrame:
    wanted = examples.rows["enrolment_key"].isin(reaching).to_numpy()
    found = reasons(examples, wanted, classifier.attributions(models.usable(model), examples, wanted), night.columns)
    known = examples.rows[["enrolment_key"]].join(examples.features.filter(["days_silent"]).astype("Int64"))[wanted]
    return known.assign(reasons=pd.Series(found, known.index, dtype=object))


def _drift(night: material.Night, swept: Row, inputs: pd.DataFrame) -> list[str]:
    def in_words(name: str) -> str:
        return "the scores" if name == "score" else glossary.in_words(name, night.columns)

    scores = pd.DataFrame({"score": nights.scores(night.db, swept["sweep_id"])})
    before = swept["profile"] | drift.profile(swept["holdout"][["score"]])
    return drift.drift(before, drift.profile(inputs) | drift.profile(scores), in_words)


def _explain(db: Database, swept: Row, threshold: float) -> tuple[pd.DataFrame, list[str]]:
    """The reasons for every score that reaches the threshold, and any drift in tonight's inputs and scores."""
    model, reaching = nights.model(db, swept["model_id"]), nights.reaching(db, swept["sweep_id"], threshold)
    explained, inputs = [], []
    with material.reading(db, swept["night_id"]) as night:
        for block in night.current:
            examples = material.tonights_examples(night, block, model["facts"]["kinds"])
            explained.append(_with_reasons(night, model, examples, reaching))
            inputs.append(glossary.readable(examples.features))
    if not explained:
        return pd.DataFrame(columns=["enrolment_key", "reasons"]), []
    return pd.concat(explained), _drift(night, swept, pd.concat(inputs))


def is_replay(db: Database, as_of: date) -> bool:
    latest = status.latest_night(db)
    return latest is not None and bool(as_of < latest["as_of"])


def publish(db: Database, swept: Row, decision: Row) -> Row:
    """The slow work comes first. Then one transaction checks that nothing has changed under it, and publishes."""
    ids = swept["sweep_id"], decision["decision_id"]
    replay = is_replay(db, swept["as_of"])
    earlier = publishing.already_published(db, *ids, replay=replay)
    explained, drifted = (None, []) if replay or earlier else _explain(db, swept, decision["chosen_threshold"])
    with db.exclusive():
        if gate.require(db)["decision_id"] != decision["decision_id"]:
            raise ThresholdError("Another decision was approved while this night ran. Run it again.")
        if not nights.night(db, swept["night_id"])["is_current"]:
            raise ThresholdError(material.CHANGED)
        replay = is_replay(db, swept["as_of"])
        if earlier := earlier or publishing.already_published(db, *ids, replay=replay):
            return earlier | {"changed": False, "replay": replay, "threshold": decision["chosen_threshold"]}
        night = publishing.publish(
            db, swept, decision, None if replay else explained, drifted, rest_days=REST_DAYS, rise=RISE_IN_ODDS
        )
        if decision["max_flagged"] is not None and night["opened"] > decision["max_flagged"]:
            raise Refused(
                f"Tonight has {count(night['opened'], 'new flag')}, over the record's max_flagged of "
                f"{decision['max_flagged']:,}. No flags were written. {gate.HOW_TO_DECIDE}"
            )
    publishing.tidy(db)
    return night | {"changed": True, "threshold": decision["chosen_threshold"]}


def summary(night: Row) -> str:
    if not night["changed"]:
        return f"The night of {night['as_of']} was already published. Nothing changed."
    scored = f"{count(night['population'], 'enrolment')} scored" if night["population"] else "nobody to score"
    if night["replay"]:
        return f"Replayed {night['as_of']}: {scored}. The queue stands at a later night, and was left alone."
    held = ", ".join(f"{run['course']} {run['term']}".strip() or "the table" for run in night["held"])
    outcome = (
        f"Published {night['as_of']}: {scored}. At threshold {night['threshold']} (decision {night['decision_id']}): "
        f"{count(night['opened'], 'new flag')}, {night['kept']:,} still open, {night['closed']:,} closed."
    )
    return "\n".join([*night["drift"], outcome + (f" Held: {held}." if held else "")])
