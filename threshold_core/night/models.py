"""Stored models at work: training one, sweeping one, and choosing which scores tonight.

torch takes seconds to import, so it is imported only to train.
"""

import importlib
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass

from threshold_core.display import count, percent
from threshold_core.errors import CheckFailed
from threshold_core.evaluation import chance, drift
from threshold_core.evaluation.comparison import materially_worse
from threshold_core.evaluation.sweep import sweep
from threshold_core.features import glossary
from threshold_core.model import classifier
from threshold_core.model.classifier import Model
from threshold_core.night import material
from threshold_core.store import nights
from threshold_core.store.database import Database, Row

log = logging.getLogger(__name__)


def train(night: material.Night) -> Row:
    """A model for the night, as it would be stored."""
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(importlib.import_module, "threshold_core.model.training")
        kinds = material.training_kinds(night)
        examples = material.training_examples(night, kinds)
    from threshold_core.model import training

    made = training.train(examples, night.settings.seed)
    facts = {
        "kinds": kinds,
        "device": made.device,
        **asdict(chance.skill(examples.rows, made.out_of_fold)),
        "rows": len(examples),
        "enrolments": examples.rows["enrolment_key"].nunique(),
        "terms": sorted({block.term for block in night.past} - {""}),
    }
    return {"facts": facts, "encoding": made.model.encoding, "weights": made.model.weights}


def no_skill(model: Row) -> str | None:
    facts = model["facts"]
    if facts["beats_chance"]:
        return None
    return f"is not clearly better than chance (ROC-AUC {facts['roc_auc']:.2f} on learners that it did not learn from)"


def require_one_to_score(db: Database, night_id: int, model_id: int) -> None:
    """A model no better than chance never scores, so it needs an earlier one to stand in."""
    model = nights.model(db, model_id)
    problem = no_skill(model)
    if problem and not nights.last_model_that_passed(db, model["lineage"], nights.night(db, night_id)["as_of"]):
        raise CheckFailed(
            f"Model {model_id} {problem}, and there is no earlier model to score instead. "
            "Check the outcomes, or load more history or more of what is known about learners."
        )


def trained(db: Database, night_id: int) -> int:
    """The stored model for the night's data and settings, trained now unless it exists."""
    with material.reading(db, night_id) as night:
        fingerprint = material.training_fingerprint(night)
        if model_id := nights.model_with(db, fingerprint):
            log.info("Training skipped: model %d has the same data and settings.", model_id)
            return model_id
        model = train(night)
    model_id = nights.save_model(
        db, fingerprint=fingerprint, lineage=night.lineage, load_id=night.load["load_id"], **model
    )
    enrolments, device = count(model["facts"]["enrolments"], "enrolment"), model["facts"]["device"]
    log.info("Trained model %d on %s, using the %s.", model_id, enrolments, "CPU" if device == "cpu" else "GPU")
    return model_id


def usable(stored: Row) -> Model:
    return Model(stored["encoding"], bytes(stored["weights"]))


def swept(db: Database, night_id: int, model_id: int, days: Sequence[int]) -> Row:
    """A model's scores for the night's holdout on some course days, made now unless they exist."""
    if not (sweep_id := nights.sweep_with(db, night_id, model_id, days)):
        model = nights.model(db, model_id)
        with material.reading(db, night_id) as night:
            examples = material.holdout_of(material.past_examples(night, model["facts"]["kinds"], days))
        holdout = examples.rows.drop(columns="lot").assign(score=classifier.score(usable(model), examples))
        sweep_id = nights.save_sweep(
            db, night_id, model_id, days, holdout, drift.profile(glossary.readable(examples.features))
        )
    return nights.sweep(db, sweep_id)


def shortfall(db: Database, night_id: int, model_id: int, decision: Row | None) -> str | None:
    """How a model breaks `min_recall`, judged on the course days shown at approval: recall grows through a term."""
    if not decision or decision["min_recall"] is None:
        return None
    [row] = sweep(swept(db, night_id, model_id, decision["days"])["holdout"], [decision["chosen_threshold"]])
    if (row.recall or 0) >= decision["min_recall"]:
        return None
    return f"has a recall of {percent(row.recall)}, under the record's min_recall of {decision['min_recall']}"


@dataclass(frozen=True)
class Choice:
    sweep: Row
    passed: bool
    warning: str | None = None


def _instead(new_id: int, problem: str | None, earlier_id: int) -> str:
    return f"The new model {new_id} {problem}, so model {earlier_id} scores instead."


def choose(db: Database, night_id: int, decision: Row | None) -> Choice:
    """The new model scores, unless the last that passed is much better, or alone beats chance or meets the record."""
    with material.reading(db, night_id) as night:
        new_id, days = nights.night(db, night_id)["model_id"], night.sweep_days
        earlier_id = nights.last_model_that_passed(db, night.lineage, night.as_of)
    if problem := no_skill(nights.model(db, new_id)):
        require_one_to_score(db, night_id, new_id)
        assert earlier_id
        passed = not shortfall(db, night_id, earlier_id, decision)
        return Choice(swept(db, night_id, earlier_id, days), passed, _instead(new_id, problem, earlier_id))
    new = swept(db, night_id, new_id, days)
    problem = shortfall(db, night_id, new_id, decision)
    if earlier_id is None or earlier_id == new_id:
        return Choice(new, passed=not problem)
    earlier = swept(db, night_id, earlier_id, days)
    # A mended export brings back a model that has passed before, and it need not pass again.
    worse = not nights.has_passed(db, new_id) and materially_worse(new["holdout"], earlier["holdout"])
    if not worse and not problem:
        return Choice(new, passed=True)
    passed = not shortfall(db, night_id, earlier_id, decision)
    if not worse and not passed:
        return Choice(new, passed=False)
    problem = "does materially worse on the holdout" if worse else problem
    return Choice(earlier, passed, _instead(new_id, problem, earlier_id))
