"""Which learners a member of staff can find."""

from collections.abc import Iterable
from dataclasses import dataclass

from threshold_core.casework import search
from threshold_core.domain.caseload import Caseload, Seat
from threshold_core.store.database import Database, array

# Whoever would get an enrolment's flag can find it while its course runs, and for as long as they have had a concern.
_REVIEWED = """
select enrolment_key, learner_key, course from enrolments e join enrolment_details d using (enrolment_key, learner_key)
where is_current and (route_of(e) = any(%(own)s) or 'course:*' = any(%(own)s) and route_of(e) like 'course:%%')
    or exists (
        select from concerns c where c.enrolment_key = e.enrolment_key and c.opened_on is not null
            and c.route = any(%(routes)s)
    )
"""

# A tutor has everybody in their courses, whoever reviews them.
_TAUGHT = """
select enrolment_key, learner_key, course from enrolment_details
where is_current and array['course:*', 'course:' || lower(course), 'reviewer:' || lower(reviewer)] && %(own)s::text[]
"""

_TEXT = "concat_ws(' ', learner_id, name)"


@dataclass(frozen=True)
class Reach:
    seats: str  # a query
    own: list[str]
    routes: list[str]


def as_reviewer(caseload: Caseload) -> Reach:
    return Reach(_REVIEWED, caseload.own, caseload.routes)


def as_tutor(caseload: Caseload) -> Reach:
    return Reach(_TAUGHT, caseload.member.routes if caseload.member.is_tutor else [], [])


def seats(db: Database, reach: Reach, learner_keys: Iterable[int]) -> list[Seat]:
    query = f"select * from ({reach.seats}) seats where learner_key = any(%(keys)s::bigint[]) order by course"
    return db.all(Seat, query, own=reach.own, routes=reach.routes, keys=array(learner_keys))


def _matching(db: Database, reach: Reach, words: list[str]) -> list[int]:
    """An exact id first, then those with a case in the caseload, each by name.

    PostgreSQL may not know letters outside ASCII, so names that have any are compared here.
    """
    rows = db.rows(
        f"""select array_agg(learner_key) as keys, array_agg(case when not is_ascii then text end) as texts from (
            select learner_key, text, is_ascii from learners, {_TEXT} text,
                lateral (select octet_length(text) = length(text) as is_ascii) spelling
            where not is_ascii or replace(lower(text collate "C"), '''', '') like all(%(patterns)s)
            order by lower(learner_id) <> %(whole)s,
                learner_key not in (select learner_key from concern_states where is_open and route = any(%(routes)s)),
                name, learner_id
        ) found""",
        patterns=["%" + word.replace("\\", r"\\").replace("%", r"\%").replace("_", r"\_") + "%" for word in words],
        whole=" ".join(words),
        routes=reach.routes,
    )
    candidates = zip(rows[0]["keys"] or (), rows[0]["texts"] or (), strict=True)
    return [key for key, text in candidates if text is None or search.matches(text, words)]


def find(db: Database, reach: Reach, words: list[str], *, most: int) -> list[int]:
    """Learners' keys."""
    matching = _matching(db, reach, words) if words else []
    found: list[int] = []
    batch = 10 * most
    while matching and len(found) < most:
        within = {seat.learner_key for seat in seats(db, reach, matching[:batch])}
        found += [key for key in matching[:batch] if key in within]
        matching, batch = matching[batch:], batch * 4
    return found[:most]
