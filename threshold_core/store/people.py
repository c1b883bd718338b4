"""Learners in bulk. A load writes only the rows that differ, inside one exclusive transaction."""

from collections.abc import Iterable

import pandas as pd

from threshold_core.domain.arrays import Ints, Texts
from threshold_core.domain.inputs import PERSONAL_DETAILS
from threshold_core.store import bulk, enrolments
from threshold_core.store.database import Database, array
from threshold_core.store.frames import copy_out, stage

# A load that lacks a column leaves what is stored of it, and so does one that lacks the learner's latest enrolment.
_DETAILS = """
update learners l set
    name = case when %(name)s then i.name else l.name end,
    email = case when %(email)s then i.email else l.email end,
    phone = case when %(phone)s then i.phone else l.phone end
from incoming_details i
where l.learner_key = i.learner_key and (
    %(name)s and l.name is distinct from i.name or %(email)s and l.email is distinct from i.email
    or %(phone)s and l.phone is distinct from i.phone
) and not exists (
    select from enrolments e join course_runs r using (run_key)
    where e.learner_key = l.learner_key and e.on_roster and r.starts_on - date '1970-01-01' > i.starts_on
        and e.run_key <> all(%(runs)s)
)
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
from answers join course_runs using (run_key) join same_person using (learner_key) group by other_key;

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


def ever_enrolled(db: Database, run_keys: Iterable[int]) -> pd.Series[int]:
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


def recently_scored(db: Database, enrolment_keys: Iterable[int]) -> pd.Series[int]:
    """Those of them that have a score on one of their course run's last seven nights."""
    query = """select distinct enrolment_key from unnest(%(keys)s::bigint[]) enrolment_key
        join enrolments using (enrolment_key) join scored_runs using (run_key)
        join scores using (sweep_id, enrolment_key)"""
    return copy_out(db, query, keys=array(enrolment_keys))["enrolment_key"]


def known_ids(db: Database, learner_ids: Texts) -> Texts:
    query = "select array(select learner_id from learners where id_scope = '' and learner_id = any(%(ids)s))"
    return pd.Series(db.value(query, ids=learner_ids.unique().tolist()), dtype="str")


def store_other_learners(db: Database, learners: pd.DataFrame) -> None:
    if len(learners):
        contact = "name text, email text, phone text, do_not_contact boolean, reviewer text"
        stage(db, "other_learners", f'learner_id text collate "C", {contact}', learners)
        db.run(_OTHER_LEARNERS)


def _update_details(db: Database, known: pd.DataFrame, runs: str) -> None:
    """Of learners who are stored already. Each has the start of their latest enrolment in the load."""
    given = {key: key in known for key in PERSONAL_DETAILS}
    if len(known) and any(given.values()):
        columns = "learner_key bigint, starts_on float8, name text, email text, phone text"
        stage(db, "incoming_details", columns, known.drop(columns=["learner_id", "learner_hash"]))
        db.run(_DETAILS, runs=runs, **given)


def _store_learners(db: Database, people: pd.DataFrame, id_scope: str, runs: str) -> Ints:
    """Returns each row's `learner_key`. A learner's first row has their details."""
    learner, _ = pd.factorize(people["learner_id"])
    is_first = ~pd.Index(learner).duplicated()
    each = people.filter(["learner_id", "learner_hash", *PERSONAL_DETAILS])[is_first]
    query = "select learner_key, learner_id from learners where id_scope = %(scope)s"
    stored = copy_out(db, query, "learner_id", scope=id_scope).astype({"learner_key": int})
    each = each.merge(stored, how="left").assign(starts_on=people["starts_on"].groupby(learner).max())
    is_new = each["learner_key"].isna()
    _update_details(db, each[~is_new].astype({"learner_key": int}), runs)

    new = each[is_new].sort_values("learner_hash").filter(["learner_id", *PERSONAL_DETAILS])
    new_keys = bulk.append(db, "learners", "learner_key", new.assign(id_scope=id_scope))
    if len(new):
        db.run("analyze learners (learner_key, learner_id, id_scope)")
    return each["learner_key"].fillna(new_keys).to_numpy(int)[learner]


def _store_opt_outs(db: Database, people: pd.DataFrame, runs: str) -> None:
    if "do_not_contact" in people:
        answers = people[["learner_key", "run_key", "do_not_contact"]].dropna()
        stage(db, "answers", "learner_key bigint, run_key bigint, do_not_contact boolean", answers)
        db.run(_OPT_OUTS, runs=runs)


def store_people(db: Database, people: pd.DataFrame, id_scope: str, known_before: dict[str, int]) -> pd.DataFrame:
    """Returns each row's two keys, and the day on which its outcome was posted."""
    runs = array(people["run_key"].unique())
    people = people.assign(learner_key=_store_learners(db, people, id_scope, runs))
    saved = enrolments.save(db, people)
    if known_before:
        db.run(_SAME_PERSON, scope=id_scope, ids=list(known_before), keys=list(known_before.values()))
    _store_opt_outs(db, people, runs)
    db.run(_EARLIER_ROW_IDS, scope=id_scope)
    return saved.assign(learner_key=people["learner_key"])
