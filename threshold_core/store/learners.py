"""One learner's record."""

from dataclasses import dataclass
from datetime import date

from threshold_core.domain.flag import Flag, FlagRecord, Learner
from threshold_core.store.database import Database, parsed


def find(db: Database, learner_id: str) -> Learner | None:
    """A row number means a row of the file that is loaded now."""
    return db.first(
        Learner,
        """select * from learners where learner_id = %(id)s
            and id_scope in ('', (select id_scope from loads order by load_id desc limit 1))
        order by id_scope desc limit 1""",
        id=learner_id,
    )


def under_other_ids(db: Database, learner_key: int) -> list[Learner]:
    return db.all(
        Learner,
        """select l.* from same_person p join learners l on l.learner_key = other_key
        where p.learner_key = %(it)s and other_key <> %(it)s""",
        it=learner_key,
    )


def flags(db: Database, learner_key: int, routes: list[str] | None = None) -> list[tuple[Flag, FlagRecord]]:
    """Newest first. With `routes`, only the flags that have one of them and have reached the queue."""
    found = db.rows(
        """select f.*, d.why, d.approved_by, d.approved_at, m.trained_at
        from flag_details f join decisions d using (decision_id) join models m on m.model_id = f.model_id
        where learner_key = %(learner_key)s
            and (%(routes)s::text[] is null or route = any(%(routes)s) and opened_on is not null)
        order by flag_id desc""",
        learner_key=learner_key,
        routes=routes,
    )
    flag_ids = [flag["flag_id"] for flag in found]
    reviews = db.rows("select * from reviews where flag_id = any(%(it)s) order by review_id", it=flag_ids)
    for flag in found:
        flag["reviews"] = [review for review in reviews if review["flag_id"] == flag["flag_id"]]
    return [(parsed(Flag, flag), parsed(FlagRecord, flag)) for flag in found]


def scores_over_time(db: Database, enrolment_key: int) -> dict[date, float]:
    rows = db.rows(
        """select distinct on (as_of) as_of, score from published_nights join scores using (sweep_id)
        where enrolment_key = %(enrolment_key)s and not replay order by as_of, publication_id desc""",
        enrolment_key=enrolment_key,
    )
    return {row["as_of"]: row["score"] for row in rows}


@dataclass(frozen=True)
class RunDates:
    starts_on: date | None
    ends_on: date | None


def run_dates(db: Database, enrolment_key: int) -> RunDates:
    query = "select r.* from enrolments join course_runs r using (run_key) where enrolment_key = %(it)s"
    return db.one(RunDates, query, it=enrolment_key)
