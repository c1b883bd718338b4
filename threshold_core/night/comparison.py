"""Lines an export up with the stored history, enrolment by enrolment."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.checks import runs
from threshold_core.checks.wholesale import RUN
from threshold_core.features.examples import conformed
from threshold_core.store import blocks, people
from threshold_core.store.database import Database, Row
from threshold_core.tables import Block, Column, Dataset, Events

SAMPLE = 150  # enrolments of each block, by lot, whose events and details are compared
LOOKS_BACK = 28  # days before the export's first, to tell which kinds of activity are new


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
    def renamed(self) -> tuple[dict[int, int], list[int]]:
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
        run_of = {run_key: run for run, run_key in self.renamed[0].items()}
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
        return self.both[self.both.groupby("block_key").cumcount() < SAMPLE]

    @cached_property
    def settled(self) -> pd.DataFrame:
        """`both`, less a running course's results and withdrawals of the last week, which may be taken back."""
        both = self.both
        changed = both["outcome"].notna() & (both["outcome"] != both["outcome_new"])
        changed |= both["withdrawn_on"].notna() & (both["withdrawn_on"] != both["withdrawn_on_new"])
        changed &= ~(both["ends_on"] < self.today)
        if not changed.any():
            return both
        return both[~both["enrolment_key"].isin(people.recently_scored(self.db, both["enrolment_key"][changed]))]

    def sampled_details(self) -> pd.DataFrame:
        """The sample, with its stored contact details and reviewers."""
        return self._sample.merge(people.details(self.db, self._sample["enrolment_key"]))

    def sampled_attributes(self, columns: list[Column]) -> pd.DataFrame:
        """The sample's stored values and the export's, with each column under its place in `columns`."""
        sample = self._sample
        stored = pd.concat(
            attributes.reindex(pd.Index(places)).set_axis(places.index)
            for block_key, places in sample.groupby("block_key")["place"]
            if (attributes := blocks.attributes_of(self.db, int(str(block_key)))) is not None
        ).sort_index()
        new = self.dataset.attributes.loc[sample["row"]].set_axis(sample.index)
        cells = {
            f"{place}{suffix}": conformed(side, column)
            for place, column in enumerate(columns)
            for suffix, side in (("", stored), ("_new", new))
        }
        return pd.concat([sample[RUN], pd.DataFrame(cells)], axis=1)

    @cached_property
    def with_news(self) -> pd.DataFrame:
        """The sample, less the terms whose events are those of the last load over again."""
        last_export = {block.block_key: block.last_export for block in self.blocks}
        sample = self._sample
        differs = sample["run"].map(self.dataset.event_digests) != sample["block_key"].map(last_export)
        return sample[differs.groupby(sample["term"]).transform("any")]

    def sampled_events(self) -> tuple[Events, Events]:
        """The stored events and the export's, for the sample."""
        sides: tuple[list[Events], list[Events]] = ([], [])
        sampled = self.with_news.drop_duplicates("run")
        key_of_row = np.zeros(len(self.dataset.enrolments), np.int64)
        key_of_row[self._sample["row"]] = self._sample["enrolment_key"]
        keys = self.with_news.groupby("run", sort=False)["enrolment_key"]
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

    def began(self) -> "pd.Series[float]":
        """For each course run that has stored activity, the earlier of its start and the first day of that."""
        first_days = {block.block_key: min(block.active_on) for block in self.blocks if block.active_on}
        each = self._sample.drop_duplicates("run").set_index(RUN)
        return each["block_key"].map(first_days).clip(upper=each["starts_on"]).astype(float).rename("began")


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
