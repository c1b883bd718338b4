"""The one comparison, and what a threshold, a pace and a comparison group's share may be."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, overload

from threshold_core.domain.errors import BadInput

if TYPE_CHECKING:
    from threshold_core.domain.arrays import Bools, Floats

MOST_A_WEEK = 10**9
MOST_HELD_BACK = 0.5


@overload
def reaches(score: float, threshold: float) -> bool: ...
@overload
def reaches(score: Floats, threshold: float | Floats) -> Bools: ...
def reaches(score: float | Floats, threshold: float | Floats) -> bool | Bools:
    """In float64, and never rounded. NaN, which stands for no score, reaches nothing."""
    return score >= threshold


def checked_pace(per_week: int | None) -> int | None:
    if per_week is not None and not 0 < per_week <= MOST_A_WEEK:
        raise BadInput(f"A pace is a number of learners a week, from 1 to {MOST_A_WEEK:,}, and {per_week} is not.")
    return per_week


def checked_share(comparison_share: float) -> float:
    if not 0 <= comparison_share <= MOST_HELD_BACK:
        raise BadInput(f"A comparison group is a share from 0 to {MOST_HELD_BACK}, and {comparison_share} is not.")
    return comparison_share


def checked_thresholds(thresholds: Iterable[float]) -> list[float]:
    """Each once, from the lowest."""
    distinct = {float(threshold) for threshold in thresholds}
    for threshold in distinct:
        if not 0 <= threshold <= 1:
            raise BadInput(f"A threshold is a number from 0 to 1, and {threshold} is not.")
    return sorted(distinct)
