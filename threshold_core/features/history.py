"""Features from this enrolment and the learner's others, and their reasons."""

from collections.abc import Callable

from threshold_core.domain.arrays import Floats, ratio
from threshold_core.domain.display import count, percent
from threshold_core.features.feature import Feature
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import Snapshot


def more_than_usual(one: AmongPeers, name: str, says: Callable[[int], str]) -> str | None:
    if not one[name] > one.middle(name):
        return None
    with_none = 1 - one.share_with(name)
    if not with_none:
        return f"{says(int(one[name]))}; half the course has {one.middle(name):g} or fewer"
    return f"{says(int(one[name]))}; {percent(with_none)} of the course has none"


def earlier_courses(one: AmongPeers) -> str | None:
    return more_than_usual(one, "earlier_at_risk", lambda number: f"{count(number, 'earlier course')} ended badly")


def other_courses(one: AmongPeers) -> str | None:
    return more_than_usual(one, "other_courses", lambda number: f"{count(number, 'other course')} under way")


def left_others(one: AmongPeers) -> str | None:
    return more_than_usual(one, "other_courses_left", lambda number: f"Has left {count(number, 'other course')}")


def enrolled_late(one: AmongPeers) -> str | None:
    later_by = one["enrolled_on_day"] - one.middle("enrolled_on_day")
    return f"Enrolled {later_by:.0f} days later than half the course had" if later_by >= 7 else None


def _earlier_share_at_risk(now: Snapshot) -> Floats:
    others = now.others
    return ratio(others.count(others.ended_badly), others.count(others.ended_badly | others.ended_well))


FEATURES: list[Feature[Snapshot]] = [
    Feature("day", "day of the course", lambda now: now.date - now.column("starts_on")),
    Feature("credits", "credits of the course", lambda now: now.column("credits"), needs="credits"),
    Feature(
        "enrolled_on_day",
        "course day of enrolling",
        lambda now: now.column("enrolled_on") - now.column("starts_on"),
        enrolled_late,
    ),
    Feature(
        "earlier_at_risk",
        "earlier courses that ended badly",
        lambda now: now.others.count(now.others.ended_badly),
        earlier_courses,
        readable=True,
    ),
    Feature(
        "earlier_not_at_risk",
        "earlier courses that ended well",
        lambda now: now.others.count(now.others.ended_well),
        earlier_courses,
    ),
    Feature(
        "earlier_share_at_risk", "share of earlier courses that ended badly", _earlier_share_at_risk, earlier_courses
    ),
    Feature(
        "repeating",
        "earlier attempts at this course",
        lambda now: now.others.count(now.others.finished & now.others.same_subject),
        earlier_courses,
        readable=True,
    ),
    Feature(
        "other_courses",
        "other courses under way",
        lambda now: now.others.count(now.others.under_way & ~now.others.left),
        other_courses,
        readable=True,
    ),
    Feature(
        "other_courses_left",
        "other current courses left",
        lambda now: now.others.count(now.others.under_way & now.others.left),
        left_others,
    ),
]
