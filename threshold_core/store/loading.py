"""Writes a checked dataset over what is stored. Call it inside one exclusive transaction."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from psycopg2.extras import Json

from threshold_core.errors import BadInput
from threshold_core.progress import track
from threshold_core.store import blocks, erasure, history
from threshold_core.store.database import Database
from threshold_core.store.frames import copy_in, copy_out, pack
from threshold_core.tables import Dataset, Events, Ints, day_date, fingerprint, lots

BLOCK_ROWS = 50_000
ROSTER = ["enrolment_key", "learner_key", "lot", "at_risk", "enrolled_on", "withdrawn_on"]


def _store_runs(db: Database, runs: pd.DataFrame) -> list[int]:
    return [
        db.value(
            """insert into course_runs (course, term, starts_on, ends_on) values (%(course)s, %(term)s, %(a)s, %(z)s)
            on conflict (course, term) do update set starts_on = excluded.starts_on, ends_on = excluded.ends_on
            returning run_key""",
            course=course,
            term=term,
            a=None if np.isnan(starts_on) else day_date(starts_on),
            z=None if np.isnan(ends_on) else day_date(ends_on),
        )
        for course, term, starts_on, ends_on in runs[["course", "term", "starts_on", "ends_on"]].to_numpy()
    ]


def _store_people(db: Database, people: pd.DataFrame, id_scope: str) -> pd.DataFrame:
    """Write learners and enrolments, touching only rows that differ. Returns each row's two keys."""
    db.run(
        """create temp table incoming (
            place integer, lot float8, learner_id text collate "C", run_key bigint, at_risk float8, withdrawn_on float8,
            has_left boolean, name text, email text, phone text, do_not_contact boolean, reviewer text
        ) on commit drop"""
    )
    sent = people.drop(columns=["run", "enrolled_on"]).rename_axis("place").reset_index()
    copy_in(db, "incoming", sent)
    db.run("analyze incoming")
    # A load that lacks a contact column, do_not_contact above all, leaves what is stored of it.
    db.run(
        """merge into learners l using (
            select learner_id, min(name) as name, min(email) as email, min(phone) as phone,
                bool_or(do_not_contact) as do_not_contact
            from incoming group by learner_id order by min(lot)
        ) i on l.learner_id = i.learner_id and l.id_scope = %(scope)s
        when not matched then insert (id_scope, learner_id, name, email, phone, do_not_contact)
            values (%(scope)s, i.learner_id, i.name, i.email, i.phone, coalesce(i.do_not_contact, false))
        when matched and (
            %(name)s and l.name is distinct from i.name or %(email)s and l.email is distinct from i.email
            or %(phone)s and l.phone is distinct from i.phone or l.do_not_contact <> i.do_not_contact
        ) then update set
            name = case when %(name)s then i.name else l.name end,
            email = case when %(email)s then i.email else l.email end,
            phone = case when %(phone)s then i.phone else l.phone end,
            do_not_contact = coalesce(i.do_not_contact, l.do_not_contact);
        -- No command can name a row of an earlier file, so nobody could ask for these to be erased.
        update learners set name = null, email = null, phone = null
        where id_scope not in ('', %(scope)s) and coalesce(name, email, phone) is not null;
        analyze learners (learner_id, id_scope);

        create temp table keyed on commit drop as
        select i.place, l.learner_key, i.run_key, i.at_risk = 1 as at_risk, i.reviewer, i.lot, i.has_left,
            date '1970-01-01' + i.withdrawn_on::integer as withdrawn_on
        from incoming i join learners l on l.learner_id = i.learner_id and l.id_scope = %(scope)s;
        analyze keyed;

        update enrolments e set on_roster = false
        where on_roster and run_key in (select run_key from keyed)
            and not exists (select from keyed k where k.learner_key = e.learner_key and k.run_key = e.run_key);

        update enrolments e
        set on_roster = true, at_risk = k.at_risk, withdrawn_on = k.withdrawn_on, reviewer = k.reviewer,
            has_left = k.has_left
        from keyed k
        where k.learner_key = e.learner_key and k.run_key = e.run_key
            and (e.on_roster, e.at_risk, e.withdrawn_on, e.reviewer, e.has_left)
                is distinct from (true, k.at_risk, k.withdrawn_on, k.reviewer, k.has_left);

        -- Keys follow the order of the blocks, so that scores are appended to their index.
        insert into enrolments (learner_key, run_key, at_risk, withdrawn_on, reviewer, has_left)
        select learner_key, run_key, at_risk, withdrawn_on, reviewer, has_left
        from keyed k
        where not exists (select from enrolments e where e.learner_key = k.learner_key and e.run_key = k.run_key)
        order by run_key, lot;
        analyze enrolments""",
        scope=id_scope,
        **{key: key in people for key in ("name", "email", "phone")},
    )
    keys = copy_out(
        db, "select place, learner_key, enrolment_key from keyed join enrolments using (learner_key, run_key)"
    )
    return keys.set_index("place").sort_index()


