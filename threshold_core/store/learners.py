"""One learner's record."""

from threshold_core.store.database import Database, Row


def find(db: Database, learner_id: str) -> Row | None:
    """A row number means a row of the file that is loaded now."""
    return db.row(
        """select * from learners where learner_id = %(id)s
            and id_scope in ('', (select id_scope from loads order by load_id desc limit 1))
        order by id_scope desc limit 1""",
        id=learner_id,
    )


def other_ids(db: Database, learner_key: int) -> list[Row]:
    """The same person, as stored under other ids."""
    query = "select l.* from same_person p join learners l on l.learner_key = other_key where p.learner_key = %(it)s"
    return [row for row in db.rows(query, it=learner_key) if row["learner_key"] != learner_key]


def flags(db: Database, learner_key: int, routes: list[str] | None = None) -> list[Row]:
    """Newest first, each with its decision and reviews. With `routes`, only the flags that have one of them."""
    found = db.rows(
        """select f.*, d.why, d.approved_by, d.approved_at, m.trained_at
        from flag_details f join decisions d using (decision_id) join models m on m.model_id = f.model_id
        where learner_key = %(learner_key)s and (%(routes)s::text[] is null or route = any(%(routes)s))
        order by flag_id desc""",
        learner_key=learner_key,
        routes=routes,
    )
    reviews = db.rows(
        "select * from reviews where flag_id = any(%(flags)s) order by review_id",
        flags=[flag["flag_id"] for flag in found],
    )
    return [flag | {"reviews": [each for each in reviews if each["flag_id"] == flag["flag_id"]]} for flag in found]


def scores_over_time(db: Database, enrolment_key: int) -> list[Row]:
    return db.rows(
        """select distinct on (as_of) as_of, score from published_nights join scores using (sweep_id)
        where enrolment_key = %(enrolment_key)s and not replay order by as_of, publication_id desc""",
        enrolment_key=enrolment_key,
    )


def course_run(db: Database, enrolment_key: int) -> Row:
    [row] = db.rows(
        "select r.* from enrolments join course_runs r using (run_key) where enrolment_key = %(it)s", it=enrolment_key
    )
    return row
