"""Works out examples: measured a partition at a time, and then compared across each intake."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints, places_in
from threshold_core.domain.college import College, by_partition
from threshold_core.domain.dataset import conformed
from threshold_core.domain.events import Events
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

PARTITIONS_TOGETHER = 3  # when every night is built. It saves steps, and more would outgrow the processor's cache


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


def _events_of(college: College, enrolments: pd.DataFrame) -> Events:
    """The activity is in the order of dates, and an enrolment's rows of one date stand together."""
    parts = [
        college.archive.events(partition_key).of(rows["enrolment_key"], rows["run_key"])
        for partition_key, rows in by_partition(enrolments)
    ]
    if len(parts) == 1:
        return parts[0]
    events = Events.join(parts)
    return replace(events, activity=events.activity.sort_values("date", kind="stable"))


@dataclass(frozen=True)
class _Measured:
    """Some enrolments that are present on one date."""

    enrolments: Ints  # their places in College.enrolments
    values: Floats  # a row for each feature or column, and a column for each of them


@dataclass(frozen=True)
class _Logs:
    """Of whole course runs of one intake."""

    enrolments: pd.DataFrame
    activity: ActivityLog
    work: WorkLog
    others: pd.DataFrame


@dataclass(frozen=True)
class Builder:
    tonight: Tonight
    kinds: Sequence[str]  # of activity, that get features of their own
    for_scores_only: bool = False  # leaves out the facts and the protected attributes

    @cached_property
    def enrolments(self) -> pd.DataFrame:
        return peers.with_groups(self.tonight.college)

    @cached_property
    def _by_learner(self) -> pd.DataFrame:
        return others.by_learner(self.enrolments)

    @cached_property
    def _features(self) -> list[Feature]:
        features = catalogue.features_with(self.kinds)
        return [each for each in features if each.feeds or each.likens] if self.for_scores_only else features

    @cached_property
    def _columns(self) -> dict[str, tuple[Feature, Feeds]]:
        """Those that feed the model, and then the facts."""
        facts = {feature.name: (feature, Feeds.VALUE) for feature in self._features if not feature.feeds}
        return catalogue.by_column(self.kinds) | ({} if self.for_scores_only else facts)

    def _logs_of(self, enrolments: pd.DataFrame, until: int) -> _Logs:
        tonight, roster = self.tonight, Roster.of(enrolments)
        events = _events_of(tonight.college, enrolments)
        return _Logs(
            enrolments,
            ActivityLog(roster, events.activity, until, self.kinds, tonight.college.active_on),
            WorkLog(roster, events.assessments, events.submissions, tonight.settings.mark_delay_days),
            others.others_of(enrolments, self._by_learner),
        )

    def _measure(self, logs: _Logs, date: int) -> _Measured:
        tonight, enrolments = self.tonight, logs.enrolments
        present = tonight.question.is_present(enrolments, date)
        if date == tonight.today:  # what cannot be believed is no norm for others
            present = present & ~tonight.is_held[enrolments.index]
        snapshot = Snapshot(
            date,
            enrolments,
            Activity(logs.activity, date),
            Work(logs.work, date, present),
            others.OtherEnrolments(logs.others, len(enrolments), date),
        )
        values = np.array([feature.measure(snapshot) for feature in self._features], np.float32)
        return _Measured(enrolments.index.to_numpy()[present], values.compress(present, axis=1))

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
            among.rank(values[feature.name]) if way is Feeds.RANK else values[feature.name]
            for feature, way in self._columns.values()
        ]
        return _Measured(present[places], np.array(columns, np.float32).take(places, axis=1))

    def _built(self, of_intake: Iterable[_Logs], wanted: dict[int, Ints]) -> list[tuple[int, _Measured]]:
        """`wanted` has the places in College.enrolments for each date."""
        measured = [[self._measure(logs, date) for date in wanted] for logs in of_intake]
        return [(date, self._compared([each.pop(0) for each in measured], places)) for date, places in wanted.items()]

    def _of_intake(self, wanted: pd.DataFrame) -> list[tuple[int, _Measured]]:
        intake = self.enrolments[self.enrolments["intake"] == wanted["intake"].iloc[0]]
        by_date = {int(rows["date"].iloc[0]): rows["place"].to_numpy() for _, rows in wanted.groupby("date")}
        logs = (self._logs_of(enrolments, max(by_date)) for _, enrolments in by_partition(intake))
        return self._built(logs, by_date)

    def _own_columns(self, enrolments: pd.DataFrame) -> Examples:
        own = from_columns(self.tonight, enrolments)
        return replace(own, protected=own.protected[[]]) if self.for_scores_only else own

    def _examples(self, built: list[tuple[int, _Measured]], own: Examples, own_places: Ints) -> Examples:
        """`own` has the user's columns of these enrolments, which stand at `own_places` in College.enrolments."""
        places = np.concatenate([part.enrolments for _, part in built])
        dates = np.concatenate([np.full(len(part.enrolments), float(date)) for date, part in built])
        values = np.concatenate([part.values for _, part in built], axis=1)
        fed = len(catalogue.by_column(self.kinds))
        features = pd.DataFrame(values[:fed].T, columns=list(self._columns)[:fed], copy=False)
        facts = pd.DataFrame(values[fed:].T, columns=list(self._columns)[fed:], copy=False)
        built.clear()

        row_of = places_in(places, own_places)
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
        distinct = np.unique(np.concatenate([part.enrolments for _, part in parts]))
        return self._examples(parts, self._own_columns(self.enrolments.iloc[distinct]), distinct)

    def of_nights(self, intake: pd.DataFrame, stretches: Sequence[Ints]) -> Iterator[Examples]:
        """For each stretch of dates in turn, those of a whole intake whom its nights would have scored.

        It keeps the logs of the whole intake in memory, while `on_dates` takes a partition at a time.
        """
        if not stretches:
            return
        last_date = max(int(dates.max()) for dates in stretches)
        batch = intake.groupby("partition_key", sort=False).ngroup() // PARTITIONS_TOGETHER
        logs = [self._logs_of(enrolments, last_date) for _, enrolments in intake.groupby(batch)]
        own, places = self._own_columns(intake), intake.index.to_numpy()
        for dates in stretches:
            wanted = {date: places[self.tonight.question.is_scored(intake, date)] for date in dates.tolist()}
            yield self._examples(self._built(logs, wanted), own, places)
