"""Whether there is enough to learn from, and anybody to score."""

import pandas as pd

from threshold_core.checks.inspection import Inspection
from threshold_core.domain.errors import CheckFailed
from threshold_core.questions.course import CourseQuestion, has_ended, is_ending, runs_with_results
from threshold_core.questions.tonight import Tonight
from threshold_core.scorers.rules import TABLE_OF

NEEDED = 20  # learners of each outcome


def too_few_labels(tonight: Tonight) -> str | None:
    learners = tonight.past.groupby("at_risk")["learner_key"].nunique()
    bad, good = learners.get(1, 0), learners.get(0, 0)
    if min(bad, good) >= NEEDED:
        return None
    where, advice = "", "Load more history, or check --at-risk and --unknown."
    if tonight.asks == "return":
        where = f" in terms that ended over {tonight.settings.return_days} days before {tonight.as_of}"
        where += ", and from which some learners came back"
        advice = "Load more history, with the terms that followed."
    elif tonight.college.dated:
        where = f" in course runs that ended before {tonight.as_of} and have their results"
    if tonight.college.dated:
        advice += " Until there is enough, [rules] in threshold.toml can score."
    return (
        f"Training needs at least {NEEDED} learners who were at risk and {NEEDED} who were not. "
        f"The data has {bad:,} and {good:,}{where}. {advice}"
    )


def require_labels(tonight: Tonight) -> None:
    if problem := too_few_labels(tonight):
        raise CheckFailed(problem)


def awaiting_results(tonight: Tonight) -> pd.DataFrame:
    """The course runs that have ended and give no labels yet."""
    runs = tonight.college.runs
    if tonight.asks != "course" or not tonight.load.form.is_classed:
        return runs.iloc[:0]
    return runs[has_ended(runs, tonight.today) & ~runs.index.isin(runs_with_results(tonight.college.enrolments))]


def rules_without_data(tonight: Tonight) -> list[str]:
    rules = tonight.settings.rules if tonight.scorer == "rules" else {}
    unread = [rule for rule in rules if TABLE_OF[rule] not in tonight.college.filled]
    return [f"Nobody can meet the rule {rule}, since no {TABLE_OF[rule]} has been loaded." for rule in unread]


def is_idle(tonight: Tonight) -> bool:
    """Whether course runs are under way, short of their last days, and nobody in any of them is to be scored."""
    runs = tonight.college.runs
    is_under_way = CourseQuestion(tonight.settings.first_day).is_under_way(runs, tonight.today)
    in_mid_term = is_under_way & ~is_ending(runs, tonight.today)
    return bool(in_mid_term.any() and not tonight.in_population.any())


def _enough_to_learn_from(inspection: Inspection) -> str | None:
    return too_few_labels(inspection.tonight) if inspection.tonight.scorer == "model" else None


def _something_for_rules_to_read(inspection: Inspection) -> str | None:
    if inspection.tonight.scorer != "rules" or inspection.tonight.college.dated:
        return None
    return (
        "Rules read activity, submissions and attendance, and one table has none. Remove [rules] from threshold.toml."
    )


CHECKS = [_enough_to_learn_from, _something_for_rules_to_read]
