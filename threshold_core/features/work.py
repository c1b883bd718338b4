"""Features from assessments and submissions.

Marks count relative to the others given for the same assessment, since scales differ between courses and years. An
assessment counts once somebody has submitted it: until then the export may simply not cover it. Of an assessment that
is not due yet, neither the date nor the weight is used, as both can still change. Work that was due before a learner
joined is not theirs to do.
"""

from collections import defaultdict

import numpy as np
import pandas as pd

from threshold_core.features.cohort import FACT, Cohort, percentiles, ratio
from threshold_core.tables import Floats, Ints

RANKED = ("behind_class", "days_early", "mark_mean", "weighted_marks", "points")


def _marks_known(cohort: Cohort, who: Ints, known_on: Floats, scores: Floats) -> Floats:
    """Each enrolment's latest mark known before each day. Rows come in order of submission."""
    marks = np.full(cohort.active.shape, np.nan)
    day, row = np.nonzero((known_on < cohort.days) & ~np.isnan(scores) & (cohort.joined[who] < cohort.days))
    latest = np.full(marks.shape, -1)
    np.maximum.at(latest, (day, who[row]), row)
    return np.where(latest >= 0, scores[latest], marks)


def work_features(
    cohort: Cohort, assessments: pd.DataFrame, submissions: pd.DataFrame, mark_delay_days: int
) -> dict[str, Floats]:
    rows, who, submitted_on = cohort.own(submissions, "submitted_on")
    if not len(rows):
        return {}
    known_on = np.where(rows["graded_is_given"], rows["graded_on"] - cohort.start, submitted_on + mark_delay_days)
    scores = rows["score"].to_numpy()
    rows_of = rows.groupby("assessment_id").indices
    days = cohort.days
    total: defaultdict[str, Floats] = defaultdict(cohort.zeros)
    nothing = cohort.zeros() + np.nan
    lowest, last_mark, last_marked_on, last_handed_on = nothing, nothing, cohort.zeros() - np.inf, nothing
    last_score, last_average = nothing, nothing
    missed_last, last_due_on = nothing, np.full(days.shape, -np.inf)

    for assessment_id, due_date, stated_weight in assessments[["assessment_id", "due_on", "weight"]].to_numpy():
        if (mine := rows_of.get(assessment_id)) is None:
            continue
        handed_on = np.full(len(cohort.keys), np.inf)
        np.minimum.at(handed_on, who[mine], submitted_on[mine].astype(float))
        handed = (handed_on < days) & (cohort.joined < days)
        due_on = due_date - cohort.start
        excused = (due_on < cohort.joined) & ~handed
        covered = handed.any(axis=1, keepdims=True) & ~excused
        due = covered & (due_on < days)
        weight = due * (1.0 if np.isnan(stated_weight) else stated_weight)
        owing = cohort.active & ~excused
        class_share = np.nan_to_num(ratio((handed & owing).sum(axis=1), owing.sum(axis=1)))[:, None]

        marks = _marks_known(cohort, who[mine], known_on[mine], scores[mine])
        marked = ~np.isnan(marks)
        given = marked.sum(axis=1, keepdims=True)
        place = percentiles(marks)
        average = ratio(np.nansum(marks, axis=1, keepdims=True), given)
        gap = marks - average
        z_score = np.clip(ratio(gap, np.sqrt(ratio(np.nansum(gap**2, axis=1, keepdims=True), given)) + 1e-9), -4, 4)
        of_best = ratio(marks, np.fmax.reduce(marks, axis=1, keepdims=True))
        timed = handed & due
        additions = {
            "covered": covered,
            "due": due,
            "weight_due": weight,
            "handed": np.where(excused, class_share, handed),
            "excused": excused,
            "ahead": handed & ~due,
            "missed": due & ~handed,
            "weight_missed": weight * ~handed,
            "behind_class": class_share**2 * (~handed & ~excused),
            "timed": timed,
            "late": timed & (handed_on > due_on),
            "days_early": np.where(timed, np.clip(due_on - handed_on, -14, 14), 0),
            "marked": marked,
            "place": place,
            "z_score": z_score,
            "weight_marked": weight * marked,
            "weighted_z": weight * z_score,
            "weighted_of_best": weight * of_best,
            "points": weight * np.where(handed, np.where(marked, place, 0.5), 0),
        }
        for name, values in additions.items():
            total[name] += np.where(np.isnan(values), 0, values)
        lowest = np.fmin(lowest, place)
        newer = marked & (handed_on >= last_marked_on)
        last_mark, last_marked_on = np.where(newer, place, last_mark), np.where(newer, handed_on, last_marked_on)
        last_score, last_average = np.where(newer, marks, last_score), np.where(newer, average, last_average)
        last_handed_on = np.fmax(last_handed_on, np.where(handed, handed_on, np.nan))
        newest = due & (due_on >= last_due_on) & (class_share > 0.25)
        missed_last, last_due_on = np.where(newest, ~handed, missed_last), np.where(newest, due_on, last_due_on)

    features = {name: total[name] for name in ("due", "weight_due", "handed", "ahead", "missed", "behind_class")} | {
        "share_missed": ratio(total["missed"], total["due"]),
        "weight_missed": ratio(total["weight_missed"], total["weight_due"]),
        "missed_last": missed_last,
        "days_since_due": np.where(np.isinf(last_due_on), nothing, days - last_due_on),
        "days_since_handed": days - last_handed_on,
        "share_late": ratio(total["late"], total["timed"]),
        "days_early": ratio(total["days_early"], total["timed"]),
        "mark_mean": ratio(total["place"], total["marked"]),
        "mark_z": ratio(total["z_score"], total["marked"]),
        "mark_lowest": lowest,
        "mark_last": last_mark,
        "weighted_marks": ratio(total["weighted_z"], total["weight_marked"]),
        "marks_of_best": ratio(total["weighted_of_best"], total["weight_marked"]),
        "marks_lost": ratio(
            total["weight_missed"] + total["weight_marked"] - total["weighted_of_best"], total["weight_due"]
        ),
        "points": ratio(total["points"], total["weight_due"]),
        FACT + "last_score": last_score,
        FACT + "last_average": last_average,
        FACT + "excused": total["excused"],
        FACT + "late": total["late"],
    }
    features = {name: np.where(total["covered"] > 0, values, np.nan) for name, values in features.items()}
    return features | {f"{name}_rank": cohort.rank(features[name]) for name in RANKED}
