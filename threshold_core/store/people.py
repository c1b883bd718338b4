"""Learners and enrolments in bulk. A load writes only the rows that differ, inside one exclusive transaction."""

from collections.abc import Iterable

import pandas as pd

from threshold_core.store.database import Database, array
from threshold_core.store.frames import copy_in, copy_out

_INCOMING = {
    "place": "integer",
    "learner_hash": "float8",
    "learner_id": 'text collate "C"',
    "run_key": "bigint",
    "outcome": "text",
    "at_risk": "float8",
    "posted_on": "date",
    "starts_on": "float8",
    "own_starts_on": "float8",
    "own_ends_on": "float8",
    "withdrawn_on": "float8",
    "has_left": "boolean",
    "name": "text",
    "email": "text",
    "phone": "text",
    "do_not_contact": "boolean",
    "reviewer": "text",
}

# A load that lacks a column leaves what is stored of it, and so does one that lacks the learner's latest enrolment.
_LEARNERS = """
merge into learners l using (
    select learner_id, min(name) as name, min(email) as email, min(phone) as phone, max(starts_on) as starts_on
    from incoming group by learner_id order by min(learner_hash)
) i on l.learner_id = i.learner_id and l.id_scope = %(scope)s
when not matched then insert (id_scope, learner_id, name, email, phone)
    values (%(scope)s, i.learner_id, i.name, i.email, i.phone)
when matched and (
    %(name)s and l.name is distinct from i.name or %(email)s and l.email is distinct from i.email
    or %(phone)s and l.phone is distinct from i.phone
) and not exists (
    select from enrolments e join course_runs r using (run_key)
    where e.learner_key = l.learner_key and e.on_roster and r.starts_on - date '1970-01-01' > i.starts_on
        and e.run_key <> all(%(runs)s)
) then update set
    name = case when %(name)s then i.name else l.name end,
    email = case when %(email)s then i.email else l.email end,
    phone = case when %(phone)s then i.phone else l.phone end;
analyze learners (learner_id, id_scope);

create temp table keyed on commit drop as
select i.place, l.learner_key, i.run_key, i.outcome, i.at_risk = 1 as at_risk, i.posted_on, i.reviewer,
    i.learner_hash, i.has_left, i.do_not_contact, date '1970-01-01' + i.withdrawn_on::integer as withdrawn_on,
    date '1970-01-01' + i.own_starts_on::integer as own_starts_on,
    date '1970-01-01' + i.own_ends_on::integer as own_ends_on
from incoming i join learners l on l.learner_id = i.learner_id and l.id_scope = %(scope)s;
analyze keyed
"""

_ENROLMENTS = """
update enrolments e set on_roster = false
where on_roster and run_key = any(%(runs)s)
    and not exists (select from keyed k where k.learner_key = e.learner_key and k.run_key = e.run_key);

-- An outcome that is repeated or corrected keeps the date on which it was posted.
update enrolments e
set on_roster = true, outcome = k.outcome, at_risk = k.at_risk, withdrawn_on = k.withdrawn_on, has_left = k.has_left,
    own_starts_on = k.own_starts_on, own_ends_on = k.own_ends_on,
    reviewer = case when %(reviewer)s then k.reviewer else e.reviewer end,
    posted_on = case
        when e.outcome = k.outcome or e.at_risk is not null and k.at_risk is not null
        then coalesce(e.posted_on, k.posted_on) else k.posted_on end
from keyed k
where k.learner_key = e.learner_key and k.run_key = e.run_key and (
    (e.on_roster, e.outcome, e.at_risk, e.withdrawn_on, e.has_left, e.own_starts_on, e.own_ends_on)
        is distinct from (true, k.outcome, k.at_risk, k.withdrawn_on, k.has_left, k.own_starts_on, k.own_ends_on)
    or %(reviewer)s and e.reviewer is distinct from k.reviewer
    or e.posted_on is null and k.posted_on is not null
);

-- Keys follow the order of the partitions, so that scores are appended to their index.
insert into enrolments (learner_key, run_key, outcome, at_risk, posted_on, withdrawn_on, reviewer, has_left,
    own_starts_on, own_ends_on)
select learner_key, run_key, outcome, at_risk, posted_on, withdrawn_on, reviewer, has_left, own_starts_on, own_ends_on
from keyed k
where not exists (select from enrolments e where e.learner_key = k.learner_key and e.run_key = k.run_key)
order by run_key, learner_hash;
analyze enrolments
"""

_SAME_PERSON = """
update learners set person_key = learner_key where learner_key = any(%(keys)s) and person_key is null;

update learners l set person_key = earlier.person_key
from unnest(%(ids)s, %(keys)s) pair (learner_id, learner_key) join learners earlier using (learner_key)
where l.learner_id = pair.learner_id and l.id_scope = %(scope)s and l.person_key is null
"""

