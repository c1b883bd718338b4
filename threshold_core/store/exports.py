"""The lists that people take away."""

from datetime import date

from threshold_core.domain.caseload import Export, Listing
from threshold_core.domain.question import QuestionName
from threshold_core.store.database import Database

_SCORES = """
select learner_id, course_of(question, course) as course, term, score, as_of, model_id, question
from (
    select distinct on (question) * from published_nights
    where as_of = %(as_of)s or %(as_of)s is null and not replay and population > 0
        and (question in (table asked_questions) or publication_id = (select publication_id from latest_night))
    order by question, publication_id desc
) night
join scores using (sweep_id) join enrolments using (enrolment_key)
join learners using (learner_key) join course_runs using (run_key)
"""
_OF_THE_QUESTION = "question = %(question)s"

# Each list's rows, those of them that are about one question, and their order.
_LISTS: dict[Export, tuple[str, str, str]] = {
    "scores": (f"({_SCORES}) scores", _OF_THE_QUESTION, "order by question, score desc, learner_id, course, term"),
    "flags": ("review_queue", _OF_THE_QUESTION, "order by is_repeat, score desc, learner_id, course, term"),
    "cases": (
        "cases",
        f"exists (select from flags where flag_id = any(flag_ids) and {_OF_THE_QUESTION})",
        "order by referred_by = '{}', is_repeat, score desc, learner_id",
    ),
    "contacts": (
        "contact_list",
        f"learner_id in (select learner_id from contact_rows where {_OF_THE_QUESTION})",
        "order by score desc, learner_id",
    ),
    "history": ("history", _OF_THE_QUESTION, ""),
}


def listing(db: Database, query: str, **values: object) -> Listing:
    with db.cursor() as cursor:
        cursor.execute(query, values)
        return Listing([column.name for column in cursor.description or ()], cursor.fetchall())


def export(db: Database, what: Export, as_of: date | None = None, question: QuestionName | None = None) -> Listing:
    rows, about_it, order = _LISTS[what]
    query = f"select * from {rows} where {about_it if question else 'true'} {order}"
    return listing(db, query, as_of=as_of, question=question)
