"""Cuts the stored and the loaded course runs into partitions, and writes those that change."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Ints
from threshold_core.domain.college import College, Partition, with_runs
from threshold_core.domain.dataset import Corrections, Dataset, as_categories
from threshold_core.domain.events import Events, per_event
from threshold_core.domain.form import Form
from threshold_core.progress import as_they_come, track
from threshold_core.store import history, partitions, people
from threshold_core.store.database import Database
from threshold_core.store.frames import pack

ENROLMENTS = 5_000  # in a partition, give or take one course run
TABLE_ROWS = 50_000  # in a partition of one table, whose rows have no events


def _parts_of_terms(enrolments: pd.DataFrame) -> pd.Series[int]:
    """Of about equal size, and cut only between course runs."""
    in_term = enrolments.groupby("term")
    size = in_term["run_key"].transform("size")
    before_the_run = in_term.cumcount().groupby(enrolments["run_key"]).transform("min")
    part = before_the_run * np.ceil(size / ENROLMENTS) // size
    return enrolments.groupby(["term", part], sort=False).ngroup()


def _parts_of_a_table(enrolments: pd.DataFrame) -> pd.Series[int]:
    """Past and current learners share none, so that news of the latter retrains nothing."""
    current = enrolments["at_risk"].isna()
    return enrolments.groupby([current, enrolments.groupby(current).cumcount() // TABLE_ROWS]).ngroup()


def _stacked(attributes: list[pd.DataFrame]) -> pd.DataFrame:
    """A column that one load read as numbers and another as categories becomes text, which loses nothing."""
    texts = {key for frame in attributes for key, cells in frame.items() if cells.dtype.kind != "f"}
    alike = [
        frame.assign(**{key: as_categories(frame[key]) for key in frame.columns if key in texts})
        for frame in attributes
    ]
    return pd.concat(alike).sort_index()


@dataclass(frozen=True)
class Rewrite:
    db: Database
    stored: College | None  # None if nothing that is stored stays
    dataset: Dataset
    runs: pd.DataFrame  # those that the dataset has enrolments in, by key, with their `run`
    roster: pd.DataFrame  # the enrolments to store, with their keys, by their rows in the dataset
    corrections: Corrections

    @cached_property
    def _all_runs(self) -> pd.DataFrame:
        kept = [self.stored.runs.drop(self.runs.index, errors="ignore")] if self.stored else []
        return pd.concat([*kept, self.runs.drop(columns="run")])

    @cached_property
    def _stored_layout(self) -> dict[int, frozenset[int]]:
        """The course runs of each stored partition."""
        if not self.stored:
            return {}
        pairs = self.stored.enrolments[["partition_key", "run_key"]].drop_duplicates()
        return pairs.groupby("partition_key")["run_key"].agg(frozenset).to_dict()  # type: ignore[return-value]

    @cached_property
    def _runs_with_moves(self) -> frozenset[int]:
        """Those that an enrolment has left or joined. Its events go with it."""
        moves = self.dataset.moved_enrolments
        if not (self.stored and moves):
            return frozenset()
        before = self.stored.enrolments[self.stored.enrolments["enrolment_key"].isin(list(moves.values()))]
        return frozenset([*before["run_key"], *self.roster["run_key"][list(moves)]])

    @cached_property
    def _successors(self) -> dict[int, int]:
        """From the key that a moved enrolment had to the one that it has now, which is often the same."""
        return {key: int(self.roster["enrolment_key"][row]) for row, key in self.dataset.moved_enrolments.items()}

    def _everyone(self, form: Form) -> pd.DataFrame:
        """Those of the dataset have their `row` in it, and those who are kept their `partition_key` and `place`."""
        loaded = self.roster.reset_index(names="row").drop(columns=list(self._all_runs), errors="ignore")
        sides = [with_runs(loaded, self._all_runs, on="run_key")]
        if self.stored:
            stored = self.stored.enrolments
            has_moved = stored["enrolment_key"].isin(list(self.dataset.moved_enrolments.values()))
            sides.append(stored[~stored["run_key"].isin(self.runs.index) & ~has_moved])
        everyone = pd.concat(sides, ignore_index=True)
        run_order = pd.Series(range(len(self._all_runs)), self._all_runs.sort_values(["term", "course"]).index)
        order = np.lexsort((everyone["learner_hash"], everyone["run_key"].map(run_order)))
        return everyone.take(order).reset_index(drop=True).assign(at_risk=lambda rows: form.label(rows["outcome"]))

    def _attributes(self, enrolments: pd.DataFrame) -> pd.DataFrame:
        loaded, kept = enrolments[enrolments["row"].notna()], enrolments[enrolments["row"].isna()]
        frames = [self.dataset.attributes.iloc[loaded["row"].astype(int)].set_axis(loaded.index)]
        if self.stored and len(kept):
            frames += self.stored.attributes_of(kept.astype({"place": int}))
        return _stacked(frames)

    def _same_partition(self, run_keys: pd.Index[int]) -> Partition | None:
        runs = frozenset(run_keys)
        candidates = self.stored.partitions if self.stored and runs.isdisjoint(self._runs_with_moves) else []
        return next((each for each in candidates if self._stored_layout[each.partition_key] == runs), None)

    def _stored_events(self, run_keys: pd.Index[int], same: Partition | None) -> Events:
        """With those of learners who have left the roster, since they may come back."""
        if self.stored and same:
            return self.stored.archive.events(same.partition_key)
        related = {*run_keys, *(() if self._runs_with_moves.isdisjoint(run_keys) else self._runs_with_moves)}
        sources = [key for key, runs in self._stored_layout.items() if not runs.isdisjoint(related)]
        if not self.stored or not sources:
            return Events.none()
        ever_enrolled = people.ever_enrolled(self.db, run_keys)
        stored = (self.stored.archive.events(key).handed_on(self._successors) for key in sources)
        events = Events.join([each.of(ever_enrolled, run_keys.to_series()) for each in stored])
        return replace(events, activity=per_event(events.activity, np.maximum))

    @cached_property
    def _activity_spans(self) -> tuple[Ints, Ints]:
        """For each row of the dataset's enrolments, where its activity begins and ends in that of its term."""
        enrolments = len(self.dataset.enrolments)
        begin, end = np.full(enrolments, np.iinfo(int).max), np.zeros(enrolments, int)
        for events in self.dataset.events.values():
            enrolment, row = events.activity["enrolment_key"].to_numpy(), np.arange(len(events.activity))
            np.minimum.at(begin, enrolment, row)
            np.maximum.at(end, enrolment, row)
        return begin, end + 1

    def _new_events(self, enrolments: pd.DataFrame) -> Events:
        loaded = enrolments[enrolments["row"].notna()].astype({"row": int, "run": int})
        if loaded.empty:
            return Events.none()
        # Neighbouring runs were read together, so no partition has to search its whole term.
        events, (begin, end) = self.dataset.events[loaded["term"].iloc[0]], self._activity_spans
        nearby = events.activity.iloc[begin[loaded["row"]].min() : end[loaded["row"]].max()]
        return replace(events, activity=nearby).keyed(*self.dataset.stored_keys(loaded))

    def _without_restated_work(self, stored: Events, enrolments: pd.DataFrame, run_keys: pd.Index[int]) -> Events:
        if superseded := self.corrections.superseded_assessments:
            loaded = run_keys.intersection(self.runs.index)
            stored = history.without_assessments(stored, superseded, people.ever_enrolled(self.db, loaded), loaded)
        # A platform restates the work of its running courses, but may have dropped that of learners who left.
        live = enrolments[enrolments["is_live"].eq(True) & enrolments["withdrawn_on"].isna()]
        return history.without_work(stored, live["run_key"], live["enrolment_key"])

    def _events(
        self, enrolments: pd.DataFrame, run_keys: pd.Index[int], same: Partition | None, digest: str | None
    ) -> dict[str, pd.DataFrame]:
        """The tables that may differ from those of the `same` partition. Its activity is opened only if it does."""
        if same and same.last_export == digest and not self.corrections.restates_activity:
            return {}
        new = self._new_events(enrolments)
        if same and self.stored and new.activity.empty:
            stored = self.stored.archive.all_but_activity(same.partition_key)
        else:
            stored = self._stored_events(run_keys, same)
        kept = self._without_restated_work(stored, enrolments, run_keys)

        def is_touched(name: str) -> bool:
            return len(getattr(new, name)) > 0 or len(getattr(kept, name)) < len(getattr(stored, name))

        names = [name for name in partitions.EVENT_SCHEMAS if not same or is_touched(name)]
        return {name: history.table(name, kept, new, self.corrections) for name in names}

    def _packed(self, enrolments: pd.DataFrame) -> partitions.Packed | Partition:
        """Or the stored partition, if the load leaves it alone."""
        runs = self._all_runs.loc[enrolments["run_key"].unique()]
        same = self._same_partition(runs.index)
        if same and enrolments["row"].isna().all():
            return same
        attributes, digest = self._attributes(enrolments), self.dataset.event_digests.get(runs["term"].iloc[0])
        if not self.dataset.dated:
            return partitions.packed(runs, enrolments, attributes, {}, [], digest)
        events = self._events(enrolments, runs.index, same, digest)
        tables = {name: pack(rows, partitions.EVENT_SCHEMAS[name]) for name, rows in events.items()}
        active_on = (
            same.active_on if same and "activity" not in events else events["activity"]["date"].unique().tolist()
        )
        packed = partitions.packed(runs, enrolments, attributes, tables, active_on, digest)
        return replace(packed, rest_from=same.partition_key if same else None)

    def write(self, form: Form) -> None:
        everyone = self._everyone(form)
        part = _parts_of_terms(everyone) if self.dataset.dated else _parts_of_a_table(everyone)
        parts = everyone.groupby(part)
        made = track(as_they_come(self._packed, (rows for _, rows in parts)), "Storing", parts.ngroups)
        keys = [each.partition_key if isinstance(each, Partition) else partitions.save(self.db, each) for each in made]
        partitions.keep_in_order(self.db, keys)
        partitions.note_results(self.db, everyone)
