"""The figures behind `status` and the pages' banners."""

from datetime import date

from threshold_core.store.database import Database, Row

# Each decision's first night is the one most like the sweep on which it was approved.
_OUTCOMES = """
with first_nights as (
    select distinct on (decision_id) decision_id, sweep_id, as_of from published_nights
    where not replay and population > 0 and decision_id in (select decision_id from decisions order by 1 desc limit 5)
    order by decision_id, publication_id
), known as (
    select n.decision_id, n.as_of, s.score >= d.chosen_threshold as flagged, e.at_risk,
        e.enrolment_key in (
            select enrolment_key from flags join reviews using (flag_id) where action = 'contacted'
        ) as contacted
    from first_nights n join decisions d using (decision_id) join scores s on s.sweep_id = n.sweep_id
    join enrolments e using (enrolment_key)
    where e.at_risk is not null and e.run_key in (
        select run_key from blocks join course_runs using (run_key)
        where results_posted and (ends_on is null or ends_on < %(today)s)
    )
)
select decision_id, as_of, figures as promised, count(*) as outcomes_known,
    avg(flagged::int) filter (where at_risk)::float8 as recall,
    avg(at_risk::int) filter (where flagged and not contacted)::float8 as precision_not_contacted,
    count(*) filter (where contacted) as contacted,
    count(*) filter (where contacted and not at_risk) as contacted_and_ended_well
from known join decisions using (decision_id) group by decision_id, as_of, figures order by decision_id
"""


def data(db: Database) -> Row | None:
    return db.row(
        """select source ->> 'path' as path, source ->> 'format' as format, loaded_at, news,
            (select count(*) from enrolments where on_roster) as enrolments
        from loads order by load_id desc limit 1"""
    )


def latest_night(db: Database) -> Row | None:
    return db.row("table latest_night")


def health(db: Database) -> Row:
    """A good night is a published one that scored somebody, or that rightly had nobody to score."""
    [row] = db.rows(
        """select failure.message as failure, failure.failed_at, coalesce(last.held, '[]') as held,
            coalesce(last.warnings, '{}') as warnings, coalesce(last.drift, '{}') as drift,
            coalesce(last.idle, false) as idle,
            (select published_at from publications join nights using (night_id)
             where not replay and (population > 0 or held = '[]' and not idle)
             order by publication_id desc limit 1) as last_good_night_at
        from (select) always left join failures failure on true left join (
            select held, warnings, drift, idle from publications join nights using (night_id)
            where not replay order by publication_id desc limit 1
        ) last on true order by failed_at desc limit 1"""
    )
    return row


def record_failure(db: Database, message: str) -> None:
    db.run("delete from failures; insert into failures (message) values (%(message)s)", message=message)


def clear_failures(db: Database) -> None:
    db.run("delete from failures")


def queue(db: Database) -> Row:
    [row] = db.rows(
        """select waiting, oldest_opened_on, (select count(*) from contact_list) as to_contact,
            open, confirmed, dismissed,
            confirmed::float8 / nullif(confirmed + dismissed, 0) as confirm_rate,
            dismissed::float8 / nullif(confirmed + dismissed, 0) as dismiss_rate
        from (select count(*) as waiting, min(opened_on) as oldest_opened_on from review_queue) queue, (
            select count(*) filter (where status in ('open', 'snoozed')) as open,
                count(*) filter (where status in ('confirmed', 'contacted')) as confirmed,
                count(*) filter (where status = 'dismissed') as dismissed
            from flags
        ) flags"""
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


def outcomes(db: Database, today: date) -> list[Row]:
    """What the last few decisions really gave, where outcomes have arrived."""
    return db.rows(_OUTCOMES, today=today)
