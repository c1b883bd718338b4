"""How many learners reached the queue on each night's date."""

from datetime import date, timedelta

from threshold_core.store.database import Database


def between(db: Database, first: date, last: date) -> list[int]:
    """For each date, with or without a night."""
    rows = db.rows("select * from arrivals where as_of between %(first)s and %(last)s", first=first, last=last)
    learners = {row["as_of"]: row["learners"] for row in rows}
    return [learners.get(first + timedelta(days), 0) for days in range((last - first).days + 1)]


def nights_between(db: Database, first: date, last: date) -> int:
    return int(
        db.value("select count(*) from arrivals where as_of between %(first)s and %(last)s", first=first, last=last)
    )


def last_night_before(db: Database, as_of: date) -> date | None:
    found: date | None = db.value("select max(as_of) from arrivals where as_of < %(as_of)s", as_of=as_of)
    return found


def add(db: Database, as_of: date, learners: int) -> None:
    db.run(
        """insert into arrivals values (%(as_of)s, %(learners)s)
        on conflict (as_of) do update set learners = arrivals.learners + excluded.learners""",
        as_of=as_of,
        learners=learners,
    )
