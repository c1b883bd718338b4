"""Stored models at work: training one, sweeping one, and choosing which scores tonight.

torch takes seconds to import, so it is imported only to train.
"""

import importlib
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace

from threshold_core.checks.labels import too_few_labels
from threshold_core.domain.decision import Decision
from threshold_core.domain.display import count
from threshold_core.domain.errors import CheckFailed
from threshold_core.domain.identity import fingerprint
from threshold_core.domain.model import Model, ModelFacts, Parameters
from threshold_core.domain.question import WORDS
from threshold_core.domain.sweep import Sweep
from threshold_core.domain.term import ScorePaths
from threshold_core.evaluation import chance, drift
from threshold_core.evaluation.comparison import materially_worse
from threshold_core.evaluation.sweep import sweep
from threshold_core.features import examples, fingerprints
from threshold_core.features.catalogue import Catalogue
from threshold_core.night.forecasting import score_paths
from threshold_core.night.running import RunningNight
from threshold_core.policy import gate
from threshold_core.questions.days import sweep_days
from threshold_core.questions.tonight import Tonight
from threshold_core.scorers.scorer import scorer_from, scorer_of
from threshold_core.store import models, paths, sweeps

log = logging.getLogger(__name__)


def train(tonight: Tonight, *, to_forecast: bool = False) -> tuple[Parameters, ModelFacts, ScorePaths | None]:
    with ThreadPoolExecutor(1) as meanwhile:
        meanwhile.submit(importlib.import_module, "threshold_core.scorers.model.training")
        kinds = examples.common_kinds(tonight)
        if to_forecast:
            past, through_terms = examples.for_training_and_forecast(tonight, kinds)
        else:
            past, through_terms = examples.for_training(tonight, kinds), None
    from threshold_core.scorers.model import training

    made = training.train(past, tonight.settings.seed, tonight.settings.device)
    skill = chance.skill(past.rows, made.out_of_fold)
    facts = ModelFacts(
        kinds=kinds,
        device=made.device,
        roc_auc=skill.roc_auc,
        beats_chance=skill.beats_chance,
        rows=len(past),
        enrolments=past.rows["enrolment_key"].nunique(),
        terms=sorted(set(tonight.past["term"].unique()) - {""}),
        question=tonight.asks,
    )
    if through_terms is None:
        return made.model, facts, None
    return made.model, facts, score_paths(tonight, scorer_from(made.model, facts), through_terms)


def untrained(tonight: Tonight) -> tuple[Parameters, ModelFacts]:
    """Rules, or given scores."""
    rules = tonight.settings.rules if tonight.scorer == "rules" else {}
    nothing_learnt = ModelFacts([], "none", roc_auc=None, beats_chance=True, rows=0, enrolments=0, terms=[])
    return Parameters([], b""), replace(nothing_learnt, question=tonight.asks, scorer=tonight.scorer, rules=rules)


def no_skill(facts: ModelFacts) -> str | None:
    if facts.beats_chance:
        return None
    return f"is not clearly better than chance (ROC-AUC {facts.roc_auc:.2f} on learners that it did not learn from)"


def trained(running: RunningNight) -> Model:
    """The stored model for the night's data and settings, trained now unless it exists."""
    tonight = running.tonight
    identity = fingerprints.of_training(tonight)
    if model_id := models.with_fingerprint(running.db, identity):
        log.info("Training skipped: model %d has the same data and settings.", model_id)
        return running.model(model_id)
    parameters, facts, its_paths = train(tonight, to_forecast=tonight.scorer == "model" and tonight.college.dated)
    lineage, load_id = fingerprints.lineage(tonight), tonight.load.load_id
    model_id = models.save(running.db, parameters, facts, fingerprint=identity, lineage=lineage, load_id=load_id)
    if its_paths:
        paths.save(running.db, replace(running.night, model_id=model_id), model_id, its_paths)
    device = "CPU" if facts.device == "cpu" else "GPU"
    learnt_from = count(facts.enrolments, WORDS[tonight.asks].past_unit)
    log.info("Trained model %d on %s, using the %s.", model_id, learnt_from, device)
    return running.model(model_id)


