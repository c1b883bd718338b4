"""Sets an export beside the stored history, and says where it contradicts it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.checks import events, identities, rosters, runs
from threshold_core.checks.wholesale import MOST, RUN, listing, run_names
from threshold_core.features.examples import conformed
from threshold_core.form import Form
from threshold_core.store import blocks, people
from threshold_core.store.database import Database, Row
from threshold_core.tables import Block, Corrections, Dataset, Events

SAMPLE = 300  # enrolments of each block, by lot, whose events and details are compared
LOOKS_BACK = 28  # days before the export's first, to tell which kinds of activity are new


@dataclass(frozen=True)
class Changes:
    differences: list[str] = field(default_factory=list)
    corrections: Corrections = field(default_factory=Corrections)  # for a person's load, which goes on all the same
    thin_runs: list[tuple[str, str]] = field(default_factory=list)
    dropped: dict[int, int] = field(default_factory=dict)  # see Form


def _rosters(stored: list[Block]) -> pd.DataFrame:
    facts = ("block_key", "run_key", "course", "term", "starts_on", "ends_on")
    each = pd.DataFrame([[getattr(block, fact) for fact in facts] for block in stored], columns=facts)
    each = each.astype({"starts_on": float, "ends_on": float})
    rosters = pd.concat([block.roster for block in stored]).reset_index(names="place")
    return rosters.join(
        each.take(np.repeat(each.index, [len(block.roster) for block in stored])).set_axis(rosters.index)
    )


@dataclass(frozen=True)
class Comparison:
    db: Database
    dataset: Dataset
    blocks: list[Block]
    today: int

    @cached_property
    def new(self) -> pd.DataFrame:
        """The export's enrolments, each with its course run's name and dates, and its `row` in the dataset."""
        enrolments = self.dataset.enrolments
        return enrolments[~enrolments["erased"]].join(self.dataset.runs, on="run").reset_index(names="row")

    @cached_property
    def _everyone(self) -> pd.DataFrame:
        """Every stored enrolment, with the `run` of the export that has its course run's name, if any."""
        named = self.new[["run", *RUN]].drop_duplicates("run")
        return _rosters(self.blocks).merge(named, how="left", on=RUN)

    @cached_property
    def _renamed(self) -> tuple[dict[int, int], list[int]]:
        """The stored key of each run that has surely been renamed, and the runs that may have been."""
        absent = self._everyone[self._everyone["run"].isna()]
        arrived = self.new[~self.new["run"].isin(self._everyone["run"])]
        if arrived.empty:
            return {}, []
        twins = runs.by_spelling(self._everyone, arrived)
        sure = dict(twins[twins["run_key"].isin(absent["run_key"])].to_numpy().tolist())
        alike = runs.by_roster(absent, arrived).to_numpy().tolist()
        for run, run_key in alike:
            if run not in sure and run_key not in sure.values():
                stored = blocks.events_of_run(self.db, run_key)
                if stored and runs.same_activity(stored.activity, self.dataset.events[run].activity):
                    sure[run] = run_key
        return sure, [*twins["run"], *(run for run, _ in alike)]

    @cached_property
    def stored(self) -> pd.DataFrame:
        """The stored enrolments of the export's course runs, each with its `row` there unless it is `gone`."""
        run_of = {run_key: run for run, run_key in self._renamed[0].items()}
        rows = self._everyone.assign(run=self._everyone["run"].fillna(self._everyone["run_key"].map(run_of)))
        rows = rows.dropna(subset="run").astype({"run": int})
        rows = rows.drop(columns=RUN).join(self.dataset.runs[RUN], on="run")
        rows = rows.merge(self.new[["run", "lot", "row"]], how="left")
        return rows.assign(gone=rows["row"].isna())

    @cached_property
    def both(self) -> pd.DataFrame:
        """The enrolments that are on both sides."""
        kept = self.stored[~self.stored["gone"]].astype({"row": int})
        return kept.join(self.new.set_index("row").add_suffix("_new"), on="row")

    @cached_property
    def _sample(self) -> pd.DataFrame:
        return self.both[self.both["place"] < SAMPLE]

    @cached_property
    def _settled(self) -> pd.DataFrame:
        """`both`, less a running course's results and withdrawals of the last week, which may be taken back."""
        both = self.both
        changed = both["outcome"].notna() & (both["outcome"] != both["outcome_new"])
        changed |= both["withdrawn_on"].notna() & (both["withdrawn_on"] != both["withdrawn_on_new"])
        changed &= ~(both["ends_on"] < self.today)
        if not changed.any():
            return both
        return both[~both["enrolment_key"].isin(people.recently_scored(self.db, both["enrolment_key"][changed]))]

    def _details(self) -> list[str]:
        if self._sample.empty:
            return []
        sample = self._sample.merge(people.details(self.db, self._sample["enrolment_key"]))
        columns = [column for column in self.dataset.columns if column.kind]
        found = rosters.changed_contacts(sample)
        if not columns:
            return found
        places = sample.groupby("block_key", sort=False)["place"]
        stored = pd.concat(
            attributes.reindex(pd.Index(wanted)).set_axis(wanted.index)
            for block_key, wanted in places
            if (attributes := blocks.attributes_of(self.db, int(str(block_key)))) is not None
        ).sort_index()
        new = self.dataset.attributes.loc[sample["row"]].set_axis(sample.index)
        cells = {
            f"{place}{suffix}": conformed(side, column)
            for place, column in enumerate(columns)
            for suffix, side in (("", stored), ("_new", new))
        }
        values = pd.concat([sample[RUN], pd.DataFrame(cells)], axis=1)
        return found + rosters.changed_attributes(values, columns, dated=bool(self.dataset.events))

    def _events(self) -> tuple[Events, Events]:
        """The stored events and the export's, for the sample."""
        sides: tuple[list[Events], list[Events]] = ([], [])
        sampled = self._sample.drop_duplicates("run")
        key_of_row = np.zeros(len(self.dataset.enrolments), np.int64)
        key_of_row[self._sample["row"]] = self._sample["enrolment_key"]
        keys = self._sample.groupby("run", sort=False)["enrolment_key"]
        for (run, own_keys), block_key in zip(keys, sampled["block_key"], strict=True):
            stored, new = blocks.events_of(self.db, block_key), self.dataset.events[int(str(run))].keyed(key_of_row)
            assert stored
            activity, submissions = stored.activity, stored.submissions
            activity = activity[activity["date"] >= new.activity["date"].min() - LOOKS_BACK]
            activity, submissions = (rows[rows["enrolment_key"].isin(own_keys)] for rows in (activity, submissions))
            sides[0].append(Events(activity, stored.assessments, submissions))
            sides[1].append(new)
        names = sampled[RUN].astype("category")
        return _stacked(sides[0], names), _stacked(sides[1], names)

    def _began(self) -> "pd.Series[float]":
        """For each course run that has stored activity, the earlier of its start and the first day of that."""
        first_days = {block.block_key: min(block.active_on) for block in self.blocks if block.active_on}
        each = self._sample.drop_duplicates("run").set_index(RUN)
        return each["block_key"].map(first_days).clip(upper=each["starts_on"]).astype(float).rename("began")

    def changes(self, form: Form) -> Changes:
        renamed, suspects = self._renamed
        found = []
        if suspects:
            names = listing(run_names(self.dataset.runs.loc[suspects]))
            found.append(f"Stored course runs have arrived under other names: {names}.")
        found += [
            *rosters.lost_history(self.stored, self.today, form.dropped),
            *rosters.replaced_rosters(self.stored, self.new, self.today),
            *rosters.changed_results(self._settled, form),
            *rosters.changed_dates(self._settled, self.today),
            *self._details(),
        ]
        lost = self.stored["run_key"][self.stored["gone"] & (self.stored["ends_on"] < self.today)]
        dropped = Counter(form.dropped) + Counter(lost.tolist())
        if not self.dataset.events or self._sample.empty:
            return Changes(found, Corrections(renamed_runs=renamed), [], dropped)

        stored, new = self._events()
        activity = events.side_by_side(stored.activity, new.activity)
        superseded = events.renamed_assessments(stored, new)
        if superseded:
            found.append(f"Stored assessments have arrived under other ids: {listing(superseded)}.")
        found += [
            *events.changed_kinds(stored.activity, new.activity),
            *events.backdated_activity(new.activity, new.activity.join(self._began(), on=RUN)["began"]),
            *events.raised_activity(activity),
            *events.changed_assessments(stored.assessments, new.assessments, self.today),
            *events.changed_submissions(stored.submissions, new.submissions),
        ]
        thin_runs: list[tuple[str, str]] = []
        for what, (rows, omitted) in {
            "Stored activity is missing or lower on days that the export covers": events.omitted_activity(activity),
            "Learners have lost all their submissions": events.omitted_work(stored.submissions, new.submissions),
        }.items():
            difference, thin = events.thinner(what, rows, omitted, form.thin_runs)
            found, thin_runs = found + difference, thin_runs + thin
        regrouped = bool(found) and events.is_regrouped(activity)
        corrections = Corrections(renamed_runs=renamed, superseded_assessments=superseded, restates_activity=regrouped)
        return Changes(found, corrections, thin_runs, dropped)


