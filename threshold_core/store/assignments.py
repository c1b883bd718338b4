"""Gives enrolments to a reviewer, with all their flags and referrals, and takes that back."""

from collections.abc import Sequence

from threshold_core.domain.team import Assignment, Moving
from threshold_core.store.database import Database, array

_MOVING = """
select coalesce(array_agg(enrolment_key), '{}') as enrolment_keys, coalesce(array_agg(distinct route), '{}') as routes,
    count(distinct learner_key) as learners
from (
    select enrolment_key, route from concern_states where is_open and route = any(%(routes)s)
    union select enrolment_key, route from concerns_to_contact where route = any(%(routes)s)
) theirs join enrolments using (enrolment_key) join course_runs using (run_key)
where assigned_to is distinct from %(to)s and (%(course)s = '' or course = %(course)s)
    and (%(keys)s::bigint[] is null or learner_key in (select unnest(%(keys)s::bigint[])))
"""

_ASSIGN = """
with assignment as (
    insert into assignments (assigned_by, assigned_to, taken_from, learners)
    values (%(by)s, %(to)s, %(taken_from)s, %(learners)s) returning assignment_id
), remembered as (
    insert into assigned_enrolments select enrolment_key, assignment_id, assigned_to
    from unnest(%(keys)s::bigint[]) enrolment_key join enrolments using (enrolment_key), assignment
), moved as (
    update enrolments set assigned_to = %(to)s where enrolment_key in (select unnest(%(keys)s::bigint[]))
)
select assignment_id from assignment
"""

# Each enrolment is then as its latest assignment that stands left it, or else as it was before its first.
_UNDO = """
update assignments set undone_by = %(by)s, undone_at = now() where assignment_id = %(it)s and undone_by is null;

update enrolments e set assigned_to = coalesce(
    (
        select assigned_to from assigned_enrolments join assignments using (assignment_id)
        where enrolment_key = e.enrolment_key and undone_by is null order by assignment_id desc limit 1
    ),
    (select was from assigned_enrolments where enrolment_key = e.enrolment_key order by assignment_id limit 1)
)
where enrolment_key in (select enrolment_key from assigned_enrolments where assignment_id = %(it)s)
"""


def await_turn(db: Database) -> None:
    """Until this transaction ends, nobody else assigns or reviews."""
    db.run("select await_turn()")


def moving(db: Database, routes: list[str], course: str, learner_keys: Sequence[int] | None, *, to: str) -> Moving:
    """Whatever has these routes and is in a queue or on the contact list."""
    keys = None if learner_keys is None else array(learner_keys)
    return db.one(Moving, _MOVING, routes=routes, course=course, keys=keys, to=to)


def add(db: Database, what: Moving, *, taken_from: list[str], to: str, by: str) -> int:
    keys = array(what.enrolment_keys)
    return int(db.value(_ASSIGN, keys=keys, learners=what.learners, taken_from=taken_from, to=to, by=by))


def undo(db: Database, assignment_id: int, *, by: str) -> None:
    db.run(_UNDO, it=assignment_id, by=by)


def get(db: Database, assignment_id: int) -> Assignment | None:
    return db.first(Assignment, "select * from assignments where assignment_id = %(it)s", it=assignment_id)


def latest(db: Database, *, most: int, after: int = 0) -> list[Assignment]:
    query = "select * from assignments where assignment_id > %(after)s order by assignment_id desc limit %(most)s"
    return db.all(Assignment, query, after=after, most=most)
