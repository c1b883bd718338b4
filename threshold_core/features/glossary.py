"""Features in plain words."""

from collections.abc import Sequence

import pandas as pd

from threshold_core.features.examples import ATTRIBUTE
from threshold_core.tables import Column

_NAMES = {
    "day": "day of the course",
    "course": "course",
    "enrolled_on_day": "course day of enrolling",
    "days_silent": "days since the last activity",
    "activity_trend": "recent activity against earlier",
    "activity_per_visit": "activity per active day",
    "due": "assessments due",
    "weight_due": "weight of the assessments due",
    "handed": "assessments submitted",
    "ahead": "assessments submitted and not yet due",
    "missed": "assessments missed",
    "behind_class": "work missed that others submitted",
    "share_missed": "share of assessments missed",
    "weight_missed": "share of assessment weight missed",
    "missed_last": "missed the latest assessment",
    "days_since_due": "days since the last deadline",
    "days_since_handed": "days since the last submission",
    "share_late": "share of work submitted late",
    "days_early": "days submitted before the deadline",
    "mark_mean": "standing of marks in the course (0 to 1)",
    "mark_z": "marks against the course's average",
    "mark_lowest": "standing of the lowest mark",
    "mark_last": "standing of the latest mark",
    "weighted_marks": "weighted marks against the course's average",
    "marks_of_best": "marks as a share of the best",
    "marks_lost": "share of marks lost so far",
    "points": "marks so far, counting missed work",
    "earlier_at_risk": "earlier courses that ended badly",
    "earlier_not_at_risk": "earlier courses that ended well",
    "earlier_share_at_risk": "share of earlier courses that ended badly",
    "repeating": "earlier attempts at this course",
    "other_courses": "other courses under way",
    "other_courses_left": "other current courses left",
}
_SPANS = {"all": "so far", "early": "before the start"}

_READABLE = (
    "days_silent",
    "days_active_28",
    "activity_28",
    "missed",
    "share_late",
    "mark_mean",
    "earlier_at_risk",
    "repeating",
    "other_courses",
)


def readable(features: pd.DataFrame) -> pd.DataFrame:
    """The numbers whose values mean something to a reader as they stand."""
    numbers = (str(name) for name, cells in features.items() if cells.dtype.kind == "f")
    return features[[name for name in numbers if name in _READABLE or name.startswith(ATTRIBUTE)]]


def in_words(feature: str, columns: Sequence[Column]) -> str:
    if feature.startswith(ATTRIBUTE):
        return next(column.name for column in columns if ATTRIBUTE + column.key == feature)
    if feature.startswith("kind:"):
        return f"{feature.removeprefix('kind:')} activity so far, ranked in the course"
    if feature.endswith("_rank"):
        return f"{in_words(feature.removesuffix('_rank'), columns)}, ranked in the course"
    if feature in _NAMES:
        return _NAMES[feature]
    what, _, span = feature.rpartition("_")
    return (
        f"{'activity per day' if what == 'activity' else 'share of days active'} "
        f"{_SPANS.get(span, f'in the last {span} days')}"
    )
