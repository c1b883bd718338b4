"""Completes a platform's export from the stored history.

A platform, such as Moodle, shows its present state and forgets the rest: it deletes the rows of a learner who is
unenrolled, and wipes a course to use it again. What it has forgotten is put back here, before anything is compared.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.checks import reused_courses, run_ids
from threshold_core.checks.comparison import MARKING_DAYS
from threshold_core.checks.wholesale import is_wholesale
from threshold_core.domain import inputs
from threshold_core.domain.arrays import Bools
from threshold_core.domain.college import College, with_runs
from threshold_core.domain.dataset import Dataset, as_kind, says_left
from threshold_core.domain.dates import day_date
from threshold_core.domain.events import Events
from threshold_core.domain.identity import is_among
from threshold_core.domain.inputs import RUN
from threshold_core.questions.course import runs_with_results

ENROLMENT = ["run", "learner_hash"]


def _with_lost_runs(dataset: Dataset, college: College, today: int) -> Dataset:
    """Adds the stored runs that the export lacks, if they were running or another has taken their id or name."""
    runs, known = dataset.runs, run_ids.stored_keys(dataset.runs, college, today)
    lost = college.runs.dropna(subset="platform_id").drop(list(known.values()), errors="ignore")
    is_reset = lost["platform_id"].isin(runs["platform_id"])
    name_is_taken = pd.MultiIndex.from_frame(lost[RUN]).isin(pd.MultiIndex.from_frame(runs[RUN]))
    dated_name = lost["course"] + lost["starts_on"].map(lambda day: f" ({day_date(day)})").astype("str")
    lost = lost.assign(
        platform_id=lost["platform_id"].mask(is_reset),
        ends_on=lost["ends_on"].mask(is_reset & (lost["ends_on"] >= today), today - 1),
        course=lost["course"].mask(name_is_taken, dated_name),
    )[is_reset | name_is_taken | (lost["ends_on"] >= today)]
    known |= dict(enumerate(lost.index, start=len(runs)))
    return replace(dataset, runs=pd.concat([runs, lost[runs.columns]], ignore_index=True), known_runs=known)


def _without_reopening(dataset: Dataset, college: College, today: int) -> Dataset:
    """A later end for a run that is long over is a step towards using it again. Newcomers are not of this run."""
    stored = college.runs.loc[list(dataset.known_runs.values())].reset_index().set_axis(list(dataset.known_runs))
    has_results = stored["run_key"].isin(runs_with_results(college.enrolments))
    was_over = has_results & (stored["ends_on"] + MARKING_DAYS < today)
    reopened = stored[was_over & (dataset.runs["ends_on"][stored.index] >= today)]
    runs, enrolments = dataset.runs.copy(), dataset.enrolments
    runs.loc[reopened.index, ["starts_on", "ends_on"]] = reopened[["starts_on", "ends_on"]]
    came_later = enrolments["enrolled_on"] > enrolments["run"].map(reopened["ends_on"])
    before_the_start = enrolments["run"].map(reopened["starts_on"]) - 1
    withdrawn_on = enrolments["withdrawn_on"].mask(came_later, before_the_start)
    return replace(dataset, runs=runs, enrolments=enrolments.assign(withdrawn_on=withdrawn_on))


def _stored_enrolments(dataset: Dataset, college: College) -> pd.DataFrame:
    """Of the known runs, under the export's names and dates, each with its `row` in the export if it has one."""
    run_of_key = {run_key: run for run, run_key in dataset.known_runs.items()}
    stored = college.enrolments[college.enrolments["run_key"].isin(run_of_key)].drop(columns=dataset.runs.columns)
    stored = with_runs(stored.assign(run=stored["run_key"].map(run_of_key).astype(int)), dataset.runs, on="run")
    return stored.merge(dataset.enrolments[ENROLMENT].reset_index(names="row"), how="left")


def _with_stored_results(enrolments: pd.DataFrame, finished: pd.DataFrame) -> pd.DataFrame:
    stored = finished.dropna(subset=["row", "outcome"]).astype({"row": int}).set_index("row")
    wiped = stored[enrolments["outcome"][stored.index].isna()]
    restored = enrolments.copy()
    restored.loc[wiped.index, ["outcome", "withdrawn_on"]] = wiped[["outcome", "withdrawn_on"]]
    return restored