# One yes among a learner's rows stands. A no lifts only the source's own, and not from an export of older terms alone.
_OPT_OUTS = """
create temp table said on commit drop as
select other_key as learner_key, bool_or(do_not_contact) as opts_out, max(starts_on) as starts_on
from keyed join course_runs using (run_key) join same_person using (learner_key)
where do_not_contact is not null group by other_key;

insert into opt_outs (learner_key)
select learner_key from said
where opts_out and learner_key not in (select learner_key from standing_opt_outs where recorded_by is null);

insert into opt_out_lifts (opt_out_id)
select distinct opt_out_id from standing_opt_outs o join said using (learner_key)
where o.recorded_by is null and not opts_out and not exists (
    select from enrolments e join course_runs r using (run_key)
    where e.learner_key = o.learner_key and e.on_roster and r.starts_on > said.starts_on and run_key <> all(%(runs)s)
)
"""

# No command can name a row of an earlier file, so nobody could ask for these to be erased.
_EARLIER_ROW_IDS = """
update learners set name = null, email = null, phone = null
where id_scope not in ('', %(scope)s) and coalesce(name, email, phone) is not null
"""

# A learner between terms has no enrolment in an export of the current one, and may still move house or say no.
_OTHER_LEARNERS = """
update learners l set name = new.name, email = new.email, phone = new.phone
from (
    select learner_key, coalesce(o.name, was.name) as name, coalesce(o.email, was.email) as email,
        coalesce(o.phone, was.phone) as phone
    from other_learners o join learners was using (learner_id) where id_scope = ''
) new
where l.learner_key = new.learner_key and (l.name, l.email, l.phone) is distinct from (new.name, new.email, new.phone);

insert into opt_outs (learner_key)
select learner_key from other_learners join learners using (learner_id)
where id_scope = '' and do_not_contact
    and learner_key not in (select learner_key from standing_opt_outs where recorded_by is null)
"""

_KEYS = """
select place, learner_key, enrolment_key, e.posted_on - date '1970-01-01' as posted_on
from keyed join enrolments e using (learner_key, run_key)
"""


def ever_enrolled(db: Database, run_keys: Iterable[int]) -> "pd.Series[int]":
    query = "select enrolment_key from enrolments where run_key = any(%(it)s::bigint[])"
    return copy_out(db, query, it=array(run_keys))["enrolment_key"]


def details(db: Database, enrolment_keys: Iterable[int]) -> pd.DataFrame:
    texts = ("learner_id", "name", "email", "phone", "reviewer")
    query = f"""select enrolment_key, {", ".join(texts)} from unnest(%(keys)s::bigint[]) enrolment_key
        join enrolments using (enrolment_key) join learners using (learner_key)"""
    return copy_out(db, query, *texts, keys=array(enrolment_keys)).astype({"enrolment_key": int})


def identities(db: Database, id_scope: str) -> pd.DataFrame:
    """The stored learners whom a new id could be. An earlier file's row numbers matter only for their opt-outs."""
    query = """select learner_key, learner_id, name, email, phone from learners where case
        when %(scope)s = '' then id_scope = ''
        else id_scope not in ('', %(scope)s) and learner_key in (select learner_key from standing_opt_outs) end"""
    return copy_out(db, query, "learner_id", "name", "email", "phone", scope=id_scope)


def recently_scored(db: Database, enrolment_keys: Iterable[int]) -> "pd.Series[int]":
    """Those of them that have a score on one of their course run's last seven nights."""
    query = """select distinct enrolment_key from unnest(%(keys)s::bigint[]) enrolment_key
        join enrolments using (enrolment_key) join scored_runs using (run_key)
        join scores using (sweep_id, enrolment_key)"""
    return copy_out(db, query, keys=array(enrolment_keys))["enrolment_key"]


def known_ids(db: Database, learner_ids: Iterable[str]) -> list[str]:
    query = "select array(select learner_id from learners where id_scope = '' and learner_id = any(%(ids)s))"
    return list(db.value(query, ids=list(learner_ids)))


def store_other_learners(db: Database, learners: pd.DataFrame) -> None:
    if learners.empty:
        return
    db.run(
        """create temp table other_learners (learner_id text collate "C", name text, email text, phone text,
            do_not_contact boolean, reviewer text) on commit drop"""
    )
    copy_in(db, "other_learners", learners)
    db.run(f"analyze other_learners; {_OTHER_LEARNERS}")


def store_people(db: Database, people: pd.DataFrame, id_scope: str, known_before: dict[str, int]) -> pd.DataFrame:
    """Returns each row's two keys, and the day on which its outcome was posted."""
    db.run(f"create temp table incoming ({', '.join(map(' '.join, _INCOMING.items()))}) on commit drop")
    copy_in(db, "incoming", people.reset_index(names="place").filter(list(_INCOMING)))
    db.run("analyze incoming")
    given = {key: key in people for key in ("name", "email", "phone", "reviewer")}
    values = {"scope": id_scope, "runs": array(people["run_key"].unique()), **given}
    db.run(_LEARNERS, **values)
    db.run(_ENROLMENTS, **values)
    keys = copy_out(db, _KEYS).set_index("place").sort_index().astype({"posted_on": float})
    if known_before:
        db.run(_SAME_PERSON, scope=id_scope, ids=list(known_before), keys=list(known_before.values()))
    db.run(_OPT_OUTS, **values)
    db.run(_EARLIER_ROW_IDS, **values)
    return keys
