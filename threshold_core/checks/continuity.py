"""Completes a platform's export from the stored history.

A platform, such as Moodle, shows its present state and forgets the rest: it deletes the rows of a learner who is
unenrolled, and wipes a course to use it again. What it has forgotten is put back here, before anything is compared.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.checks import run_ids
from threshold_core.checks.wholesale import is_wholesale
from threshold_core.domain import inputs
from threshold_core.domain.arrays import Mask
from threshold_core.domain.college import College, with_runs
from threshold_core.domain.dataset import Dataset, as_categories, says_left
from threshold_core.domain.dates import day_date
from threshold_core.domain.events import Events
from threshold_core.domain.inputs import RUN

ENROLMENT = ["run", "learner_hash"]
ON_THE_PLATFORM = ["learner_hash", "platform_enrolment_id"]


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


def _moves(missing: pd.DataFrame, newcomers: pd.DataFrame) -> dict[int, int]:
    """See Dataset."""
    rows = newcomers.loc[~newcomers["erased"], ON_THE_PLATFORM].dropna().reset_index(names="row")
    pairs = missing[["enrolment_key", *ON_THE_PLATFORM]].merge(rows)
    return dict(
        pairs.drop_duplicates("row").drop_duplicates("enrolment_key")[["row", "enrolment_key"]].to_numpy().tolist()
    )


def _merges(missing: pd.DataFrame, enrolments: pd.DataFrame) -> dict[str, int]:
    """An enrolment passes to another id only when two accounts of one person are merged."""
    same = ["run", "platform_enrolment_id"]
    pairs = missing[["learner_key", *same]].dropna().merge(enrolments[["learner_id", *same]])
    return dict(zip(pairs["learner_id"], pairs["learner_key"].tolist(), strict=True))


def _left_no_doubt(missing: pd.DataFrame, dataset: Dataset) -> Mask:
    """A learner whose account has gone, or whose enrolment is now elsewhere, may still be studying."""
    enrolments = dataset.enrolments
    has_joined_another = missing["platform_enrolment_id"].isin(enrolments["platform_enrolment_id"].dropna())
    accounts = pd.concat([enrolments["learner_id"], dataset.other_learners["learner_id"]])
    has_an_account = missing["learner_id"].isin(accounts) | (inputs.LEARNERS.name not in dataset.tables)
    return has_an_account & ~has_joined_another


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
    has_newer_details = kept["learner_id"].isin(enrolments["learner_id"])
    kept = kept.assign(**{key: kept[key].mask(has_newer_details) for key in inputs.PERSONAL_DETAILS})
    rows = kept.assign(erased=False, is_kept=True, is_live=False).filter(enrolments.columns)
    stored = pd.concat(college.attributes_of(kept)).reindex(index=kept.index, columns=attributes.columns)
    alike = {
        key: pd.to_numeric(cells, errors="coerce") if attributes[key].dtype.kind == "f" else as_categories(cells)
        for key, cells in stored.items()
    }
    return replace(
        dataset,
        enrolments=pd.concat([enrolments, rows], ignore_index=True),
        attributes=pd.concat([attributes, pd.DataFrame(alike, kept.index)], ignore_index=True),
        events={term: Events.none() for term in kept["term"].unique()} | dataset.events,
    )


def completed(dataset: Dataset, college: College, today: int) -> Dataset:
    """An export with no `platform_id` stays as it is. `today` is the calendar's."""
    if not college.dated or dataset.runs["platform_id"].isna().all():
        return dataset
    dataset = _with_lost_runs(dataset, college, today)
    stored = _stored_enrolments(dataset, college)
    enrolments = _with_stored_results(dataset.enrolments, stored[stored["ends_on"] < today])
    runs = dataset.runs.iloc[enrolments["run"]]
    enrolments["is_live"] = (runs["platform_id"].notna() & (runs["ends_on"] >= today)).to_numpy()

    missing = stored[stored["row"].isna()]
    moves = _moves(missing[missing["ends_on"] >= today], enrolments[~enrolments.index.isin(stored["row"])])
    dataset = replace(
        dataset, enrolments=enrolments, moved_enrolments=moves, merged_learners=_merges(missing, enrolments)
    )
    missing = missing[~missing["enrolment_key"].isin(list(moves.values()))]
    if missing.empty:
        return dataset
    missing = missing.merge(college.archive.details(missing["enrolment_key"]))
    return _with_kept(dataset, _as_withdrawn(missing, stored, dataset, today), college)
