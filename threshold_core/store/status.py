"""The figures behind `status`."""

from datetime import date

from threshold_core.store.database import Database, Row


def data(db: Database) -> Row | None:
    return db.row(
        """select source ->> 'path' as path, source ->> 'format' as format, loaded_at,
            (select count(*) from enrolments where on_roster) as enrolments
        from loads order by load_id desc limit 1"""
    )


def last_night(db: Database) -> Row | None:
    """The last night that was started, and whether it was published."""
    return db.row(
        """select night_id, as_of, started_at, population, warnings,
            exists (select from publications p where p.night_id = n.night_id) as published
        from nights n order by greatest(started_at, shown_at) desc limit 1"""
    )


def queue(db: Database) -> Row:
    [row] = db.rows(
        """select (select count(*) from review_queue) as waiting, (select count(*) from contact_list) as to_contact,
            count(*) filter (where status in ('open', 'snoozed')) as open,
            count(*) filter (where status in ('confirmed', 'contacted')) as confirmed,
            count(*) filter (where status = 'dismissed') as dismissed
        from flags"""
    )
    return row


def awaiting_results(db: Database, today: date) -> list[str]:
    """Course runs that have ended and give no labels yet."""
    rows = db.rows(
        """select course, term from blocks join course_runs using (run_key)
        where ends_on < %(today)s and not results_posted order by 1, 2""",
        today=today,
    )
    return [f"{row['course']} {row['term']}" for row in rows]