def _with_successors(dataset: Dataset, missing: pd.DataFrame, newcomers: pd.DataFrame, today: int) -> Dataset:
    """An enrolment keeps its id when it moves to another run, and when its account is merged into another."""
    rows = newcomers[~newcomers["erased"]].dropna(subset="platform_enrolment_id").reset_index(names="new_row")
    pairs = missing.merge(rows, on="platform_enrolment_id", suffixes=("", "_new"))
    has_moved = (pairs["learner_hash"] == pairs["learner_hash_new"]) & (pairs["ends_on"] >= today)
    pairs = pairs[has_moved | (pairs["run"] == pairs["run_new"])]
    pairs = pairs.drop_duplicates("new_row").drop_duplicates("enrolment_key")
    merged = pairs[pairs["run"] == pairs["run_new"]]
    return replace(
        dataset,
        moved_enrolments=dict(pairs[["new_row", "enrolment_key"]].to_numpy(int).tolist()),
        merged_learners=dict(zip(merged["learner_id"], merged["learner_key"].tolist(), strict=True)),
    )


def _left_no_doubt(missing: pd.DataFrame, dataset: Dataset) -> Bools:
    """A learner whose account has gone, or whose enrolment is now elsewhere, may still be studying."""
    enrolments = dataset.enrolments
    has_joined_another = is_among(missing["platform_enrolment_id"], enrolments["platform_enrolment_id"].dropna())
    accounts = pd.concat([enrolments["learner_id"], dataset.other_learners["learner_id"]])
    has_an_account = is_among(missing["learner_id"], accounts) | (inputs.LEARNERS.name not in dataset.tables)
    return ~has_joined_another & has_an_account


def _as_withdrawn(missing: pd.DataFrame, stored: pd.DataFrame, dataset: Dataset, today: int) -> pd.DataFrame:
    """Those who were studying have left. Many at once are no withdrawals: they are left for the holds to find."""
    studying = stored[stored["outcome"].isna() & stored["withdrawn_on"].isna() & (stored["ends_on"] >= today)]
    has_left = missing["enrolment_key"].isin(studying["enrolment_key"])
    leavers = has_left.groupby(missing["run"]).transform("sum")
    in_a_crowd = has_left & is_wholesale(leavers, missing["run"].map(studying["run"].value_counts()))
    is_emptied = ~missing["run"].isin(dataset.enrolments["run"])
    declared = pd.Series(dataset.outcomes.declared, dtype="str")
    withdrawn = next(iter(declared[says_left(declared)]), np.nan)
    is_a_withdrawal = has_left & ~is_emptied & _left_no_doubt(missing, dataset)
    return missing.assign(
        withdrawn_on=missing["withdrawn_on"].mask(has_left, today - 1),
        outcome=missing["outcome"].mask(is_a_withdrawal, withdrawn),
    )[~in_a_crowd | is_emptied]


def _with_kept(dataset: Dataset, kept: pd.DataFrame, college: College) -> Dataset:
    """Where the export has a learner's contact details, the stored ones give way."""
    enrolments, attributes = dataset.enrolments, dataset.attributes
    has_newer_details = is_among(kept["learner_id"], enrolments["learner_id"])
    kept = kept.assign(**{key: kept[key].mask(has_newer_details) for key in inputs.PERSONAL_DETAILS})
    rows = kept.assign(erased=False, is_kept=True, is_live=False).filter(enrolments.columns)
    stored = pd.concat(college.attributes_of(kept)).reindex(index=kept.index, columns=attributes.columns)
    alike = {key: as_kind(cells, numbers=attributes[key].dtype.kind == "f") for key, cells in stored.items()}
    return replace(
        dataset,
        enrolments=pd.concat([enrolments, rows], ignore_index=True),
        attributes=pd.concat([attributes, pd.DataFrame(alike, kept.index)], ignore_index=True),
        events={term: Events.none() for term in kept["term"].unique()} | dataset.events,
    )


def completed(dataset: Dataset, college: College, today: int) -> Dataset:
    """An export with no `platform_id` stays as it is. `today` is the calendar's."""
    reused_courses.require_one_term(dataset, college)
    if not college.dated or dataset.runs["platform_id"].isna().all():
        return dataset
    dataset = _without_reopening(_with_lost_runs(dataset, college, today), college, today)
    stored = _stored_enrolments(dataset, college)
    enrolments = _with_stored_results(dataset.enrolments, stored[stored["ends_on"] < today])
    runs = dataset.runs.iloc[enrolments["run"]]
    enrolments["is_live"] = (runs["platform_id"].notna() & (runs["ends_on"] >= today)).to_numpy()

    missing = stored[stored["row"].isna()]
    newcomers = enrolments[~enrolments.index.isin(stored["row"])]
    dataset = _with_successors(replace(dataset, enrolments=enrolments), missing, newcomers, today)
    missing = missing[~missing["enrolment_key"].isin(list(dataset.moved_enrolments.values()))]
    if missing.empty:
        return dataset
    missing = missing.merge(college.archive.details(missing["enrolment_key"]))
    return _with_kept(dataset, _as_withdrawn(missing, stored, dataset, today), college)
