"""Holds a course run whose roster cannot be believed.

Each roster is set beside those of its last seven nights, so that small losses add up.
"""

import pandas as pd

from threshold_core.checks.inspection import Inspection
from threshold_core.checks.wholesale import AT_LEAST, MOST, SHARE
from threshold_core.domain.arrays import Mask
from threshold_core.domain.night import Hold
from threshold_core.questions.course import is_ending

ACCEPT = "Mend the export, or if they have really gone run `threshold accept-rosters`"


def _enough(runs: pd.DataFrame, gone: pd.Series[int], share: float) -> Mask:
    """A small class counts if its whole term shows the same."""
    term = [runs["term"], runs["sweep_id"]]
    in_term, scored_in_term = gone.groupby(term).transform("sum"), runs["scored"].groupby(term).transform("sum")
    term_too = (in_term >= AT_LEAST) & (in_term >= share * scored_in_term)
    return (gone >= share * runs["scored"]) & ((gone >= AT_LEAST) | term_too)


def _last_night(runs: pd.DataFrame) -> Mask:
    return ~runs["run_key"].duplicated()


def _holds(inspection: Inspection, which: Mask, column: str, what: str) -> list[Hold]:
    runs = inspection.earlier_rosters[which]
    reasons = {
        run_key: f"{gone:,} of its {scored:,} learners {what}. {ACCEPT}"
        for run_key, gone, scored in zip(runs["run_key"], runs[column], runs["scored"], strict=True)
    }
    return inspection.holds(reasons)


def emptied(inspection: Inspection) -> list[Hold]:
    runs, college = inspection.earlier_rosters, inspection.tonight.college
    if not college.dated:
        return []
    ending = runs["run_key"].isin(college.runs.index[is_ending(college.runs, inspection.tonight.today)])
    which = _last_night(runs) & _enough(runs, runs["finished"], MOST) & ~ending
    return _holds(inspection, which, "finished", "have left or have a result, well before its end")


def _is_a_new_intake(inspection: Inspection) -> bool:
    """Whether one table still has the past learners that it had."""
    past = inspection.holdout_of(int(inspection.earlier_rosters["sweep_id"].iloc[0]))["enrolment_key"]
    still_there = past.isin(inspection.tonight.college.enrolments["enrolment_key"])
    return bool(inspection.tonight.load.id_scope or still_there.mean() > MOST)


def replaced(inspection: Inspection) -> list[Hold]:
    runs = inspection.earlier_rosters
    which = _last_night(runs) & _enough(runs, runs["lost"], MOST)
    if which.any() and not inspection.tonight.college.dated and _is_a_new_intake(inspection):
        return []
    return _holds(inspection, which, "lost", "have been replaced by other ids")


def cut_short(inspection: Inspection) -> list[Hold]:
    runs, tonight = inspection.earlier_rosters, inspection.tonight
    population = tonight.units["run_key"][tonight.in_population].value_counts()
    stayed = runs["scored"] - runs["lost"] - runs["finished"]
    joined = (runs["run_key"].map(population).fillna(0) - stayed).clip(lower=0)
    if tonight.college.dated:
        which = _enough(runs, runs["lost"] - joined, SHARE)
    else:
        which = _enough(runs, runs["lost"], SHARE) & (runs["lost"] >= 4 * joined)
    return _holds(inspection, which, "lost", "are gone from the roster, as if the export were cut short")


CHECKS = [emptied, replaced, cut_short]
