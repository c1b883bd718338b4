"""Replays a finished term, night by night. It writes nothing."""

from dataclasses import replace
from functools import partial

import pandas as pd

from threshold_core.checks.labels import require_labels
from threshold_core.domain.arrays import places_in
from threshold_core.domain.dates import day_date
from threshold_core.domain.errors import BadInput, CheckFailed
from threshold_core.domain.examples import Examples
from threshold_core.features import examples, fingerprints
from threshold_core.night.models import no_skill, train, untrained
from threshold_core.progress import as_they_come, track
from threshold_core.questions.days import every_night
from threshold_core.questions.tonight import Tonight
from threshold_core.scorers.scorer import Scorer, scorer_from
from threshold_core.store import models
from threshold_core.store.database import Database

ROWS_AT_ONCE = 100_000


def finished_term(now: Tonight, asked: str | None) -> pd.DataFrame:
    """Its units. By default it is the last."""
    units = now.units
    terms = units.assign(taught=units["run_key"].isin(now.past["run_key"])).groupby("term")
    terms_by_end = terms.agg(taught=("taught", "all"), ends_on=("ends_on", "max")).dropna().sort_values("ends_on")
    finished = terms_by_end.index[terms_by_end["taught"]].tolist()
    if not finished:
        raise BadInput("A backtest needs dated tables with a finished term, and an earlier one to learn from.")
    if asked and asked not in finished:
        raise BadInput(f"{asked} is not a finished term with results. These are: {', '.join(finished)}.")
    return units[units["term"] == (asked or finished[-1])]


def _scorer_on(db: Database, then: Tonight, known: dict[str, Scorer]) -> Scorer:
    if then.scorer != "model":
        return scorer_from(*untrained(then))
    require_labels(then)
    fingerprint = fingerprints.of_training(then)
    if fingerprint not in known:
        stored_id = models.with_fingerprint(db, fingerprint)
        stored = models.get(db, stored_id) if stored_id else None
        parameters, facts = (stored.parameters, stored.facts) if stored else train(then)[:2]
        if problem := no_skill(facts):
            raise CheckFailed(f"The model for {then.as_of} {problem}, so it would not have scored.")
        known[fingerprint] = scorer_from(parameters, facts)
    return known[fingerprint]


def _scores_of(scorer: Scorer, built: Examples) -> pd.DataFrame:
    return built.rows[["enrolment_key", "date"]].astype(int).assign(score=scorer.scores(built))


def nightly_scores(db: Database, now: Tonight, term: pd.DataFrame) -> pd.DataFrame:
    """`date`, `score`, and `who`: a place in `term`. An intake keeps the model that its first night would have had."""
    known: dict[str, Scorer] = {}
    found: list[pd.DataFrame] = []
    for intake in examples.intakes(now, term):
        first = int(intake["starts_on"].min()) + now.settings.first_day
        scorer = _scorer_on(db, replace(now, as_of=day_date(first)), known)
        nights, at_once = every_night(intake, now.settings.first_day), 1 + ROWS_AT_ONCE // len(intake)
        stretches = [nights[start : start + at_once] for start in range(0, len(nights), at_once)]
        built = examples.builder(now, scorer.kinds, for_scores_only=True, only=scorer.only).of_nights(intake, stretches)
        found += as_they_come(partial(_scores_of, scorer), track(built, "Replaying", len(stretches)))
    if not any(map(len, found)):
        first_day = now.settings.first_day
        raise BadInput(f"Nobody in {term['term'].iloc[0]} stayed until course day {first_day}, when scoring starts.")
    scores = pd.concat(found, ignore_index=True)
    return scores.assign(who=places_in(scores.pop("enrolment_key"), term["enrolment_key"]))
