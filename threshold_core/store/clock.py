"""The two clocks as the database has them. SQL users' views need them too, so it keeps the college's time zone."""

from datetime import date
from zoneinfo import ZoneInfo

from threshold_core.store.database import Database


def set_time_zone(db: Database, time_zone: ZoneInfo) -> None:
    db.run("update college_clock set time_zone = %(it)s where time_zone <> %(it)s", it=str(time_zone))


def today(db: Database) -> date:
    found: date = db.value("table today")
    return found


def tonight(db: Database) -> date:
    found: date = db.value("table tonight")
    return found
