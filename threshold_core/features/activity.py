"""Features from activity, and their reasons."""

from threshold_core.domain.arrays import ratio
from threshold_core.domain.display import amount, percent
from threshold_core.features.feature import VALUE_AND_RANK, Feature, Feeds, Topic
from threshold_core.features.logs.activity import DAYS_ACTIVE
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import Snapshot


def silence(one: AmongPeers) -> str | None:
    silent, usual = one["days_silent"], one.middle("days_silent")
    if not silent >= usual + 2:
        return None
    norm = "half the course was active " + ("yesterday" if usual == 1 else f"in the last {usual:.0f} days")
    if one["activity_all"] == 0:
        return f"No activity recorded at all; {norm}"
    return f"No activity for {silent:.0f} days; {norm}"


def _little_since_joining(one: AmongPeers) -> str | None:
    usual = one.middle("days_active_28")
    if not one["days_active_28"] < usual:
        return None
    return (
        f"Active on {one['recent_days_active']:.0f} of the {one['days_since_joining']:.0f} days since joining; "
        f"half the course on {percent(usual)} of days or more"
    )


def little_activity(one: AmongPeers) -> str | None:
    if one["days_since_joining"] < 28:
        return _little_since_joining(one)
    days, usual = one["recent_days_active"], one.middle("recent_days_active")
    if days < usual:
        return f"Active on {days:.0f} of the last 28 days; half the course on {usual:.0f} or more"
    total, usual = one["recent_activity"], one.middle("recent_activity")
    if total < usual:
        return f"An activity count of {amount(total)} in the last 28 days; half the course had {amount(usual)} or more"
    return None


def _in_last(days: int, topic: Topic, *, readable: bool = False) -> list[Feature[Snapshot]]:
    return [
        Feature(
            f"activity_{days}",
            f"activity per day in the last {days} days",
            lambda now: now.activity.per_open_day("count", days),
            topic,
            feeds=VALUE_AND_RANK,
            readable=readable,
        ),
        Feature(
            f"days_active_{days}",
            f"share of days active in the last {days} days",
            lambda now: now.activity.per_open_day(DAYS_ACTIVE, days),
            topic,
            feeds=VALUE_AND_RANK,
            readable=readable,
        ),
    ]


def of_kind(kind: str) -> list[Feature[Snapshot]]:
    """For each of the commonest kinds of activity."""
    return [
        Feature(
            f"kind:{kind}",
            f"{kind} activity so far",
            lambda now: now.activity.of_kind(kind),
            little_activity,
            feeds=VALUE_AND_RANK,
        ),
        Feature(
            f"share:{kind}",
            f"share of activity that is {kind}",
            lambda now: now.activity.share_of_kind(kind),
            feeds=(),
            likens=True,
        ),
    ]


FEATURES: list[Feature[Snapshot]] = [
    *_in_last(3, silence),
    *_in_last(7, silence),
    *_in_last(14, little_activity),
    *_in_last(28, little_activity, readable=True),
    *_in_last(56, little_activity),
    Feature(
        "activity_all",
        "activity per day so far",
        lambda now: now.activity.per_open_day("count"),
        little_activity,
        feeds=VALUE_AND_RANK,
    ),
    Feature(
        "days_active_all",
        "share of days active so far",
        lambda now: now.activity.per_open_day(DAYS_ACTIVE),
        little_activity,
        feeds=VALUE_AND_RANK,
    ),
    Feature(
        "activity_early",
        "activity per day before the start",
        lambda now: now.activity.before_the_start("count"),
        little_activity,
        feeds=VALUE_AND_RANK,
    ),
    Feature(
        "days_active_early",
        "share of days active before the start",
        lambda now: now.activity.before_the_start(DAYS_ACTIVE),
        little_activity,
        feeds=VALUE_AND_RANK,
    ),
    Feature(
        "days_silent",
        "days since the last activity",
        lambda now: now.activity.days_silent(known_within=14),
        silence,
        feeds=VALUE_AND_RANK,
        readable=True,
    ),
    Feature(
        "activity_trend",
        "recent activity against earlier",
        lambda now: ratio(now.activity.per_open_day("count", 14), now.activity.per_open_day("count")),
        little_activity,
        feeds=(Feeds.RANK,),
    ),
    Feature(
        "activity_per_visit",
        "activity per active day",
        lambda now: ratio(now.activity.total("count"), now.activity.total(DAYS_ACTIVE)),
        little_activity,
        feeds=(Feeds.RANK,),
    ),
    Feature("recent_activity", "activity in the last 28 days", lambda now: now.activity.total("count", 28), feeds=()),
    Feature(
        "recent_days_active",
        "days active of the last 28",
        lambda now: now.activity.total(DAYS_ACTIVE, 28),
        feeds=(),
    ),
    Feature(
        "days_since_joining",
        "days since joining late",
        lambda now: now.activity.days_since_joining_late(),
        feeds=(),
    ),
]
