"""Whether there is enough to learn from, and anybody to score."""

import pandas as pd

from threshold_core.checks.inspection import Inspection
from threshold_core.domain.errors import CheckFailed
from threshold_core.questions.course import has_ended, is_ending, runs_with_results
from threshold_core.questions.tonight import Tonight

NEEDED = 20  # learners of each outcome


def _too_few_labels(tonight: Tonight) -> str | None:
    learners = tonight.past.groupby("at_risk")["learner_key"].nunique()
    bad, good = learners.get(1, 0), learners.get(0, 0)
    if min(bad, good) >= NEEDED:
        return None
    where = f" in course runs that ended before {tonight.as_of} and have their results" if tonight.college.dated else ""
    return (
        f"Training needs at least {NEEDED} learners who were at risk and {NEEDED} who were not. "
        f"The data has {bad:,} and {good:,}{where}. Load more history, or check --at-risk and --unknown."
    )


def require_labels(tonight: Tonight) -> None:
    if problem := _too_few_labels(tonight):
        raise CheckFailed(problem)


def awaiting_results(tonight: Tonight) -> pd.DataFrame:
    """The course runs that have ended and give no labels yet."""
    runs = tonight.college.runs
    return runs[has_ended(runs, tonight.today) & ~runs.index.isin(runs_with_results(tonight.college.enrolments))]


def is_idle(tonight: Tonight) -> bool:
    """Whether course runs are under way, short of their last days, and nobody in any of them is to be scored."""
    runs = tonight.college.runs
    in_mid_term = tonight.question.is_under_way(runs, tonight.today) & ~is_ending(runs, tonight.today)
    return bool(in_mid_term.any() and not tonight.in_population.any())


def _enough_to_learn_from(inspection: Inspection) -> str | None:
    return _too_few_labels(inspection.tonight)


CHECKS = [_enough_to_learn_from]
