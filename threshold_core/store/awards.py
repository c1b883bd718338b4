"""The dates on which learners finished a programme."""

from datetime import date

import pandas as pd

from threshold_core.store.database import Database
from threshold_core.store.frames import copy_out, stage

# A load has the last word on the learners whom it names. Any other keeps their awards.
_SAVE = """
create temp table given on commit drop as
select learner_key, date '1970-01-01' + awarded_on::integer as awarded_on
from incoming_awards join learners using (learner_id) where id_scope = '';
analyze given;

delete from awards a where learner_key in (select learner_key from given)
    and not exists (select from given g where (g.learner_key, g.awarded_on) = (a.learner_key, a.awarded_on));
insert into awards select * from given except table awards
"""


def save(db: Database, awards: pd.DataFrame, *, afresh: bool) -> None:
    """`awards` has `learner_id` and `awarded_on`."""
    if afresh:
        db.run("delete from awards")
    if len(awards):
        stage(db, "incoming_awards", 'learner_id text collate "C", awarded_on float8', awards)
        db.run(_SAVE)


def every(db: Database) -> pd.DataFrame:
    """With the columns of schemas.AWARDS, in their order."""
    query = "select learner_key, awarded_on - date '1970-01-01' as awarded_on from awards order by 1, 2"
    return copy_out(db, query).astype({"learner_key": int, "awarded_on": float})


def of(db: Database, learner_key: int) -> list[date]:
    query = "select array(select awarded_on from awards where learner_key = %(it)s order by 1)"
    return list(db.value(query, it=learner_key))
