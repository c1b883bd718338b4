"""The figures behind `status` and the pages' banners."""

from datetime import date

from threshold_core.domain.night import Publication
from threshold_core.domain.question import QuestionName
from threshold_core.domain.status import Health, KnownOutcomes, LoadedData, QueueCounts
from threshold_core.store.database import Database

# By question and enrolment, the outcomes that have arrived.
KNOWN_OUTCOMES = """
select 'course' as question, enrolment_key, learner_key, at_risk, withdrawn_on, starts_on, ends_on, ends_on as closes_on
from enrolment_details
where at_risk is not null and (ends_on is null or ends_on < %(today)s)
    and run_key in (select run_key from stored_runs where results_posted)
union all
select 'return', enrolment_key, learner_key, t.at_risk, t.withdrawn_on, t.starts_on, t.ends_on, t.closes_on
from learner_terms t join course_runs using (term) join enrolments using (learner_key, run_key)
where t.at_risk is not null
"""

# Each decision's first night is the one most like the sweep on which it was approved.
_OUTCOMES = f"""
with first_nights as (
    select distinct on (decision_id) decision_id, sweep_id, as_of, question from published_nights
    where not replay and population > 0 and decision_id in (select decision_id from decisions order by 1 desc limit 5)
    order by decision_id, publication_id
), known as (
    select n.decision_id, n.sweep_id, n.as_of, s.score, e.at_risk,
        e.enrolment_key in (
            select enrolment_key from flags join standing_reviews using (flag_id) where result = 'reached'
        ) as contacted
    from first_nights n join scores s on s.sweep_id = n.sweep_id
    join ({KNOWN_OUTCOMES}) e using (question, enrolment_key)
)
select decision_id, question, known.sweep_id, as_of, chosen_threshold as threshold, figures as promised,
    array_agg(score::float8) as scores, array_agg(at_risk) as at_risk, array_agg(contacted) as contacted
from known join decisions using (decision_id)
group by decision_id, question, known.sweep_id, as_of, chosen_threshold, figures
order by decision_id
"""


def data(db: Database) -> LoadedData | None:
    return db.first(
        LoadedData,
        """select source ->> 'path' as path, source ->> 'format' as format, loaded_at, news,
            (select count(*) from enrolments where on_roster) as enrolments, array(table asked_questions) as questions
        from loads order by load_id desc limit 1""",
    )


def asked(db: Database) -> list[QuestionName]:
    """Before any load, the question that one would ask by default."""
    return list(db.value("select array(table asked_questions)") or ["course"])


def latest_night(db: Database) -> Publication | None:
    return db.first(Publication, "table latest_night")


def latest_night_of(db: Database, question: QuestionName) -> Publication | None:
    query = """select * from published_nights where question = %(it)s and not replay and population > 0
        order by publication_id desc limit 1"""
    return db.first(Publication, query, it=question)


def health(db: Database, question: QuestionName) -> Health:
    return db.one(
        Health,
        """with its as (
            select * from publications join nights using (night_id) where not replay and question = %(question)s
        )
        select failure.message as failure, failure.failed_at,
            coalesce(failure.wants_a_decision and failure.failed_at < (select max(approved_at) from decisions), false)
                as failure_is_answered,
            coalesce(last.held, '[]') as held,
            coalesce(last.warnings, '{}') as warnings, coalesce(last.drift, '{}') as drift,
            coalesce(last.idle, false) as idle,
            (select published_at from its where population > 0 or held = '[]' and not idle
             order by publication_id desc limit 1) as last_good_night_at
        from (select) always left join failures failure on true left join (
            select held, warnings, drift, idle from its order by publication_id desc limit 1
        ) last on true order by failed_at desc limit 1""",
        question=question,
    )


def record_failure(db: Database, message: str, *, wants_a_decision: bool) -> None:
    db.run(
        "delete from failures; insert into failures (message, wants_a_decision) values (%(message)s, %(wants)s)",
        message=message,
        wants=wants_a_decision,
    )


def clear_failures(db: Database) -> None:
    db.run("delete from failures")


def queue(db: Database) -> QueueCounts:
    return db.one(
        QueueCounts,
        """select waiting, oldest_opened_on, (select count(*) from contact_list) as to_contact,
            (select count(distinct learner_key) from flags where status = 'waiting'
                and decision_id in (table standing_decisions)) as waiting_for_a_place,
            (select coalesce(sum(learners), 0) from arrivals
                where as_of > (select max(as_of) from arrivals) - 7) as arrived_this_week,
            open, confirmed, dismissed,
            confirmed::float8 / nullif(confirmed + dismissed, 0) as confirm_rate,
            dismissed::float8 / nullif(confirmed + dismissed, 0) as dismiss_rate
        from (select count(*) as waiting, min(opened_on) as oldest_opened_on from review_queue) queue, (
            select count(*) filter (where status in ('open', 'snoozed')) as open,
                count(*) filter (where status in ('confirmed', 'contacted')) as confirmed,
                count(*) filter (where status = 'dismissed') as dismissed
            from flags
        ) flags""",
    )


def awaiting_results(db: Database, today: date) -> list[str]:
    """Course runs that have ended and give no labels yet."""
    rows = db.rows(
        """select course, term from stored_runs where ends_on < %(today)s and not results_posted
            and 'course' in (table asked_questions)
            and (select at_risk_means <> '{}' from loads order by load_id desc limit 1)
        order by 1, 2""",
        today=today,
    )
    return [f"{row['course']} {row['term']}" for row in rows]


def known_outcomes(db: Database, today: date) -> list[KnownOutcomes]:
    """For the last few decisions."""
    return db.all(KnownOutcomes, _OUTCOMES, today=today)
