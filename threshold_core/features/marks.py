"""Features from marks, and their reasons."""

import math

import numpy as np

from threshold_core.domain.arrays import Floats
from threshold_core.domain.display import amount, percent
from threshold_core.features.feature import VALUE_AND_RANK, Feature, Feeds
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import Snapshot
from threshold_core.features.work import missing_work


def low_marks(one: AmongPeers) -> str | None:
    if math.isnan(one["mark_mean"]):
        marked = one.share_with("mark_mean")
        stands_out = marked > 0.5 and one["excused"] == 0 and not missing_work(one)
        return f"Has no marks yet; {percent(marked)} of the course has one" if stands_out else None
    mark, average = one["last_score"], one["last_average"]
    if mark < average:
        shown = amount(round(average, 1 if average >= 10 else 2))
        return f"Latest mark {amount(mark)}, where the course's average was {shown}"
    if one.rank("mark_mean") < 0.5:
        return f"Marks so far are in the lowest {math.ceil(100 * one.rank('mark_mean'))}% of the course"
    return None


def _at_last_mark(now: Snapshot, values: Floats) -> Floats:
    return now.work.latest(values, by=now.work.handed_on, among=now.work.marked)


def _weighted(now: Snapshot, values: Floats) -> Floats:
    return now.work.mean(values, now.work.weight * now.work.marked)


def _marks_lost(now: Snapshot) -> Floats:
    work = now.work
    lost = np.where(work.marked, 1 - np.nan_to_num(work.share_of_best), work.missed)
    return work.mean(lost, work.weight)


def _points(now: Snapshot) -> Floats:
    """Work that is not marked yet counts as middling."""
    work = now.work
    return work.mean(np.where(work.marked, work.standing, 0.5 * work.handed), work.weight)


FEATURES: list[Feature[Snapshot]] = [
    Feature(
        "mark_mean",
        "standing of marks in the course (0 to 1)",
        lambda now: now.work.mean(now.work.standing, now.work.marked),
        low_marks,
        feeds=VALUE_AND_RANK,
        readable=True,
    ),
    Feature(
        "mark_z",
        "marks against the course's average",
        lambda now: now.work.mean(now.work.z_score, now.work.marked),
        low_marks,
    ),
    # Beside the standings, which are rough in a small class. The model learns whether parallel classes share a scale.
    Feature(
        "mark_as_given", "marks", lambda now: now.work.mean(now.work.mark, now.work.marked), low_marks, (Feeds.RANK,)
    ),
    Feature("mark_lowest", "standing of the lowest mark", lambda now: now.work.least(now.work.standing), low_marks),
    Feature("mark_last", "standing of the latest mark", lambda now: _at_last_mark(now, now.work.standing), low_marks),
    Feature(
        "weighted_marks",
        "weighted marks against the course's average",
        lambda now: _weighted(now, now.work.z_score),
        low_marks,
        feeds=VALUE_AND_RANK,
    ),
    Feature(
        "marks_of_best", "marks as a share of the best", lambda now: _weighted(now, now.work.share_of_best), low_marks
    ),
    Feature("marks_lost", "share of marks lost so far", _marks_lost, low_marks),
    Feature("points", "marks so far, counting missed work", _points, missing_work, feeds=VALUE_AND_RANK),
    Feature("last_score", "the latest mark", lambda now: _at_last_mark(now, now.work.mark), feeds=()),
    Feature(
        "last_average",
        "the class's average for it",
        lambda now: _at_last_mark(now, now.work.class_average),
        feeds=(),
    ),
]
