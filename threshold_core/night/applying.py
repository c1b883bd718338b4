"""The last step of a night. A question that is refused, or was stopped, does not keep another from being published."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from threshold_core.domain.display import holds_in_brief, night_summary
from threshold_core.domain.errors import CheckFailed, Refused, ThresholdError
from threshold_core.domain.night import IDLE, PUBLISHED_FOR, NightResult, NightResults
from threshold_core.domain.question import QuestionName
from threshold_core.night import models, publication
from threshold_core.night.running import RunningNight, as_one_error
from threshold_core.policy import gate
from threshold_core.store import decisions, retention, scores, status

log = logging.getLogger(__name__)


def _ready(running: RunningNight) -> publication.Ready:
    if running.night.stopped_because:
        raise CheckFailed(running.night.stopped_because)
    decision = gate.require(decisions.latest(running.db, running.night.question))
    swept = running.chosen_sweep()
    stored = scores.by_enrolment(running.db, swept.about)
    if stored is None:
        raise ThresholdError("Some of the night's scores are missing, so it was not published. Run it again.")
    model = running.model(swept.about.model_id)
    if problem := models.shortfall(running, model, decision):
        raise Refused(
            f"No model meets the record: model {model.model_id} {problem}. No flags were written. {gate.HOW_TO_DECIDE}"
        )
    return publication.Ready(running, swept, stored, decision)


def _result(ready: publication.Ready, published: publication.Published) -> NightResult:
    night, decision = ready.running.night, ready.decision
    inputs_have_changed = decisions.inputs_have_changed(ready.running.db, decision, night.night_id)
    on_decision = gate.warnings(decision, inputs_have_changed=inputs_have_changed)
    for warning in on_decision:
        log.warning("%s", warning)
    warnings = [*holds_in_brief(night.held), *night.warnings, *on_decision, *[IDLE] * night.idle]
    return NightResult(published.publication, published.is_new, decision.chosen_threshold, warnings)


def apply_threshold(nights: Sequence[RunningNight]) -> NightResults:
    """Publish each question's night, whole or not at all. It fails in the end unless all are published."""
    db, night = nights[0].db, nights[0].night
    problems: dict[QuestionName, ThresholdError] = {}
    every_ready, results = [], []
    for running in nights:
        try:
            every_ready.append(_ready(running))
        except (Refused, CheckFailed) as problem:
            problems[running.night.question] = problem
    outcomes = publication.publish(db, night.as_of, every_ready) if every_ready else {}
    for ready in every_ready:
        outcome = outcomes[ready.question]
        if isinstance(outcome, Refused):
            problems[ready.question] = outcome
        else:
            results.append(_result(ready, outcome))

    if any(result.changed and not result.publication.replay for result in results):
        retention.prune(db, night.as_of - timedelta(night.settings.keep_days))
    if problems:
        published = [f"{PUBLISHED_FOR} {result.publication.question}." for result in results]
        for result in results:
            log.info("%s", night_summary(result))
        raise as_one_error(nights, problems, *published)
    if not results[0].publication.replay:
        status.clear_failures(db)
    return NightResults(results[0], results)
