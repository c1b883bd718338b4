"""A night under way: what its steps have read and made so far, so that none fetches it again."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cache

from threshold_core.checks.inspection import Inspection
from threshold_core.domain.errors import BadInput, Superseded, ThresholdError
from threshold_core.domain.load import Load
from threshold_core.domain.model import Model
from threshold_core.domain.night import Night, NightSettings
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import Sweep
from threshold_core.questions.tonight import Tonight
from threshold_core.store import loads, models, nights, outreach, partitions, scores, sweeps
from threshold_core.store.database import Database


def latest_load(db: Database) -> Load:
    load = loads.latest(db)
    if not load:
        raise BadInput("No data has been loaded. Start with `threshold load PATH`.")
    return load


def as_of_date(
    db: Database, question: QuestionName, as_of: date, settings: NightSettings, last_entry: int | None = None
) -> Tonight:
    """The latest load, as a night of that date sees it."""
    load = latest_load(db)
    college = partitions.college(db, load.form)
    return Tonight(college, load, as_of, settings, question, outreach=outreach.so_far(db, last_entry))


def inspection(db: Database, tonight: Tonight) -> Inspection:
    enrolments, era = tonight.units, tonight.load.era
    running = enrolments["ends_on"].to_numpy() >= tonight.today  # in one table, a result is no sign of a bad export
    finished = running & tonight.question.has_finished(enrolments, tonight.today)
    finished_keys = enrolments["enrolment_key"][finished].tolist()
    earlier_rosters = scores.earlier_rosters(db, tonight.asks, tonight.as_of, era, finished_keys)
    last_columns = loads.columns_last_used(db, era)
    return Inspection(tonight, last_columns, earlier_rosters, lambda sweep_id: sweeps.get(db, sweep_id).holdout)


def made_by(step: str, result: int | None) -> int:
    """Marking an Airflow task as done skips its work, and the next step must not go on without it."""
    if result is None:
        raise ThresholdError(f"The step {step} has not run for this night. Run the night again.")
    return result


class RunningNight:
    """Of one question."""

    def __init__(self, db: Database, night: Night, tonight: Tonight) -> None:
        if tonight.load.load_id != night.load_id:
            raise Superseded
        self.db, self.night = db, night
        self.tonight = replace(tonight, asks=night.question, held=frozenset(run.run_key for run in night.held))
        self.model: Callable[[int], Model] = cache(lambda model_id: models.get(db, model_id))
        self.sweep: Callable[[int], Sweep] = cache(lambda sweep_id: sweeps.get(db, sweep_id))

    @property
    def is_one_of_several(self) -> bool:
        return len(self.tonight.load.source.question) > 1

    def chosen_sweep(self) -> Sweep:
        return self.sweep(made_by("sweep_thresholds", self.night.sweep_id))

    @staticmethod
    def together(db: Database, of_one_date: Sequence[Night]) -> list[RunningNight]:
        """They read the stored data once between them."""
        first, *others = of_one_date
        with db.snapshot():
            tonight = as_of_date(db, first.question, first.as_of, first.settings, first.last_entry)
            theirs = [replace(tonight, outreach=outreach.so_far(db, night.last_entry)) for night in others]
        return [RunningNight(db, *each) for each in zip(of_one_date, [tonight, *theirs], strict=True)]

    @staticmethod
    def resumed(db: Database, night_ids: Sequence[int]) -> list[RunningNight]:
        return RunningNight.together(db, [nights.get(db, night_id) for night_id in night_ids])


def as_one_error(
    every: Sequence[RunningNight], problems: Mapping[QuestionName, ThresholdError], *afterword: str
) -> ThresholdError:
    """Of the kind with the highest exit code. Where several questions are asked, it says which has each problem."""
    worst = max(problems.values(), key=lambda error: error.exit_code)
    if not every[0].is_one_of_several:
        return worst

    def joined(say: Callable[[ThresholdError], str]) -> str:
        return "\n".join([*(f"For the question {name}: {say(error)}" for name, error in problems.items()), *afterword])

    return type(worst)(joined(str), without_data=joined(lambda error: error.without_data))
