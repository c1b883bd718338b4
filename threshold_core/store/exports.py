"""The lists that people take away."""

from datetime import date

from threshold_core.domain.caseload import Export, Listing
from threshold_core.store.database import Database

_QUERIES: dict[Export, str] = {
    "scores": """
        select learner_id, course, term, score, as_of, model_id
        from (
            select * from published_nights
            where as_of = %(as_of)s or %(as_of)s is null and publication_id = (select publication_id from latest_night)
            order by publication_id desc limit 1
        ) night
        join scores using (sweep_id) join enrolments using (enrolment_key)
        join learners using (learner_key) join course_runs using (run_key)
        order by score desc, learner_id, course, term""",
    "flags": "select * from review_queue order by is_repeat, score desc, learner_id, course, term",
    "cases": "select * from cases order by referred_by = '{}', is_repeat, score desc, learner_id",
    "contacts": "select * from contact_list order by score desc, learner_id",
    "history": "select * from history",
}


def listing(db: Database, query: str, **values: object) -> Listing:
    with db.cursor() as cursor:
        cursor.execute(query, values)
        return Listing([column.name for column in cursor.description or ()], cursor.fetchall())


def export(db: Database, what: Export, as_of: date | None = None) -> Listing:
    return listing(db, _QUERIES[what], as_of=as_of)
