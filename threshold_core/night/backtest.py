"""Replays a finished term, night by night. It writes nothing."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from threshold_core.errors import BadInput, CheckFailed
from threshold_core.evaluation.backtest import Replay
from threshold_core.features import calendar
from threshold_core.model import classifier
from threshold_core.night import checks, material, models
from threshold_core.progress import track
from threshold_core.review.actions import REST_DAYS, RISE_IN_ODDS
from threshold_core.settings import Settings
from threshold_core.store import nights
from threshold_core.store.database import Database, Row
from threshold_core.tables import Block, day_date

ROWS_AT_ONCE = 100_000


def _term(now: material.Night, asked: str | None) -> list[Block]:
    unfinished = {block.term for block in now.blocks if not calendar.gives_labels(block, now.today)}
    by_end = sorted(now.past, key=lambda block: block.ends_on or 0)
    finished = [block.term for block in by_end if now.dated and block.term not in unfinished]
    if not finished:
        raise BadInput("A backtest needs dated tables with a finished term, and an earlier one to learn from.")
    if asked and asked not in finished:
        raise BadInput(f"{asked} is not a finished term with results. These are: {', '.join(dict.fromkeys(finished))}.")
    return [block for block in now.past if block.term == (asked or finished[-1])]


def backtest(db: Database, settings: Settings, at: Sequence[float], term: str | None = None) -> dict[str, Any]:
    """Each course run is scored throughout by the model that its first night would have had."""
    with db.snapshot():
        now = material.of_latest_load(db, settings.today(), settings)
        runs = _term(now, term)
        replay = Replay(pd.concat(block.roster for block in runs), at, rest_days=REST_DAYS, rise=RISE_IN_ODDS)
        known: dict[str, Row] = {}
        for block in track(runs, "Replaying"):
            start = block.starts_on or 0
            then = replace(now, as_of=day_date(start + settings.first_day))
            checks.check_labels(then)
            if (fingerprint := material.training_fingerprint(then)) not in known:
                stored = nights.model_with(db, fingerprint)
                known[fingerprint] = nights.model(db, stored) if stored else models.train(then)
            model = known[fingerprint]
            if problem := models.no_skill(model):
                raise CheckFailed(f"The model for {block.course} {block.term} {problem}, so it would not have scored.")
            days = np.arange(settings.first_day, calendar.length(block) + 1)
            step = 1 + ROWS_AT_ONCE // len(block.roster)
            for some in (days[first : first + step] for first in range(0, len(days), step)):
                examples = material.still_scored(now.examples(block, some, model["facts"]["kinds"]), block)
                for _, rows in examples.rows.assign(score=classifier.score(models.usable(model), examples)).groupby(
                    "day"
                ):
                    replay.night(start + int(rows["day"].iloc[0]), rows["enrolment_key"], rows["score"].to_numpy())
    if not replay.opened:
        raise BadInput(f"Nobody in {runs[0].term} stayed until course day {settings.first_day}, when scoring starts.")
    return {"term": runs[0].term, "enrolments": int(replay.scored.sum()), "rows": replay.rows()}
