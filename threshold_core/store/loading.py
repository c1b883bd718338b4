"""Writes a checked dataset over what is stored. Call it inside one exclusive transaction."""

from dataclasses import asdict, dataclass
from datetime import date

import numpy as np
import pandas as pd
from psycopg2.extras import Json

from threshold_core.form import Form
from threshold_core.progress import track
from threshold_core.store import blocks, history
from threshold_core.store.database import Database
from threshold_core.store.people import store_people
from threshold_core.tables import Corrections, Dataset, day_date, day_number, fingerprint, says_left

BLOCK_ROWS = 50_000


@dataclass(frozen=True)
class Load:
    source: dict[str, object]
    stamp: str
    form: Form
    meaning: int
    loaded_on: date  # by the calendar, in the college's time zone
    replace: bool = False


def _rename_runs(db: Database, runs: pd.DataFrame, renamed: dict[int, int]) -> None:
    """A run that had the name before, and has lost its history since, gives it up."""
    for run, run_key in renamed.items():
        db.run(
            """update course_runs set term = term || ' #' || run_key where (course, term) = (%(course)s, %(term)s);
            update course_runs set course = %(course)s, term = %(term)s where run_key = %(run_key)s;
            update flags f set route = route_of(e) from enrolments e
            where e.enrolment_key = f.enrolment_key and e.run_key = %(run_key)s and f.route <> route_of(e)""",
            course=runs["course"][run],
            term=runs["term"][run],
            run_key=run_key,
        )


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


def _people(db: Database, dataset: Dataset, load: Load) -> pd.DataFrame:
    """The enrolments to store, with their labels and their course runs' keys."""
    people = dataset.enrolments[~dataset.enrolments["erased"]].join(dataset.runs[["starts_on", "ends_on"]], on="run")
    named = np.unique(people["run"])
    run_keys = dict(zip(named.tolist(), _store_runs(db, dataset.runs.iloc[named]), strict=True))
    labels = load.form.label(people["outcome"])
    is_early = people["outcome"].notna() & (people["ends_on"] >= day_number(load.loaded_on))
    return people.assign(
        run_key=people["run"].map(run_keys),
        at_risk=labels,
        posted_on=pd.Series(str(load.loaded_on), people.index, dtype="str").where(is_early),
        has_left=says_left(people["outcome"]) & people["withdrawn_on"].isna() if dataset.events else labels.notna(),
    )


def _slices(roster: pd.DataFrame) -> list[pd.DataFrame]:
    """One table in fixed blocks. Past and current learners share none, so news of the latter retrains nothing."""
    known = roster["at_risk"].notna()
    return [
        rows.iloc[start : start + BLOCK_ROWS]
        for rows in (roster[known], roster[~known])
        for start in range(0, len(rows), BLOCK_ROWS)
    ]


def _store_blocks(db: Database, dataset: Dataset, roster: pd.DataFrame, load: Load, corrections: Corrections) -> None:
    key_of_row = roster["enrolment_key"].reindex(dataset.enrolments.index, fill_value=0).to_numpy(np.int64)
    runs = [rows for _, rows in roster.sort_values("lot").groupby("run")[["run", "run_key", "at_risk", *blocks.ROSTER]]]
    written = []
    for enrolled in track(runs, "Storing"):
        run, run_key = int(enrolled["run"].iloc[0]), int(enrolled["run_key"].iloc[0])
        events = blocks.PackedEvents() if load.replace or not dataset.events else blocks.packed_events(db, run_key)
        if dataset.events and (events.last_export != dataset.event_digests[run] or corrections.restates_activity):
            new = dataset.events[run].keyed(key_of_row)
            active_on = sorted({*events.active_on, *new.activity["date"].unique().tolist()})
            events = blocks.PackedEvents(
                history.merged(events.tables, new, corrections), active_on, dataset.event_digests[run]
            )
        for part, rows in enumerate([enrolled] if dataset.events else _slices(enrolled)):
            written.append(blocks.save(db, run_key, part, rows, dataset.attributes.loc[rows.index], events))
    # Dated loads add to each other. One table stands alone, and so does a load with --replace.
    db.run(
        """delete from blocks where block_key <> all(%(written)s) and (%(alone)s or activity is null);
        update enrolments set on_roster = false where on_roster and run_key not in (select run_key from blocks)""",
        written=written,
        alone=load.replace or not dataset.events,
    )


def _record(db: Database, dataset: Dataset, load: Load) -> None:
    """A load that changes nothing for a night takes the place of the previous one, whose nights then stay current."""
    uses = [(column.key, column.kind, column.feeds, column.protected, column.named) for column in dataset.columns]
    stored = db.value("select array_agg(digest order by digest) from blocks")
    values = {
        "source": Json(load.source),
        "stamp": load.stamp,
        "digest": fingerprint(uses, load.meaning, load.form.labels, stored),
        "scope": dataset.id_scope,
        "columns": Json([asdict(column) for column in dataset.columns]),
        "form": Json(load.form.model_dump(mode="json")),
        "meaning": load.meaning,
        "means": [dataset.outcomes.spelt.get(value, value) for value in load.form.at_risk],
        "news": dataset.news,
        "replace": load.replace,
    }
    unchanged = db.run(
        """update loads set source = %(source)s, stamp = %(stamp)s, columns = %(columns)s, form = %(form)s,
            news = %(news)s, loaded_at = now()
        where load_id = (select max(load_id) from loads) and digest = %(digest)s
            and not (%(replace)s and not afresh)""",
        **values,
    )
    if not unchanged:
        db.run(
            """insert into loads (source, stamp, digest, id_scope, columns, form, meaning, at_risk_means, news, afresh)
            values (%(source)s, %(stamp)s, %(digest)s, %(scope)s, %(columns)s, %(form)s, %(meaning)s, %(means)s,
                %(news)s, %(replace)s)""",
            **values,
        )


def _relabel(db: Database, form: Form) -> None:
    """For the course runs that the load did not name."""
    db.run(
        """update enrolments set at_risk = (%(labels)s::jsonb -> outcome)::float8 = 1
        where at_risk is distinct from ((%(labels)s::jsonb -> outcome)::float8 = 1)""",
        labels=Json(form.labels),
    )
    blocks.note_results(db)


def store_dataset(db: Database, dataset: Dataset, load: Load, corrections: Corrections) -> None:
    """The dataset's enrolments have their `lot`, and say who is `erased`."""
    earlier = db.value("select form from loads order by load_id desc limit 1")
    _rename_runs(db, dataset.runs, corrections.renamed_runs)
    people = _people(db, dataset, load)
    roster = people.drop(columns="posted_on").join(store_people(db, people, dataset.id_scope, corrections.known_before))
    _store_blocks(db, dataset, roster, load, corrections)
    _record(db, dataset, load)
    if earlier and Form(**earlier).labels != load.form.labels:
        _relabel(db, load.form)
