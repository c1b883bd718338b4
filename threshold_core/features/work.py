"""Features from what was handed in and when, and their reasons."""

import math

import numpy as np

from threshold_core.domain.arrays import Floats
from threshold_core.domain.display import count
from threshold_core.features.feature import VALUE_AND_RANK, Feature
from threshold_core.features.history import more_than_usual
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import Snapshot

COMMONLY_HANDED = 0.25  # of a class. Work that fewer hand in may be optional


def missing_work(one: AmongPeers) -> str | None:
    unmarked = ", and has no marks" if math.isnan(one["mark_mean"]) else ""
    if one["missed"] > one.middle("missed"):
        due, usual = count(int(one["due"]), "assessment"), int(one.middle("missed"))
        norm = f"{usual} or fewer" if usual else "none"
        return f"Has not submitted {one['missed']:.0f} of {due} due{unmarked}; half the course missed {norm}"
    if one["excused"] == 0 and one["handed"] < math.floor(one.middle("handed")):
        handed, usual = count(int(one["handed"]), "assessment"), math.floor(one.middle("handed"))
        return f"Has submitted {handed}{unmarked}; half the course {usual} or more"
    return None


def late_work(one: AmongPeers) -> str | None:
    return more_than_usual(one, "late", lambda number: count(number, "late submission"))


def _handed(now: Snapshot) -> Floats:
    """Work that the learner need not do counts as it does for the average classmate."""
    work = now.work
    return work.total(np.where(work.excused, work.share_handed, work.handed))


def _behind_class(now: Snapshot) -> Floats:
    work = now.work
    return work.total(work.share_handed**2 * (~work.handed & ~work.excused))


def _at_last_deadline(now: Snapshot, values: Floats) -> Floats:
    work = now.work
    return work.latest(values, by=work.due_on, among=work.due & (work.share_handed > COMMONLY_HANDED))


def _days_since_handed(now: Snapshot) -> Floats:
    work = now.work
    return work.least(np.where(work.handed, now.date - work.handed_on, np.nan))


def _share_late(now: Snapshot) -> Floats:
    work = now.work
    return work.mean(work.handed_on > work.due_on, work.handed & work.due)


def _late(now: Snapshot) -> Floats:
    work = now.work
    return work.total(work.handed & work.due & (work.handed_on > work.due_on))


def _days_early(now: Snapshot) -> Floats:
    work = now.work
    return work.mean(np.clip(work.due_on - work.handed_on, -14, 14), work.handed & work.due)


FEATURES: list[Feature[Snapshot]] = [
    Feature("due", "assessments due", lambda now: now.work.total(now.work.due), likens=True),
    Feature("weight_due", "weight of the assessments due", lambda now: now.work.total(now.work.weight)),
    Feature("handed", "assessments submitted", _handed, missing_work),
    Feature(
        "ahead",
        "assessments submitted and not yet due",
        lambda now: now.work.total(now.work.handed & ~now.work.due),
        missing_work,
    ),
    Feature("missed", "assessments missed", lambda now: now.work.total(now.work.missed), missing_work, readable=True),
    Feature("behind_class", "work missed that others submitted", _behind_class, missing_work, feeds=VALUE_AND_RANK),
    Feature(
        "share_missed",
        "share of assessments missed",
        lambda now: now.work.mean(now.work.missed, now.work.due),
        missing_work,
    ),
    Feature(
        "weight_missed",
        "share of assessment weight missed",
        lambda now: now.work.mean(now.work.missed, now.work.weight),
        missing_work,
    ),
    Feature(
        "missed_last",
        "missed the latest assessment",
        lambda now: _at_last_deadline(now, now.work.missed.astype(float)),
        missing_work,
    ),
    Feature(
        "days_since_due", "days since the last deadline", lambda now: now.date - _at_last_deadline(now, now.work.due_on)
    ),
    Feature("days_since_handed", "days since the last submission", _days_since_handed, missing_work),
    Feature("share_late", "share of work submitted late", _share_late, late_work, readable=True),
    Feature("days_early", "days submitted before the deadline", _days_early, late_work, feeds=VALUE_AND_RANK),
    Feature("late", "assessments submitted late", _late, feeds=()),
    Feature(
        "excused",
        "assessments that others owe, and the learner does not",
        lambda now: now.work.total(now.work.excused),
        feeds=(),
    ),
]
