"""From a night's stored scores to flags with their reasons."""

from dataclasses import dataclass, replace
from datetime import date

import pandas as pd

from threshold_core.domain import dates
from threshold_core.domain.decision import Decision, QueueRules
from threshold_core.domain.errors import Refused, Superseded, ThresholdError
from threshold_core.domain.night import Publication
from threshold_core.domain.sweep import Sweep
from threshold_core.domain.threshold import reaches
from threshold_core.evaluation import drift
from threshold_core.features import catalogue
from threshold_core.night import queueing, scoring
from threshold_core.night.running import RunningNight
from threshold_core.policy import gate
from threshold_core.questions.tonight import Tonight
from threshold_core.scorers.scorer import scorer_of
from threshold_core.store import decisions, loads, publishing, status
from threshold_core.store.database import Database


@dataclass(frozen=True)
class _Explained:
    reasons: pd.DataFrame  # and days_silent, by enrolment key, for every score that reaches the threshold
    drift: list[str]


def _explain(running: RunningNight, swept: Sweep, scores: "pd.Series[float]", threshold: float) -> _Explained:
    if scores.empty:
        return _Explained(pd.DataFrame(columns=["days_silent", "reasons"]), [])
    scorer, columns = scorer_of(running.model(swept.about.model_id)), running.tonight.load.columns
    examples = scoring.all_examples(running, swept.about)
    keys = examples.rows["enrolment_key"]
    wanted = reaches(scores.reindex(keys).to_numpy(), threshold)
    known = examples.features.reindex(columns=["days_silent"]).astype("Int64").set_axis(pd.Index(keys))[wanted]
    reasons = pd.Series(scorer.reasons(examples, wanted, columns), known.index, dtype=object)

    before = swept.profile | drift.profile(swept.holdout[["score"]])
    now = drift.profile(catalogue.readable(examples.features)) | drift.profile(scores.to_frame("score"))
    in_words = catalogue.in_words(columns, scorer.kinds) | {"score": "the scores"}
    return _Explained(known.assign(reasons=reasons), drift.drift(before, now, in_words))


def _why_closing(tonight: Tonight, keys: "pd.Index[int]") -> pd.DataFrame:
    enrolments = tonight.college.enrolments
    theirs = enrolments[enrolments["enrolment_key"].isin(keys)].set_index("enrolment_key")
    because = tonight.question.why_not_scored(theirs, tonight.today).replace("", "the score fell below the threshold")
    because = because.reindex(keys, fill_value="the learner is no longer on the roster")
    return because.rename_axis("enrolment_key").reset_index(name="because")


def _changes(tonight: Tonight, ruling: queueing.Ruling, explained: _Explained) -> publishing.FlagChanges:
    verdict, earlier = ruling.verdict, ruling.earlier
    columns = {
        "score": ruling.scored.score,
        "is_new": ~earlier.is_open & ~earlier.is_waiting,
        "opens": verdict.opens,
        "waits": verdict.waits,
    }
    flagged = pd.DataFrame(columns, ruling.enrolment_keys)[verdict.opens | verdict.waits | verdict.stays]
    flagged = flagged.join(explained.reasons).reset_index(names="enrolment_key")
    closing = _why_closing(tonight, ruling.enrolment_keys[verdict.closes])
    return publishing.FlagChanges(flagged, closing, verdict.arrivals, explained.drift)


def is_replay(db: Database, as_of: date) -> bool:
    latest = status.latest_night(db)
    return dates.is_replay(as_of, latest.as_of if latest else None)


def publish(
    running: RunningNight, swept: Sweep, scores: "pd.Series[float]", decision: Decision
) -> tuple[Publication, bool]:
    """The slow work comes first. Then one transaction checks that nothing has changed under it, and publishes.

    Returns the publication, and whether it is new.
    """
    db, as_of, threshold = running.db, running.night.as_of, decision.chosen_threshold
    ids = swept.about.sweep_id, decision.decision_id
    replay = is_replay(db, as_of)
    earlier = publishing.already_published(db, *ids, replay=replay)
    explained = None if replay or earlier else _explain(running, swept, scores, threshold)
    with db.exclusive():
        if gate.require(decisions.latest(db)).decision_id != decision.decision_id:
            raise ThresholdError("Another decision was approved while this night ran. Run it again.")
        if loads.latest_id(db) != running.night.load_id:
            raise Superseded
        replay = is_replay(db, as_of)
        earlier = earlier or publishing.already_published(db, *ids, replay=replay)
        if earlier:
            return replace(earlier, replay=replay), False
        changes = None
        if explained and not replay:
            ruling = queueing.rule(db, swept.about, scores, QueueRules.of(decision))
            changes = _changes(running.tonight, ruling, explained)
        if problem := gate.too_many_flags(decision.max_flagged, changes.opened if changes else 0):
            raise Refused(f"Tonight {problem}. No flags were written. {gate.HOW_TO_DECIDE}")
        published = publishing.publish(db, swept.about, decision, changes)
    publishing.tidy(db)
    return published, True
