"""Holds a course run whose activity, register or submissions have stopped. A holiday, or work on paper, is no stop."""

import numpy as np
import pandas as pd

from threshold_core.checks.inspection import Inspection
from threshold_core.checks.wholesale import AT_LEAST, MOST
from threshold_core.domain.arrays import Ints, places_in
from threshold_core.domain.college import College, by_partition
from threshold_core.domain.dates import WEEK, day_date
from threshold_core.domain.display import count
from threshold_core.domain.events import daily_visits
from threshold_core.domain.night import Hold
from threshold_core.questions.course import has_ended
from threshold_core.questions.tonight import Tonight

QUIET = 0.05  # of the usual number of active learners. In OULAD's holidays the number stays above a tenth
USUAL_OVER = 28  # lively days
SHORTEST = 3  # days. An export may lag a day or two, and the features take such a gap as unknown
EXPECTED = 45  # learner-days. In a holiday a tenth of them would still turn up, so that none at all is not chance
ABOUT = 7  # days by which a deadline may differ between runs
LONG = 14  # days since a deadline, after which a small class's silence counts too
EXAMS = 21  # the last days of a run, which may have no classes


def days_stopped(active: Ints, *, holiday: int = 0) -> Ints:
    """For how many days each course run has been too quiet to be believed, or 0.

    `active` has a row for each run: how many of its learners were active on each day, up to yesterday. It may be quiet
    for `holiday` days longer than is its habit.
    """
    runs, days = active.shape
    lively_days, learners = np.full((2, runs, USUAL_OVER), np.nan)  # the last few of each run, in no order
    seen, usual = np.zeros(runs, int), np.zeros(runs)
    for day in range(days):
        # A quiet day never enters the baseline, which would otherwise decay and release a dead course.
        lively = np.flatnonzero((active[:, day] > 0) & (active[:, day] >= QUIET * usual))
        slot = seen[lively] % USUAL_OVER
        lively_days[lively, slot], learners[lively, slot] = day, active[lively, day]
        seen[lively] += 1
        kept = np.minimum(seen[lively], USUAL_OVER)[:, None]
        middle_two = np.take_along_axis(np.sort(learners[lively]), np.hstack([(kept - 1) // 2, kept // 2]), axis=1)
        usual[lively] = middle_two.mean(axis=1)
    quiet = days - 1 - np.fmax.reduce(lively_days, axis=1)
    gaps = np.nan_to_num(np.diff(np.sort(lively_days)) - 1)
    habitual = np.sort(gaps)[:, -2]  # a class that meets weekly is quiet for six days, again and again
    has_stopped = (quiet >= SHORTEST) & (quiet > habitual + holiday) & (quiet * usual >= EXPECTED)
    return np.asarray(np.where(has_stopped, quiet, 0), int)


def _of_scored_runs(tonight: Tonight) -> pd.DataFrame:
    """Their whole rosters."""
    enrolments = tonight.college.enrolments
    return enrolments[enrolments["run_key"].isin(tonight.attending["run_key"]) & tonight.college.dated]


def active_learners(activity: pd.DataFrame, enrolments: pd.DataFrame, today: int) -> tuple[Ints, Ints]:
    """The keys of the enrolments' course runs, and what `days_stopped` takes. `activity` may be a register."""
    visits = activity.loc[daily_visits(activity) & (activity["date"].to_numpy() < today), ["enrolment_key", "date"]]
    run_keys, run = np.unique(enrolments["run_key"], return_inverse=True)
    who = places_in(visits["enrolment_key"], enrolments["enrolment_key"])
    date = visits["date"].to_numpy(int)[who >= 0]
    first = date.min(initial=today)
    cells = run[who[who >= 0]] * (today - first) + date - first
    return run_keys, np.bincount(cells, minlength=len(run_keys) * (today - first)).reshape(len(run_keys), -1)


def activity_stopped(inspection: Inspection) -> list[Hold]:
    tonight, reasons = inspection.tonight, {}
    for partition_key, enrolments in by_partition(_of_scored_runs(tonight)):
        activity = tonight.college.archive.events(partition_key).activity
        run_keys, active = active_learners(activity, enrolments, tonight.today)
        stopped = days_stopped(active)
        for run_key, days in zip(run_keys[stopped > 0].tolist(), stopped[stopped > 0], strict=True):
            reasons[run_key] = (
                f"its activity stopped {days} days ago. It is released when the export has activity again"
            )
    return inspection.holds(reasons)


def register_stopped(inspection: Inspection) -> list[Hold]:
    """A week's holiday is no stop, and nor is the end of teaching."""
    tonight, reasons = inspection.tonight, {}
    for partition_key, enrolments in by_partition(_of_scored_runs(tonight)):
        register = tonight.college.archive.all_but_activity(partition_key).attendance
        run_keys, marked = active_learners(register, enrolments, tonight.today)
        stopped = days_stopped(marked, holiday=WEEK)
        teaching_ends_on = tonight.college.runs["ends_on"][run_keys].to_numpy() - EXAMS
        is_stopped = (stopped > 0) & (tonight.today - stopped < teaching_ends_on)
        for run_key, days in zip(run_keys[is_stopped].tolist(), stopped[is_stopped], strict=True):
            reasons[run_key] = (
                f"its register stopped after {day_date(tonight.today - days - 1)}. In a holiday, nothing needs doing. "
                "It is released when the export has attendance again"
            )
    return inspection.holds(reasons)


def _assessed_work(college: College, enrolments: pd.DataFrame, today: int) -> pd.DataFrame:
    """Their runs' assessments, with how many learners `handed` each in before today, and the day of the `last`."""
    found = []
    for partition_key, rows in by_partition(enrolments):
        events = college.archive.all_but_activity(partition_key)
        submissions = events.submissions[events.submissions["submitted_on"] < today]
        by_assessment = submissions.merge(rows[["enrolment_key", "run_key"]]).groupby(["run_key", "assessment_id"])
        each = by_assessment.agg(handed=("enrolment_key", "nunique"), last=("submitted_on", "max")).reset_index()
        assessments = events.assessments[events.assessments["run_key"].isin(rows["run_key"])]
        found.append(assessments[["run_key", "assessment_id", "due_on"]].merge(each, how="left"))
    return pd.concat(found, ignore_index=True).fillna({"handed": 0})


def _overdue(work: pd.DataFrame, learners: pd.Series[int], today: int) -> pd.DataFrame:
    """For each course run, the work that fell due since its last submission and that most have not handed in."""
    size, last = work["run_key"].map(learners), work.groupby("run_key")["last"].transform("max")
    unanswered = work["due_on"].between(last.fillna(-np.inf), today - SHORTEST) & (work["handed"] < MOST * size)
    runs = work.assign(missing=size - work["handed"], last=last)[unanswered].groupby("run_key")
    return runs.agg(
        assessments=("due_on", "size"), missing=("missing", "sum"), first_due_on=("due_on", "min"), last=("last", "max")
    )


def _earlier_runs(college: College, run_keys: pd.Index[int], today: int) -> pd.DataFrame:
    """For each run, the latest finished one of its course or, failing that, of its subject."""
    runs = college.runs.loc[run_keys]
    finished = college.runs[has_ended(college.runs, today)].sort_values("ends_on", kind="stable").reset_index()
    by_course, by_subject = (runs[key].map(finished.groupby(key)["run_key"].last()) for key in ("course", "subject"))
    earlier = by_course.fillna(by_subject).dropna().astype(int)
    return pd.DataFrame(
        {"earlier": earlier, "shift": runs["starts_on"] - earlier.map(college.runs["starts_on"])}
    ).dropna()


def _unanswered_before(college: College, overdue: pd.DataFrame, today: int) -> pd.Series[float]:
    """How many assessments got as few submissions at about that time in an earlier run, if that had any at all."""
    pairs = _earlier_runs(college, overdue.index, today).join(overdue["first_due_on"]).reset_index()
    enrolments = college.enrolments[college.enrolments["run_key"].isin(pairs["earlier"])]
    if enrolments.empty:
        return pd.Series(np.nan, overdue.index)
    work = _assessed_work(college, enrolments, today).rename(columns={"run_key": "earlier"})
    work = work[work.groupby("earlier")["handed"].transform("sum") > 0].merge(pairs)
    stayed = work["earlier"].map(enrolments["withdrawn_on"].isna().groupby(enrolments["run_key"]).sum())
    at_that_time = (work["due_on"] + work["shift"]).between(work["first_due_on"] - ABOUT, today + ABOUT)
    unanswered = at_that_time & (work["handed"] < MOST * stayed)
    return unanswered.groupby(work["run_key"]).sum().reindex(overdue.index).astype(float)


def work_stopped(inspection: Inspection) -> list[Hold]:
    """An exam on paper left the same silence in the course's last run.

    A course with no such run to go by needs more: submissions of its own, and a long or a general silence.
    """
    tonight, enrolments = inspection.tonight, _of_scored_runs(inspection.tonight)
    if enrolments.empty:
        return []
    college, today = tonight.college, tonight.today
    work = _assessed_work(college, enrolments, today)
    runs = _overdue(work, tonight.attending["run_key"].value_counts(), today)
    since_any_submission = ~(runs["first_due_on"] < work["last"].max())
    general = runs["missing"][since_any_submission].sum() >= EXPECTED
    long = (today - runs["first_due_on"] >= LONG) & (runs["missing"] >= AT_LEAST)
    before = _unanswered_before(college, runs, today)
    worse_than_before = (runs["assessments"] > before) & (general | long | (runs["missing"] >= EXPECTED))
    stopped_by_itself = runs["last"].notna() & (general | (long & (runs["assessments"] > 1)))
    stopped = runs[worse_than_before | (before.isna() & stopped_by_itself)]

    reasons = {}
    for run_key, last, assessments in zip(stopped.index, stopped["last"], stopped["assessments"], strict=True):
        since = "none" if np.isnan(last) else f"none since {day_date(last)}"
        reasons[run_key] = (
            f"its submissions have stopped: it has {since}, and {count(assessments, 'assessment')} fell due. "
            "It is released when the export has submissions again"
        )
    return inspection.holds(reasons)


CHECKS = [work_stopped, register_stopped, activity_stopped]
