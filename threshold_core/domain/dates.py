"""The product's two clocks.

The night's date decides who is scored, when a rest is over, which places the pace has free and when a contact expires.
The calendar decides when a decision is due for review, when a snooze ends and when an outcome was posted. Both are in
the college's time zone.

In frames a date is a day number, counted from 1970-01-01, with NaN for a blank.
"""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

EPOCH = date(1970, 1, 1)
WEEK = 7
EARLIEST_DAY = -366  # of a course run. Activity before it has a wrong date


def calendar_date(time_zone: ZoneInfo | str) -> date:
    return datetime.now(ZoneInfo(str(time_zone))).date()


def is_replay(night: date, latest_published: date | None) -> bool:
    return latest_published is not None and night < latest_published


def day_number(day: date) -> int:
    return (day - EPOCH).days


def day_date(number: float) -> date:
    return EPOCH + timedelta(days=int(number))
