"""Works out the examples of enrolments: measured a partition at a time, and then compared across each intake."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints, places_in
from threshold_core.domain.college import College, by_partition
from threshold_core.domain.events import Events
from threshold_core.domain.examples import Examples
from threshold_core.features import catalogue, peers
from threshold_core.features.feature import Feature, Feeds
from threshold_core.features.logs import others
from threshold_core.features.logs.activity import Activity, ActivityLog
from threshold_core.features.logs.attendance import Attendance, AttendanceLog
from threshold_core.features.logs.roster import Roster
from threshold_core.features.logs.transcript import Earlier, Transcript
from threshold_core.features.logs.work import Work, WorkLog
from threshold_core.features.own_columns import OwnColumns
from threshold_core.features.snapshot import Snapshot
from threshold_core.progress import in_parallel
from threshold_core.questions.tonight import Tonight

PARTITIONS_TOGETHER = 3  # when every night is built. It saves steps, and more would outgrow the processor's cache


def _events_of(college: College, enrolments: pd.DataFrame, until: int) -> Events:
    """The activity is in the order of dates, and an enrolment's rows of one date stand together."""
    parts = [
        college.archive.events(partition_key, until).of(rows["enrolment_key"], rows["run_key"])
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


def _by_name(parts: Sequence[_Measured], features: Sequence[Feature[Snapshot]]) -> tuple[Ints, dict[str, Floats]]:
    """The enrolments of all the parts, and each feature's values for them."""
    values = np.concatenate([part.values for part in parts], axis=1)
    by_name = {feature.name: row for feature, row in zip(features, values, strict=True)}
    return np.concatenate([part.enrolments for part in parts]), by_name


@dataclass(frozen=True)
class _Logs:
    """Of whole course runs of one intake."""

    enrolments: pd.DataFrame
    terms: Ints
    activity: ActivityLog
    work: WorkLog
    attendance: AttendanceLog
    others: pd.DataFrame


@dataclass(frozen=True)
class Builder:
    tonight: Tonight
    kinds: Sequence[str]  # of activity, that get features of their own
    for_scores_only: bool = False  # leaves out the facts and the protected attributes
    only: Collection[str] | None = None  # features, by name
    keeps_until: int | None = None  # for many calls: whole intakes' logs stay in memory, up to this date

    @cached_property
    def enrolments(self) -> pd.DataFrame:
        return peers.with_groups(self.tonight.college.enrolments, self.tonight.college.runs)

    @cached_property
    def _transcript(self) -> Transcript:
        return Transcript(self.tonight.college)

    @cached_property
    def _by_learner(self) -> pd.DataFrame:
        return others.by_learner(self.enrolments)

    @cached_property
    def _features(self) -> list[Feature[Snapshot]]:
        every, filled = catalogue.of_enrolments(self.kinds), self.tonight.college.filled
        return catalogue.wanted(every, filled, self.only, facts=not self.for_scores_only)

    @cached_property
    def _of_peers(self) -> list[Feature[Snapshot]]:
        """The features for which one enrolment's column needs everybody's values."""
        return [feature for feature in self._features if feature.likens or Feeds.RANK in feature.feeds]

    @cached_property
    def _of_their_own(self) -> list[Feature[Snapshot]]:
        return [feature for feature in self._features if feature not in self._of_peers]

    @cached_property
    def _columns(self) -> dict[str, tuple[str, Feeds]]:
        """Those that feed the model, and then the facts, each with its feature's name."""
        fed = {each.name + way.suffix: (each.name, way) for each in self._features for way in each.feeds}
        facts = {each.name: (each.name, Feeds.VALUE) for each in self._features if not each.feeds}
        return fed | ({} if self.for_scores_only else facts)

    def _logs_of(self, enrolments: pd.DataFrame, until: int) -> _Logs:
        tonight, roster = self.tonight, Roster.of(enrolments)
        events = _events_of(tonight.college, enrolments, until)
        return _Logs(
            enrolments,
            self._transcript.terms_of(enrolments),
            ActivityLog(roster, events.activity, until, self.kinds, tonight.college.active_on),
            WorkLog(roster, events.assessments, events.submissions, tonight.settings.mark_delay_days),
            AttendanceLog(roster, events.attendance, tonight.load.form),
            others.others_of(enrolments, self._by_learner),
        )

    @cached_property
    def _kept(self) -> dict[int, list[_Logs]]:
        return {}

    def _logs_in_batches(self, intake: pd.DataFrame, until: int) -> list[_Logs]:
        batch = intake.groupby("partition_key", sort=False).ngroup() // PARTITIONS_TOGETHER
        return [self._logs_of(enrolments, until) for _, enrolments in intake.groupby(batch)]

    def _logs_of_intake(self, key: int, until: int) -> Iterable[_Logs]:
        if key in self._kept:
            return self._kept[key]
        intake = self.enrolments[self.enrolments["intake"] == key]
        if self.keeps_until is None:
            return (self._logs_of(enrolments, until) for _, enrolments in by_partition(intake))
        return self._kept.setdefault(key, self._logs_in_batches(intake, self.keeps_until))

    def _measure(self, logs: _Logs, date: int, wanted: Ints) -> tuple[_Measured, _Measured]:
        """What peers are compared on, for everybody. The rest only for the wanted: a whole intake's waits in memory."""
        tonight, enrolments = self.tonight, logs.enrolments
        present = tonight.question.is_present(enrolments, date)
        if date == tonight.today:  # what cannot be believed is no norm for others
            present = present & ~enrolments.index.isin(tonight.held_enrolments.index)
        snapshot = Snapshot(
            date=date,
            units=enrolments,
            earlier=Earlier(self._transcript, enrolments, logs.terms, date),
            activity=Activity(logs.activity, date),
            work=Work(logs.work, date, present),
            attendance=Attendance(logs.attendance, date),
            others=others.OtherEnrolments(logs.others, len(enrolments), date),
        )
        places = enrolments.index.to_numpy()

        def measured(features: Sequence[Feature[Snapshot]], kept: Bools) -> _Measured:
            values = np.array([feature.measure(snapshot) for feature in features], np.float32)
            return _Measured(places[kept], values.reshape(len(features), len(places)).compress(kept, axis=1))

        return measured(self._of_peers, present), measured(self._of_their_own, present & np.isin(places, wanted))

    def _compared(self, parts: Sequence[tuple[_Measured, _Measured]], wanted: Ints) -> _Measured:
        """From the features of a whole intake on one date, the columns of the wanted enrolments."""
        present, of_peers = _by_name([part for part, _ in parts], self._of_peers)
        kept, own = _by_name([part for _, part in parts], self._of_their_own)
        traits = [of_peers[feature.name] for feature in self._of_peers if feature.likens]
        among = peers.Peers.of(self.enrolments["peer_group"].to_numpy()[present], traits)
        in_present, in_kept = places_in(wanted, present), places_in(wanted, kept)
        in_present, in_kept = in_present[in_present >= 0], in_kept[in_kept >= 0]

        def column(name: str, way: Feeds) -> Floats:
            if name in own:
                return own[name].take(in_kept)
            return (among.rank(of_peers[name]) if way is Feeds.RANK else of_peers[name]).take(in_present)

        return _Measured(kept[in_kept], np.array([column(*each) for each in self._columns.values()], np.float32))

    def _built(self, of_intake: Iterable[_Logs], wanted: dict[int, Ints]) -> list[tuple[int, _Measured]]:
        """`wanted` has the places in College.enrolments for each date."""
        measured = [[self._measure(logs, date, places) for date, places in wanted.items()] for logs in of_intake]
        return [(date, self._compared([each.pop(0) for each in measured], places)) for date, places in wanted.items()]

    def _of_intake(self, wanted: pd.DataFrame) -> list[tuple[int, _Measured]]:
        by_date = {int(rows["date"].iloc[0]): rows["place"].to_numpy() for _, rows in wanted.groupby("date")}
        return self._built(self._logs_of_intake(wanted["intake"].iloc[0], max(by_date)), by_date)

    def _joined(self, built: list[tuple[int, _Measured]]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """`place` and `date`, and row for row with them the columns. It empties `built`."""
        places = np.concatenate([part.enrolments for _, part in built])
        dates = np.concatenate([np.full(len(part.enrolments), date) for date, part in built])
        values = np.concatenate([part.values for _, part in built], axis=1)
        built.clear()
        return pd.DataFrame({"place": places, "date": dates}), pd.DataFrame(
            values.T, columns=list(self._columns), copy=False
        )

    def _examples(self, keys: pd.DataFrame, values: pd.DataFrame, own: OwnColumns) -> Examples:
        fed = sum(len(feature.feeds) for feature in self._features)
        examples = own.beside(keys, values.iloc[:, :fed], values.iloc[:, fed:])
        examples.features[catalogue.SUBJECT] = examples.rows["subject"]
        examples.rows["peer_group"] = self.enrolments["peer_group"].to_numpy()[keys["place"]]
        return examples

    def measured(self, places: Ints, dates: Ints, doing: str | None) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Each place in College.enrolments on its date, unless the learner was not present then. See `_joined`."""
        wanted = pd.DataFrame({"place": places, "date": dates, "intake": self.enrolments["intake"].to_numpy()[places]})
        parts = [(0, _Measured(np.zeros(0, int), np.zeros((len(self._columns), 0), np.float32)))]  # there may be nobody
        for built in in_parallel(self._of_intake, [rows for _, rows in wanted.groupby("intake")], doing):
            parts += built
        return self._joined(parts)

    def on_dates(self, places: Ints, dates: Ints, doing: str | None) -> Examples:
        keys, values = self.measured(places, dates, doing)
        return self._examples(keys, values, OwnColumns(self.tonight, keys["place"], self.for_scores_only))

    def of_nights(self, intake: pd.DataFrame, stretches: Sequence[Ints]) -> Iterator[Examples]:
        """For each stretch of dates in turn, those of a whole intake whom its nights would have scored.

        It keeps the logs of the whole intake in memory, while `on_dates` takes a partition at a time.
        """
        if not stretches:
            return
        last_date = max(int(dates.max()) for dates in stretches)
        intake = self.enrolments.loc[intake.index]
        logs = self._logs_in_batches(intake, last_date)
        places = intake.index.to_numpy()
        own = OwnColumns(self.tonight, places, self.for_scores_only)
        for dates in stretches:
            wanted = {date: places[self.tonight.question.is_scored(intake, date)] for date in dates.tolist()}
            yield self._examples(*self._joined(self._built(logs, wanted)), own)
