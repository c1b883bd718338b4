"""Writes a checked dataset over what is stored. Call it inside one exclusive transaction."""

import pandas as pd

from threshold_core.domain.college import College, with_runs
from threshold_core.domain.dataset import Corrections, Dataset, says_left
from threshold_core.domain.dates import day_number
from threshold_core.domain.form import Form
from threshold_core.domain.inputs import CONTACT
from threshold_core.store import awards, loads, regrouping
from threshold_core.store.database import Database, as_json
from threshold_core.store.frames import copy_out, stage
from threshold_core.store.partitioning import Rewrite
from threshold_core.store.people import store_other_learners, store_people

_RUNS = """
create temp table dated_runs on commit drop as
select run, course, term, date '1970-01-01' + starts_on::integer as starts_on,
    date '1970-01-01' + ends_on::integer as ends_on
from incoming_runs;

update course_runs r set starts_on = i.starts_on, ends_on = i.ends_on from dated_runs i
where (r.course, r.term) = (i.course, i.term) and (r.starts_on, r.ends_on) is distinct from (i.starts_on, i.ends_on);

insert into course_runs (course, term, starts_on, ends_on)
select course, term, starts_on, ends_on from dated_runs i
where not exists (select from course_runs r where (r.course, r.term) = (i.course, i.term)) order by run;
analyze course_runs
"""


def _store_runs(db: Database, runs: pd.DataFrame) -> pd.DataFrame:
    """The same runs by their keys, each with its `run`: its row in the dataset."""
    runs = runs.reset_index(names="run")
    columns = "run integer, course text, term text, starts_on float8, ends_on float8"
    stage(db, "incoming_runs", columns, runs[["run", "course", "term", "starts_on", "ends_on"]])
    db.run(_RUNS)
    keys = copy_out(db, "select run_key from incoming_runs join course_runs using (course, term) order by run")
    return runs.set_axis(pd.Index(keys["run_key"], dtype=int))


def _people(dataset: Dataset, enrolments: pd.DataFrame, runs: pd.DataFrame, load: loads.NewLoad) -> pd.DataFrame:
    """With their labels, and their course runs' keys."""
    people = with_runs(enrolments, runs.reset_index().set_index("run")[["run_key", "starts_on", "ends_on"]], on="run")
    labels = load.form.label(people["outcome"])
    is_early = people["outcome"].notna() & (people["ends_on"] >= day_number(load.loaded_on))
    return people.assign(
        at_risk=labels,
        posted_on=pd.Series(day_number(load.loaded_on), people.index, dtype=float).where(is_early),
        has_left=says_left(people["outcome"]) & people["withdrawn_on"].isna() if dataset.dated else labels.notna(),
    )


def _relabel(db: Database, form: Form) -> None:
    """For the course runs that the load did not name."""
    outcomes = db.value("select array(select distinct outcome from enrolments where outcome is not null)")
    db.run(
        """update enrolments set at_risk = (%(labels)s::jsonb -> outcome)::float8 = 1
        where at_risk is distinct from ((%(labels)s::jsonb -> outcome)::float8 = 1)""",
        labels=as_json(form.labels_of(outcomes)),
    )


def store_dataset(
    db: Database, dataset: Dataset, load: loads.NewLoad, stored: College | None, corrections: Corrections
) -> None:
    """The dataset's enrolments have their `learner_hash`, and say who is `erased`.

    Dated loads add to each other. One table stands alone, and so does a load with --replace.
    """
    earlier = loads.latest(db)
    enrolments = dataset.enrolments[~dataset.enrolments["erased"]]
    regrouping.rename_runs(db, dataset.runs, corrections.renamed_runs)
    runs = _store_runs(db, dataset.runs[dataset.runs.index.isin(enrolments["run"])])
    people = _people(dataset, enrolments, runs, load)
    regrouping.move_enrolments(db, {key: int(people["run_key"][row]) for row, key in dataset.moved_enrolments.items()})
    keys = store_people(db, people, dataset.id_scope, dataset.merged_learners | corrections.known_before)
    store_other_learners(db, dataset.other_learners)
    roster = people.drop(columns=[*CONTACT, "posted_on", "learner_id"], errors="ignore").join(keys)
    stays = stored if stored and stored.dated and dataset.dated and not load.replace else None
    Rewrite(db, stays, dataset, runs, roster, corrections).write(load.form)
    awards.save(db, dataset.awards, afresh=stays is None)
    loads.record(db, dataset, load)
    if earlier and earlier.form.labelling != load.form.labelling:
        _relabel(db, load.form)
