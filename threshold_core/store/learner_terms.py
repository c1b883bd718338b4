"""Learners' terms under the question `return`, for the contact list and for `status`."""

import pandas as pd

from threshold_core.store.database import Database
from threshold_core.store.frames import copy_in

_DATES = ["starts_on", "ends_on", "closes_on", "last_night", "withdrawn_on"]

_SAVE = f"""
lock table learner_terms in exclusive mode;

create temp table tonights_terms on commit drop as
select learner_key, term, {", ".join(f"date '1970-01-01' + {name}::integer as {name}" for name in _DATES)},
    at_risk = 1 as at_risk
from incoming_terms join learners using (learner_key);
analyze tonights_terms;

delete from learner_terms
where (learner_key, term) in (select learner_key, term from (table learner_terms except table tonights_terms) changed);
insert into learner_terms select * from tonights_terms except table learner_terms
"""


def save(db: Database, units: pd.DataFrame, scored_terms: list[str]) -> None:
    """Of all the units, those in a term that this night or an earlier one has scored."""
    with db.transaction():
        db.run("select pg_advisory_xact_lock_shared(lock_key())")
        terms = [*scored_terms, *db.value("select array(select distinct term from learner_terms)")]
        numbers = ", ".join(f"{name} float8" for name in (*_DATES, "at_risk"))
        db.run(f"create temp table incoming_terms (learner_key bigint, term text, {numbers}) on commit drop")
        copy_in(db, "incoming_terms", units.loc[units["term"].isin(terms), ["learner_key", "term", *_DATES, "at_risk"]])
        db.run(_SAVE)
