"""Works out examples: measured a partition at a time, and then compared across each intake."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints, places_in
from threshold_core.domain.college import by_partition
from threshold_core.domain.dataset import conformed
from threshold_core.domain.examples import Examples
from threshold_core.domain.load import ATTRIBUTE
from threshold_core.features import catalogue, peers
from threshold_core.features.feature import Feature, Feeds
from threshold_core.features.logs import others
from threshold_core.features.logs.activity import Activity, ActivityLog
from threshold_core.features.logs.roster import Roster
from threshold_core.features.logs.work import Work, WorkLog
from threshold_core.features.snapshot import Snapshot
from threshold_core.progress import in_parallel
from threshold_core.questions.tonight import Tonight


def from_columns(tonight: Tonight, enrolments: pd.DataFrame) -> Examples:
    """With the user's own columns alone, which is all that one undated table has."""
    columns = [column for column in tonight.load.columns if column.kind]
    cells = pd.concat(
        pd.DataFrame({column.key: conformed(attributes, column) for column in columns}, attributes.index)
        for attributes in tonight.college.attributes_of(enrolments)
    ).reindex(enrolments.index)
    rows = enrolments[["enrolment_key", "learner_hash", "subject", "term"]]
    frames = (
        rows.assign(peer_group=0, date=np.nan, day=np.nan, label=tonight.labels[enrolments.index]),
        pd.DataFrame({ATTRIBUTE + column.key: cells[column.key] for column in columns if column.feeds}, cells.index),
        pd.DataFrame({column.title: cells[column.key] for column in columns if column.protected}, cells.index),
        cells[[]],
    )
    return Examples(*(frame.reset_index(drop=True) for frame in frames))


@dataclass(frozen=True)
class _Measured:
    """Some enrolments that are present on one date."""

    enrolments: Ints  # their places in College.enrolments
    values: Floats  # a row for each feature or column, and a column for each of them


@dataclass(frozen=True)
class Builder:
    tonight: Tonight
    kinds: Sequence[str]  # of activity, that get features of their own

    @cached_property
    def enrolments(self) -> pd.DataFrame:
        return peers.with_groups(self.tonight.college)

    @cached_property
    def _by_learner(self) -> pd.DataFrame:
        return others.by_learner(self.enrolments)

    @cached_property
    def _features(self) -> list[Feature]:
        return catalogue.features_with(self.kinds)

    @cached_property
    def _columns(self) -> dict[str, tuple[Feature, Feeds]]:
        """Those that feed the model, and then the facts."""
        facts = {feature.name: (feature, Feeds.VALUE) for feature in self._features if not feature.feeds}
        return catalogue.by_column(self.kinds) | facts

    def _measure(self, partition_key: int, enrolments: pd.DataFrame, dates: list[int]) -> list[_Measured]:
        """One intake's enrolments in one partition, on each of the dates."""
        tonight, roster = self.tonight, Roster.of(enrolments)
        events = tonight.college.archive.events(partition_key).of(enrolments["enrolment_key"], enrolments["run_key"])
        activity = ActivityLog(roster, events.activity, max(dates), self.kinds, tonight.college.active_on)
        work = WorkLog(roster, events.assessments, events.submissions, tonight.settings.mark_delay_days)
        their_others = others.others_of(enrolments, self._by_learner)
        measured = []
        for date in dates:
            present = tonight.question.is_present(enrolments, date)
            if date == tonight.today:  # what cannot be believed is no norm for others
                present = present & ~tonight.is_held[enrolments.index]
            snapshot = Snapshot(
                date,
                enrolments,
                Activity(activity, date),
                Work(work, date, present),
                others.OtherEnrolments(their_others, len(roster), date),
            )
            values = np.array([feature.measure(snapshot) for feature in self._features], np.float32)
            measured.append(_Measured(enrolments.index.to_numpy()[present], values[:, present]))
        return measured

    def _compared(self, parts: Sequence[_Measured], wanted: Ints) -> _Measured:
        """From the features of a whole intake on one date, the columns of the wanted enrolments."""
        present = np.concatenate([part.enrolments for part in parts])
        names = [feature.name for feature in self._features]
        values = dict(zip(names, np.concatenate([part.values for part in parts], axis=1), strict=True))
        traits = [values[feature.name] for feature in self._features if feature.likens]
        among = peers.Peers.of(self.enrolments["peer_group"].to_numpy()[present], traits)
        places = places_in(wanted, present)
        places = places[places >= 0]
        columns = [
            (among.rank(values[feature.name]) if way is Feeds.RANK else values[feature.name])[places]
            for feature, way in self._columns.values()
        ]
        return _Measured(present[places], np.array(columns, np.float32))

    def _of_intake(self, wanted: pd.DataFrame) -> list[tuple[int, _Measured]]:
        intake = self.enrolments[self.enrolments["intake"] == wanted["intake"].iloc[0]]
        on_dates = [rows for _, rows in wanted.groupby("date")]
        dates = [int(rows["date"].iloc[0]) for rows in on_dates]
        partitions = [self._measure(key, enrolments, dates) for key, enrolments in by_partition(intake)]
        return [
            (date, self._compared([measured.pop(0) for measured in partitions], rows["place"].to_numpy()))
            for date, rows in zip(dates, on_dates, strict=True)
        ]

    def _examples(self, built: list[tuple[int, _Measured]]) -> Examples:
        places = np.concatenate([part.enrolments for _, part in built])
        dates = np.concatenate([np.full(len(part.enrolments), float(date)) for date, part in built])
        values = np.concatenate([part.values for _, part in built], axis=1)
        fed = len(catalogue.by_column(self.kinds))
        features = pd.DataFrame(values[:fed].T, columns=list(self._columns)[:fed], copy=False)
        facts = pd.DataFrame(values[fed:].T, columns=list(self._columns)[fed:], copy=False)
        built.clear()

        distinct, row_of = np.unique(places, return_inverse=True)
        own = from_columns(self.tonight, self.enrolments.iloc[distinct])
        rows, attributes, protected, _ = (frame.take(row_of).reset_index(drop=True) for frame in own.frames())
        starts_on, peer_group = (self.enrolments[name].to_numpy()[places] for name in ("starts_on", "peer_group"))
        features[catalogue.SUBJECT] = rows["subject"]
        rows = rows.assign(peer_group=peer_group, date=dates, day=dates - starts_on)
        return Examples(rows, features.join(attributes), protected, facts)

    def on_dates(self, places: Ints, dates: Ints, doing: str | None) -> Examples:
        """An example for each place in College.enrolments and its date, unless the learner was not present then."""
        wanted = pd.DataFrame({"place": places, "date": dates, "intake": self.enrolments["intake"].to_numpy()[places]})
        parts = [(0, _Measured(np.zeros(0, int), np.zeros((len(self._columns), 0), np.float32)))]  # there may be nobody
        for built in in_parallel(self._of_intake, [rows for _, rows in wanted.groupby("intake")], doing):
            parts += built
        return self._examples(parts)
