"""Which cases each reviewer's morning emails have told of."""

from threshold_core.domain.caseload import Caseload
from threshold_core.domain.team import Morning
from threshold_core.store.database import Database

_MORNING = """
with due as (
    select learner_key, concern_name(flag_id, referral_id) as name from concern_states
    where is_due and route = any(%(routes)s)
), told as (
    select unnest(concerns) as name from announcements where username = %(username)s
)
select %(username)s as username, %(email)s as email, count(*) filter (where is_new) as new_cases, count(*) as cases,
    array(select name from due) as concerns
from (
    select bool_and(told.name is null) as is_new from due left join told using (name) group by learner_key
) cases
"""


def morning(db: Database, caseload: Caseload) -> Morning:
    return db.one(Morning, _MORNING, routes=caseload.routes, username=caseload.username, email=caseload.member.email)


def remember(db: Database, told: Morning) -> None:
    db.run(
        """insert into announcements values (%(username)s, %(concerns)s)
        on conflict (username) do update set concerns = excluded.concerns""",
        username=told.username,
        concerns=told.concerns,
    )
