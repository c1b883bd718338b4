"""Course runs that take another name, and enrolments that move to another run. Their cases go with them."""

import pandas as pd

from threshold_core.domain.inputs import RUN
from threshold_core.store.database import Database, array

_RENAME = """
create temp table renamed on commit drop as
select run_key, r.course as old_course, r.term as old_term, new.course, new.term
from unnest(%(keys)s::bigint[], %(courses)s, %(terms)s) new (run_key, course, term) join course_runs r using (run_key);

-- A run that had the name before gives it up.
update course_runs r set term = r.term || ' #' || r.run_key
from renamed new where (r.course, r.term) = (new.course, new.term);
update course_runs r set course = new.course, term = new.term from renamed new where r.run_key = new.run_key;

insert into learner_terms
select learner_key, renamed.term, starts_on, ends_on, closes_on, last_night, t.withdrawn_on, t.at_risk
from renamed join enrolments using (run_key) join learner_terms t using (learner_key) where t.term = old_term
on conflict do nothing;

-- Staff follow their course to its new name. They keep the old one, unless it has passed wholly to another course.
with changes as (
    select 'course:' || lower(old_course) as old, 'course:' || lower(course) as new from renamed
    where lower(old_course) <> lower(course)
), passed_on as (
    select old from changes intersect select new from changes
    except select 'course:' || lower(course) from stored_runs where run_key not in (select run_key from renamed)
)
update staff set routes = array(
    select route from unnest(routes) route where route not in (table passed_on)
    union select new from changes where old = any(routes) order by 1
) where routes && array(select old from changes)
"""

# Where the learner has been in the other run before, that enrolment is taken up again instead.
_MOVE = """
update enrolments e set run_key = moved.run_key
from unnest(%(keys)s::bigint[], %(runs)s::bigint[]) moved (enrolment_key, run_key)
where e.enrolment_key = moved.enrolment_key
    and not exists (select from enrolments where learner_key = e.learner_key and run_key = moved.run_key)
"""


def _refile_concerns(db: Database, run_keys: list[int]) -> None:
    for table in ("flags", "referrals"):
        db.run(
            f"""update {table} it set run_key = e.run_key, route = route_of(e) from enrolments e
            where e.enrolment_key = it.enrolment_key and e.run_key = any(%(runs)s::bigint[])
                and (it.run_key, it.route) <> (e.run_key, route_of(e))""",
            runs=array(run_keys),
        )


def rename_runs(db: Database, runs: pd.DataFrame, key_of_row: dict[int, int]) -> None:
    if key_of_row:
        courses, terms = (runs[name][list(key_of_row)].tolist() for name in RUN)
        db.run(_RENAME, keys=array(key_of_row.values()), courses=courses, terms=terms)
        _refile_concerns(db, list(key_of_row.values()))


def move_enrolments(db: Database, run_of_enrolment: dict[int, int]) -> None:
    if run_of_enrolment:
        db.run(_MOVE, keys=array(run_of_enrolment), runs=array(run_of_enrolment.values()))
        _refile_concerns(db, list(set(run_of_enrolment.values())))
