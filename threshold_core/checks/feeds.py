"""Tells a feed of activity or of submissions that has stopped from a holiday, or from work done on paper."""

from dataclasses import dataclass
from statistics import median

import numpy as np
import pandas as pd

from threshold_core.checks.wholesale import AT_LEAST, MOST
from threshold_core.tables import Events

QUIET = 0.05  # of the usual number of active learners. In OULAD's holidays the number stays above a tenth
SHORTEST = 3  # days. An export may lag a day or two, and the features take such a gap as unknown
EXPECTED = 45  # learner-days. In a holiday a tenth of them would still turn up, so that none at all is not chance
ABOUT = 7  # days by which a deadline may differ between runs
LONG = 14  # days since a deadline, after which a small class's silence counts too


def days_stopped(activity: pd.DataFrame, today: int) -> int:
    """For how many days before today a course run has been too quiet to be believed, or 0."""
    date, who = activity["date"].to_numpy(), activity["enrolment_key"].to_numpy()
    first_of_day = (np.diff(date, prepend=-1) != 0) | (np.diff(who, prepend=-1) != 0)  # stored by date, then enrolment
    learners = pd.Series(date[first_of_day & (date < today)]).value_counts().sort_index()
    if learners.empty:
        return 0
    # A quiet day never enters the baseline, which would otherwise decay and release a dead course.
    lively: list[tuple[int, int]] = []
    usual = 0.0
    for day, active in zip(learners.index, learners, strict=True):
        if active >= QUIET * usual:
            lively.append((day, active))
            usual = median(number for _, number in lively[-28:])
    quiet = today - 1 - lively[-1][0]
    gaps = np.sort(np.diff([day for day, _ in lively[-28:]]) - 1)
    habitual = gaps[-2] if len(gaps) > 1 else 0  # a class that meets weekly is quiet for six days, again and again
    return int(quiet) if quiet >= SHORTEST and quiet > habitual and quiet * usual >= EXPECTED else 0


@dataclass(frozen=True)
class Overdue:
    """A course run's work that fell due since its last submission, and that most have not handed in."""

    last_submitted_on: float | None
    assessments: int = 0
    missing: int = 0  # submissions
    first_due_on: float = np.inf
    days: float = 0  # since then


def _unanswered(events: Events, learners: int, since: float, until: float, today: float) -> pd.DataFrame:
    """The assessments due between two days that most had not handed in by today, and how many were `missing`."""
    due = events.assessments[events.assessments["due_on"].between(since, until)]
    if due.empty:
        return due
    submissions = events.submissions[events.submissions["submitted_on"] < today]
    handed = due["assessment_id"].map(submissions.groupby("assessment_id")["enrolment_key"].nunique()).fillna(0)
    return due.assign(missing=learners - handed)[handed < MOST * learners]


def overdue(events: Events, learners: int, today: int) -> Overdue:
    submitted_on = events.submissions["submitted_on"]
    last = float(submitted_on[submitted_on < today].max()) if (submitted_on < today).any() else None
    work = _unanswered(events, learners, -np.inf if last is None else last, today - SHORTEST, today)
    if work.empty:
        return Overdue(last)
    first = float(work["due_on"].min())
    return Overdue(last, len(work), int(work["missing"].sum()), first, today - first)


def unanswered_before(events: Events, learners: int, now: Overdue, same_day: int) -> int:
    """How many assessments got as few submissions at about that time in an earlier run."""
    return len(_unanswered(events, learners, same_day - now.days - ABOUT, same_day + ABOUT, np.inf))


def missing_everywhere(runs: list[Overdue]) -> int:
    """The submissions that have fallen due since the last one of any course run."""
    last = max((run.last_submitted_on for run in runs if run.last_submitted_on is not None), default=-np.inf)
    return sum(run.missing for run in runs if run.first_due_on >= last)


def work_stopped(now: Overdue, before: int | None, everywhere: int) -> bool:
    """`before` is from the course's last run, where an exam on paper left the same silence.

    A course with no such run to go by needs more: submissions of its own, and a long or a general silence.
    """
    general, long = everywhere >= EXPECTED, now.days >= LONG and now.missing >= AT_LEAST
    if before is not None:
        return now.assessments > before and (general or long or now.missing >= EXPECTED)
    return now.last_submitted_on is not None and (general or (long and now.assessments > 1))
