"""From a night's stored scores to flags with their reasons."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import pandas as pd

from threshold_core.domain import dates
from threshold_core.domain.decision import Decision
from threshold_core.domain.errors import Refused, Superseded, ThresholdError
from threshold_core.domain.night import Publication
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import Sweep
from threshold_core.domain.threshold import reaches
from threshold_core.evaluation import drift
from threshold_core.features.catalogue import Catalogue
from threshold_core.night import queueing, scoring
from threshold_core.night.running import RunningNight
from threshold_core.policy import gate
from threshold_core.questions.tonight import Tonight
from threshold_core.scorers.scorer import scorer_of
from threshold_core.store import arrivals, decisions, draws, loads, publishing, status
from threshold_core.store.database import Database


@dataclass(frozen=True)
class Ready:
    """One question's night, which has all its scores and a decision."""

    running: RunningNight
    swept: Sweep
    scores: pd.Series[float]
    decision: Decision

    @property
    def question(self) -> QuestionName:
        return self.decision.question

    @property
    def proposal(self) -> queueing.Proposal:
        return queueing.Proposal(self.swept.about, self.scores, self.decision.rules)

    def published_before(self, *, replay: bool) -> Publication | None:
        return publishing.already_published(self.running.db, self.swept.about, self.decision, replay=replay)


@dataclass(frozen=True)
class Published:
    publication: Publication
    is_new: bool


@dataclass(frozen=True)
class _Explained:
    reasons: pd.DataFrame  # and days_silent, by enrolment key, for every score that reaches the threshold
    drift: list[str]


def _explain(ready: Ready) -> _Explained:
    running, swept, scores = ready.running, ready.swept, ready.scores
    if scores.empty:
        return _Explained(pd.DataFrame(columns=["days_silent", "reasons"]), [])
    scorer, columns = scorer_of(running.model(swept.about.model_id)), running.tonight.load.columns
    examples = scoring.all_examples(running, swept.about)
    keys = examples.rows["enrolment_key"]
    wanted = reaches(scores.reindex(keys).to_numpy(), ready.decision.chosen_threshold)
    known = examples.features.reindex(columns=["days_silent"]).astype("Int64").set_axis(pd.Index(keys))[wanted]
    reasons = pd.Series(scorer.reasons(examples, wanted, columns), known.index, dtype=object)

    features = Catalogue(ready.question, scorer.kinds)
    before = swept.profile | drift.profile(swept.holdout[["score"]])
    now = drift.profile(features.readable(examples.features)) | drift.profile(scores.to_frame("score"))
    in_words = features.in_words(columns) | {"score": "the scores"}
    return _Explained(known.assign(reasons=reasons), drift.drift(before, now, in_words))


def _why_closing(tonight: Tonight, keys: pd.Index[int]) -> pd.DataFrame:
    theirs = tonight.units[tonight.units["enrolment_key"].isin(keys)].set_index("enrolment_key")
    because = tonight.question.why_not_scored(theirs, tonight.today).replace("", "the score fell below the threshold")
    because = because.reindex(keys, fill_value="the learner is no longer on the roster")
    return because.rename_axis("enrolment_key").reset_index(name="because")


def _changes(ready: Ready, ruling: queueing.Ruling, explained: _Explained) -> publishing.FlagChanges:
    verdict, earlier, its = ruling.verdict, ruling.earlier, ruling.of(ready.question)
    moves = {"open": verdict.opens, "waiting": verdict.waits, "comparison": verdict.is_held_back}
    becomes = np.select(list(moves.values()), list(moves), "")
    columns = {
        "score": ruling.scored.score,
        "is_new": ~earlier.is_open & ~earlier.is_waiting,
        "becomes": becomes,
    }
    flagged = pd.DataFrame(columns, ruling.units.index)[its & (verdict.stays | (becomes != ""))]
    flagged = flagged.join(explained.reasons).reset_index(names="enrolment_key")
    closing = _why_closing(ready.running.tonight, ruling.units.index[its & verdict.closes])
    return publishing.FlagChanges(flagged, closing, explained.drift)


def is_replay(db: Database, as_of: date) -> bool:
    latest = status.latest_night(db)
    return dates.is_replay(as_of, latest.as_of if latest else None)


def _write_flags(
    db: Database, as_of: date, due: Sequence[tuple[Ready, _Explained]]
) -> dict[QuestionName, Published | Refused]:
    """A question that breaks its limit is refused, and the rest are ruled on again without it."""
    if not due:
        return {}
    ruling = queueing.rule(db, as_of, [ready.proposal for ready, _ in due])
    for ready, _ in due:
        if problem := ruling.breaks(ready.proposal):
            refusal = Refused(f"Tonight {problem}. No flags were written. {gate.HOW_TO_DECIDE}")
            return _write_flags(db, as_of, [each for each in due if each[0] is not ready]) | {ready.question: refusal}
    arrivals.add(db, as_of, ruling.verdict.arrivals)
    drawn = ruling.drawn()
    for ready, _ in due:
        in_comparison = drawn["in_comparison"][drawn["question"] == ready.question]
        draws.add(db, in_comparison, as_of, ruling.comparison_share, ready.decision.decision_id)
    publishing.close_those_of_other_questions(db)
    return {
        ready.question: Published(
            publishing.publish(db, ready.swept.about, ready.decision, _changes(ready, ruling, explained)), is_new=True
        )
        for ready, explained in due
    }


def _check_nothing_has_changed(db: Database, ready: Ready) -> None:
    if gate.require(decisions.latest(db, ready.question)).decision_id != ready.decision.decision_id:
        raise ThresholdError("Another decision was approved while this night ran. Run it again.")
    if loads.latest_id(db) != ready.running.night.load_id:
        raise Superseded


def publish(db: Database, as_of: date, nights: Sequence[Ready]) -> dict[QuestionName, Published | Refused]:
    """The slow work comes first. Then one transaction checks that nothing has changed under it, and publishes."""
    replay = is_replay(db, as_of)
    before = {ready.question: ready.published_before(replay=replay) for ready in nights}
    explained = {ready.question: _explain(ready) for ready in nights if not replay and not before[ready.question]}
    found: dict[QuestionName, Published | Refused] = {}
    with db.exclusive():
        replay, due = is_replay(db, as_of), []
        for ready in nights:
            try:
                _check_nothing_has_changed(db, ready)
            except Refused as refusal:
                found[ready.question] = refusal
                continue
            if earlier := before[ready.question] or ready.published_before(replay=replay):
                found[ready.question] = Published(replace(earlier, replay=replay), is_new=False)
            elif replay or ready.question not in explained:
                found[ready.question] = Published(
                    publishing.publish(db, ready.swept.about, ready.decision), is_new=True
                )
            else:
                due.append((ready, explained[ready.question]))
        found |= _write_flags(db, as_of, due)
    if due:
        publishing.tidy(db)
    return found
