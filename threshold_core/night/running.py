"""A night under way: what its steps have read and made so far, so that none fetches it again."""

from collections.abc import Callable
from datetime import date
from functools import cache

from threshold_core.checks.inspection import Inspection
from threshold_core.domain.errors import BadInput, Superseded
from threshold_core.domain.load import Load
from threshold_core.domain.model import Model
from threshold_core.domain.night import Night, NightSettings
from threshold_core.domain.sweep import Sweep
from threshold_core.questions.tonight import Tonight
from threshold_core.store import loads, models, nights, partitions, scores, sweeps
from threshold_core.store.database import Database


def latest_load(db: Database) -> Load:
    load = loads.latest(db)
    if not load:
        raise BadInput("No data has been loaded. Start with `threshold load PATH`.")
    return load


def as_of_date(db: Database, as_of: date, settings: NightSettings, held: frozenset[int] = frozenset()) -> Tonight:
    """The latest load, as a night of that date sees it."""
    load = latest_load(db)
    return Tonight(partitions.college(db, load.form), load, as_of, settings, held)


def inspection(db: Database, tonight: Tonight) -> Inspection:
    enrolments, era = tonight.college.enrolments, tonight.load.era
    running = enrolments["ends_on"].to_numpy() >= tonight.today  # in one table, a result is no sign of a bad export
    finished = running & tonight.question.has_finished(enrolments, tonight.today)
    earlier_rosters = scores.earlier_rosters(db, tonight.as_of, era, enrolments["enrolment_key"][finished].tolist())
    last_columns = loads.columns_last_used(db, era)
    return Inspection(tonight, last_columns, earlier_rosters, lambda sweep_id: sweeps.get(db, sweep_id).holdout)


class RunningNight:
    def __init__(self, db: Database, night: Night) -> None:
        self.db, self.night = db, night
        with db.snapshot():
            self.tonight = as_of_date(db, night.as_of, night.settings, frozenset(run.run_key for run in night.held))
        if self.tonight.load.load_id != night.load_id:
            raise Superseded
        self.model: Callable[[int], Model] = cache(lambda model_id: models.get(db, model_id))
        self.sweep: Callable[[int], Sweep] = cache(lambda sweep_id: sweeps.get(db, sweep_id))

    @staticmethod
    def resumed(db: Database, night_id: int) -> "RunningNight":
        return RunningNight(db, nights.get(db, night_id))