def _stacked(each: list[Events], names: pd.DataFrame) -> Events:
    """Several course runs' events as one, with the run's name on each row."""

    def stack(tables: list[pd.DataFrame]) -> pd.DataFrame:
        rows = pd.concat(tables, ignore_index=True)
        return rows.join(names.take(np.repeat(np.arange(len(tables)), list(map(len, tables)))).set_axis(rows.index))

    activity = stack([one.activity for one in each])
    return Events(
        activity.astype({"kind": "str"}),
        stack([one.assessments for one in each]),
        stack([one.submissions for one in each]),
    )


def compare(db: Database, dataset: Dataset, latest: Row, today: int) -> Comparison | None:
    """Nothing where no stored enrolment can be the same as one of the export's."""
    stored = [block for block in blocks.all_blocks(db) if (block.starts_on is not None) == bool(dataset.events)]
    comparable = stored and dataset.id_scope == latest["id_scope"] and not dataset.enrolments["erased"].all()
    return Comparison(db, dataset, stored, today) if comparable else None


def _by_count(db: Database, dataset: Dataset) -> Changes:
    """The rows of a file without ids can only be counted."""
    stored = sum(int(block.roster["outcome"].count()) for block in blocks.all_blocks(db))
    left = int(dataset.enrolments["outcome"].count())
    return Changes([f"Past learners are gone: {stored - left:,} of {stored:,}."] if left < MOST * stored else [])


def changes_of(db: Database, dataset: Dataset, comparison: Comparison | None, form: Form) -> Changes:
    row_ids = bool(dataset.id_scope)
    changes = comparison.changes(form) if comparison else _by_count(db, dataset) if row_ids else Changes()
    enrolments = dataset.enrolments[~dataset.enrolments["erased"]]
    if comparison and len(comparison.both) == len(enrolments):  # nobody is new
        return changes
    pairs = identities.known_before(people.identities(db, dataset.id_scope), enrolments, row_ids=row_ids)
    known_before = dict(zip(pairs["learner_id_new"], pairs["learner_key"].tolist(), strict=True))
    return replace(
        changes,
        differences=([] if row_ids else identities.changed_ids(pairs)) + changes.differences,
        corrections=replace(changes.corrections, known_before=known_before),
    )