def _beside_the_rules(running: RunningNight) -> Model | None:
    """It only shows what a model could do, so it stops no night."""
    if running.tonight.scorer == "rules" and not too_few_labels(running.tonight):
        with suppress(CheckFailed):
            return trained(running)
    return None


def for_the_night(running: RunningNight) -> Model:
    """Rules and given scores are stored anew with each past, as a model is, since their forecast rests on it."""
    tonight = running.tonight
    if tonight.scorer == "model":
        model = trained(running)
        stand_in_for(running, model)
        return model
    _beside_the_rules(running)
    parameters, facts = untrained(tonight)
    identity = fingerprint(vars(facts), fingerprints.of_training(tonight))
    model_id = models.with_fingerprint(running.db, identity) or models.save(
        running.db, parameters, facts, fingerprint=identity, lineage=facts.scorer, load_id=tonight.load.load_id
    )
    return running.model(model_id)


def stand_in_for(running: RunningNight, new: Model) -> Model | None:
    """The last model that passed, if it is another. A model no better than chance never scores, so it needs one."""
    earlier_id = models.last_that_passed(running.db, new.lineage, running.night.as_of)
    problem = no_skill(new.facts)
    if problem and not earlier_id:
        raise CheckFailed(
            f"Model {new.model_id} {problem}, and there is no earlier model to score instead. "
            "Check the outcomes, or load more history or more of what is known about learners."
        )
    return running.model(earlier_id) if earlier_id and earlier_id != new.model_id else None


def swept(running: RunningNight, model: Model, days: Sequence[int]) -> Sweep:
    """A model's scores for the night's holdout on some course days, made now unless they exist."""
    ids = running.night.night_id, model.model_id
    sweep_id = sweeps.find(running.db, *ids, days)
    if not sweep_id:
        scorer = scorer_of(model)
        held_out = examples.holdout(running.tonight, scorer.kinds, days)
        holdout = held_out.rows.assign(course=held_out.rows["subject"], score=scorer.scores(held_out))
        readable = Catalogue(running.night.question, scorer.kinds).readable(held_out.features)
        sweep_id = sweeps.save(running.db, *ids, days, holdout, drift.profile(readable))
    return running.sweep(sweep_id)


def shortfall(running: RunningNight, model: Model, decision: Decision | None) -> str | None:
    """How a model breaks `min_recall`, judged on the course days shown at approval: recall grows through a term."""
    if not decision or not decision.in_force or decision.min_recall is None:
        return None
    [row] = sweep(swept(running, model, decision.days).holdout, [decision.chosen_threshold])
    return gate.short_of_recall(decision.min_recall, row.recall)


@dataclass(frozen=True)
class Choice:
    sweep: Sweep
    passed: bool  # whether its model meets the record
    warning: str | None = None


def choose(running: RunningNight, new: Model, decision: Decision | None) -> Choice:
    """The new model scores, unless the last that passed is much better, or alone beats chance or meets the record."""
    days = sweep_days(running.tonight)
    earlier = stand_in_for(running, new) if new.facts.scorer == "model" else None
    if beside := _beside_the_rules(running):
        swept(running, beside, days)

    def give_way(to: Model, problem: str | None) -> Choice:
        warning = f"The new model {new.model_id} {problem}, so model {to.model_id} scores instead."
        return Choice(swept(running, to, days), not shortfall(running, to, decision), warning)

    if earlier and no_skill(new.facts):
        return give_way(earlier, no_skill(new.facts))
    new_sweep, too_little = swept(running, new, days), shortfall(running, new, decision)
    # A mended export brings back a model that has passed before, and it need not pass again.
    is_untried = not models.has_passed(running.db, new.model_id)
    if earlier and is_untried and materially_worse(new_sweep.holdout, swept(running, earlier, days).holdout):
        return give_way(earlier, "does materially worse on the holdout")
    if earlier and too_little and not shortfall(running, earlier, decision):
        return give_way(earlier, too_little)
    return Choice(new_sweep, passed=not too_little)
