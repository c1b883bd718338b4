"""Lines an export up with the stored history, enrolment by enrolment. The checks of an export are given this."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.checks import renaming
from threshold_core.checks.overlap import side_by_side
from threshold_core.domain.arrays import Mask
from threshold_core.domain.college import College, by_partition, with_runs
from threshold_core.domain.dataset import Dataset, conformed
from threshold_core.domain.events import Events
from threshold_core.domain.form import Form
from threshold_core.domain.inputs import RUN
from threshold_core.domain.load import Column

SAMPLE = 150  # enrolments of each course run, by their hash, whose events and details are compared
MARKING_DAYS = 60  # after a run on a platform has ended, for which its teachers may still change anything
LOOKS_BACK = 28  # days before the export's first, to tell which kinds of activity are new


@dataclass(frozen=True)
class Comparison:
    """Where both sides are in one frame, the stored value has the column's name, and the export's that with `_new`."""

    college: College
    dataset: Dataset
    form: Form  # under which the export would be stored
    today: int

    @cached_property
    def new(self) -> pd.DataFrame:
        """The export's enrolments, each with its course run's columns, and its `row` in the dataset."""
        enrolments = self.dataset.enrolments
        return with_runs(enrolments[~enrolments["erased"]], self.dataset.runs, on="run").reset_index(names="row")

    @cached_property
    def _everyone(self) -> pd.DataFrame:
        """Every stored enrolment, with the `run` of the export that has its course run's id or name, if any."""
        named = self.new[["run", *RUN]].drop_duplicates("run")
        known = pd.Series(self.dataset.known_runs, dtype=int)
        others = self.college.runs[RUN].drop(known.tolist()).reset_index()
        by_name = others.merge(named[~named["run"].isin(known.index)]).set_index("run_key")["run"]
        known = known[known.index.isin(named["run"])]
        run_of_key = pd.concat([by_name, pd.Series(known.index, known.to_numpy())])
        enrolments = self.college.enrolments
        given_subject = enrolments["subject"].mask(
            enrolments["subject"].str.lower() == enrolments["course"].str.lower()
        )
        return enrolments.assign(run=enrolments["run_key"].map(run_of_key), subject=given_subject)

    @cached_property
    def renamed(self) -> renaming.Renamed:
        """Of the runs that no platform's id settles."""
        stored, new = self._everyone, self.new
        if new["platform_id"].notna().any():
            stored, new = stored[stored["platform_id"].isna()], new[~new["run"].isin(list(self.dataset.known_runs))]
        return renaming.renamed_runs(stored, new, self.college, self.dataset)

    @cached_property
    def stored(self) -> pd.DataFrame:
        """The stored enrolments of the export's course runs, each with its `row` there unless it is `gone`."""
        run_of = {run_key: run for run, run_key in self.renamed.surely.items()}
        rows = self._everyone.assign(run=self._everyone["run"].fillna(self._everyone["run_key"].map(run_of)))
        rows = rows.dropna(subset="run").astype({"run": int})
        rows = rows.drop(columns=RUN).join(self.dataset.runs[RUN], on="run")
        rows = rows.merge(self.new[["run", "learner_hash", "row"]], how="left")
        return rows.assign(gone=rows["row"].isna())

    @cached_property
    def both(self) -> pd.DataFrame:
        """The enrolments that are on both sides."""
        kept = self.stored[~self.stored["gone"]].astype({"row": int})
        both = kept.join(self.new.set_index("row").add_suffix("_new"), on="row")
        return both[~both["is_kept_new"]]

    def _in_teachers_hands(self, both: pd.DataFrame) -> Mask:
        return both["is_live_new"] | (
            both["platform_id_new"].notna() & (both["ends_on_new"] + MARKING_DAYS >= self.today)
        )

    @cached_property
    def settled(self) -> pd.DataFrame:
        """`both`, less what may be taken back: a running course's last week of results and withdrawals.

        Nor has it a platform's runs that are still in their teachers' hands.
        """
        both = self.both[~self._in_teachers_hands(self.both)]
        changed = both["outcome"].notna() & (both["outcome"] != both["outcome_new"])
        changed |= both["withdrawn_on"].notna() & (both["withdrawn_on"] != both["withdrawn_on_new"])
        changed &= ~(both["ends_on"] < self.today)
        if not changed.any():
            return both
        return both[~both["enrolment_key"].isin(self.college.archive.recently_scored(both["enrolment_key"][changed]))]

    @cached_property
    def _sample(self) -> pd.DataFrame:
        return self.both[self.both.groupby(["partition_key", "run_key"]).cumcount() < SAMPLE]

    def sampled_details(self) -> pd.DataFrame:
        """The sample, with its stored contact details and reviewers."""
        details = self.college.archive.details(self._sample["enrolment_key"]).drop(columns="learner_id")
        return self._sample.join(details.set_index("enrolment_key"), on="enrolment_key")

    def sampled_attribute(self, column: Column) -> pd.DataFrame:
        """The sample, with a user's column as `value`."""
        stored = pd.concat(conformed(attributes, column) for attributes in self._stored_attributes)
        new = conformed(self.dataset.attributes, column).iloc[self._sample["row"]].set_axis(self._sample.index)
        return self._sample[RUN].assign(value=stored, value_new=new)

    @cached_property
    def _stored_attributes(self) -> list[pd.DataFrame]:
        return self.college.attributes_of(self._sample)

    @cached_property
    def _with_news(self) -> pd.DataFrame:
        """The sample, less the terms whose events are those of the last load over again."""
        last_export = {partition.partition_key: partition.last_export for partition in self.college.partitions}
        sample = self._sample
        differs = sample["term"].map(self.dataset.event_digests) != sample["partition_key"].map(last_export)
        return sample[differs.groupby(sample["term"]).transform("any")]

    @property
    def has_news_of_events(self) -> bool:
        return self.dataset.dated and not self._with_news.empty

    def _named(self, events: Events) -> Events:
        """With each row's `run_key`, `course` and `term`. Submissions are those that were made."""
        enrolments = self._with_news.set_index("enrolment_key")[["run_key", *RUN]].astype(
            dict.fromkeys(RUN, "category")
        )
        runs = enrolments.drop_duplicates("run_key").set_index("run_key")
        return Events(
            events.activity.join(enrolments, on="enrolment_key"),
            events.assessments.join(runs, on="run_key"),
            events.submissions.dropna(subset="submitted_on").join(enrolments, on="enrolment_key"),
            events.attendance.join(enrolments, on="enrolment_key"),
        )

    @cached_property
    def new_events(self) -> Events:
        """The export's, for the sample, by their stored keys."""
        sample = self._with_news
        keys = self.dataset.stored_keys(sample)
        terms = [self.dataset.events[term].keyed(*keys) for term in sample["term"].unique()]
        return self._named(Events.join(terms))

    @cached_property
    def _looks_back_to(self) -> float:
        first: float = self.new_events.activity["date"].min()
        return first - LOOKS_BACK

    @cached_property
    def stored_events(self) -> Events:
        """For the same sample. A partition's activity is left out if it is all older, and the export adds none."""
        partitions, archive = self.college.partitions, self.college.archive
        is_recent = {
            each.partition_key: max(each.active_on, default=-np.inf) >= self._looks_back_to for each in partitions
        }
        active_runs = self.new_events.activity["run_key"].unique()
        found = []
        for key, rows in by_partition(self._with_news):
            has_activity = is_recent[key] or rows["run_key"].isin(active_runs).any()
            events = archive.events(key) if has_activity else archive.all_but_activity(key)
            found.append(events.of(rows["enrolment_key"], rows["run_key"]))
        return self._named(Events.join(found))

    @cached_property
    def live_runs(self) -> pd.Series[int]:
        return self._with_news["run_key"][self._with_news["is_live_new"]].drop_duplicates()

    @cached_property
    def settled_work(self) -> tuple[Events, Events]:
        """The stored events and the export's, less those of runs that are still in their teachers' hands."""
        settled = self._with_news[~self._in_teachers_hands(self._with_news)]
        stored, new = (replace(side, activity=side.activity[:0]) for side in (self.stored_events, self.new_events))
        keys = settled["enrolment_key"], settled["run_key"]
        return stored.of(*keys), new.of(*keys)

    @cached_property
    def recent_activity(self) -> pd.DataFrame:
        """The sample's stored activity, from a while before the export's begins."""
        activity = self.stored_events.activity
        return activity[activity["date"] >= self._looks_back_to]

    @cached_property
    def activity(self) -> pd.DataFrame:
        """Both sides in one frame, on the days that both cover."""
        return side_by_side(self.recent_activity, self.new_events.activity)