def _keyed(rows: pd.DataFrame, keys: Ints) -> pd.DataFrame:
    """With stored keys in place of the dataset's rows, and without the erased, who have none."""
    rows = rows.assign(enrolment_key=keys[rows["enrolment_key"].to_numpy()])
    return rows if rows["enrolment_key"].all() else rows[rows["enrolment_key"] > 0]


def _slices(roster: pd.DataFrame) -> list[pd.DataFrame]:
    """One table in fixed blocks. Past and current learners share none, so news of the latter retrains nothing."""
    known = roster["at_risk"].notna()
    return [
        rows.iloc[start : start + BLOCK_ROWS]
        for rows in (roster[known], roster[~known])
        for start in range(0, len(rows), BLOCK_ROWS)
    ]


def store_dataset(db: Database, dataset: Dataset, *, source: dict[str, Any], stamp: str, replace: bool) -> int:
    """Returns the id of the load, which is the previous one's if nothing differs."""
    if not (dataset.events or replace) and db.value("select exists (select from blocks where activity is not null)"):
        raise BadInput(
            "This home holds dated history, which one table would replace. Add --replace if you mean that, "
            "or use another THRESHOLD_HOME. Nothing was loaded."
        )
    people = dataset.enrolments[~erasure.are_erased(db, dataset.id_scope, dataset.enrolments["learner_id"])]
    named = np.unique(people["run"])
    run_keys = dict(zip(named.tolist(), _store_runs(db, dataset.runs.iloc[named]), strict=True))
    people = people.assign(run_key=people["run"].map(run_keys), lot=lots(people["learner_id"].tolist()))
    roster = people.join(_store_people(db, people, dataset.id_scope))
    keys = roster["enrolment_key"].reindex(dataset.enrolments.index, fill_value=0).to_numpy()

    written = []
    for run, enrolled in track(list(roster.sort_values("lot").groupby("run")[ROSTER]), "Storing"):
        place = int(str(run))
        for part, rows in enumerate([enrolled] if dataset.events else _slices(enrolled)):
            values = {"attributes": pack(dataset.attributes.loc[rows.index])}
            if dataset.events:
                new = dataset.events[place]
                new = Events(_keyed(new.activity, keys), new.assessments, _keyed(new.submissions, keys))
                values |= history.merged({} if replace else blocks.packed_events(db, run_keys[place]), new)
            written.append(blocks.save(db, run_keys[place], part, rows[ROSTER], values))

    # Dated loads add to each other. One table stands alone, and so does a load with --replace.
    db.run(
        """delete from blocks where block_key <> all(%(written)s) and (%(alone)s or activity is null);
        update enrolments set on_roster = false where on_roster and run_key not in (select run_key from blocks)""",
        written=written,
        alone=replace or not dataset.events,
    )
    columns = [asdict(column) for column in dataset.columns]
    uses = [(column.key, column.kind, column.feeds, column.protected, column.named) for column in dataset.columns]
    digest = fingerprint(uses, db.value("select array_agg(digest order by digest) from blocks"))
    load = {
        "source": Json(source),
        "stamp": stamp,
        "digest": digest,
        "scope": dataset.id_scope,
        "columns": Json(columns),
    }
    unchanged = db.value(
        """update loads set source = %(source)s, stamp = %(stamp)s, columns = %(columns)s, loaded_at = now()
        where load_id = (select max(load_id) from loads) and digest = %(digest)s and not (%(replace)s and not afresh)
        returning load_id""",
        replace=replace,
        **load,
    )
    return int(
        unchanged
        or db.value(
            """insert into loads (source, stamp, digest, id_scope, columns, at_risk_means, afresh)
            values (%(source)s, %(stamp)s, %(digest)s, %(scope)s, %(columns)s, %(means)s, %(replace)s)
            returning load_id""",
            means=[value for value, _, of_class in dataset.outcomes if of_class == "at risk"] or source["at_risk"],
            replace=replace,
            **load,
        )
    )
