"""Features of a learner's term from the activity, work and attendance of all its courses, and their reasons."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from threshold_core.domain.arrays import Floats
from threshold_core.domain.display import count, percent
from threshold_core.features.attendance import absences_among, missed_by
from threshold_core.features.feature import Feature, Feeds, Topic
from threshold_core.features.logs.term_courses import How
from threshold_core.features.norms import AmongPeers
from threshold_core.features.snapshot import TermSnapshot


def silence(one: AmongPeers) -> str | None:
    silent, usual = one["days_silent"], one.middle("days_silent")
    if not silent >= usual + 2:
        return None
    lately = "yesterday" if usual <= 1 else f"in the last {usual:.0f} days"
    return f"No activity in any course for {silent:.0f} days; half of the others were active {lately}"


def little_activity(one: AmongPeers) -> str | None:
    for name, when in (("days_active_28", "lately"), ("days_active_all", "in the term")):
        own, usual = round(one[name], 2), round(one.middle(name), 2)
        if own < usual:
            return (
                f"Active in a course on {percent(own)} of days {when}; half of the others on {percent(usual)} or more"
            )
    return None


def missing_work(one: AmongPeers) -> str | None:
    if not one["missed"] > one.middle("missed"):
        return None
    due = count(int(one["due"]), "assessment")
    return f"Has not submitted {one['missed']:.0f} of {due} due; {missed_by('of the others', one.middle('missed'))}"


def low_marks(one: AmongPeers) -> str | None:
    if not one["mark_mean"] < 0.5:
        return None
    return f"The term's marks are below {percent(1 - one['mark_mean'])} of classmates', on average"


def absent(one: AmongPeers) -> str | None:
    return absences_among(one, "of the others")


@dataclass(frozen=True)
class _Across:
    """One of the columns of the question `course`, put together for a learner."""

    name: str
    words: str
    how: How
    topic: Topic | None  # without one it is only a fact
    of: str = ""  # the column, if it has another name
    while_running: bool = False  # nobody is silent in a course that has ended
    readable: bool = False

    @property
    def column(self) -> str:
        return self.of or self.name

    def measure(self, now: TermSnapshot) -> Floats:
        values = now.courses.column(self.column)
        return now.courses.combined(
            np.where(now.courses.running, values, np.nan) if self.while_running else values, self.how
        )

    def feature(self, table: str) -> Feature[TermSnapshot]:
        feeds = (Feeds.VALUE,) if self.topic else ()
        return Feature(self.name, self.words, self.measure, self.topic, feeds, self.readable, needs=table)


_BY_TABLE = {
    "activity": [
        _Across("days_silent", "days since any activity", "min", silence, while_running=True, readable=True),
        _Across("longest_silence", "longest silence in a course", "max", little_activity, "days_silent", True),
        _Across("days_active_28", "share of days active lately", "mean", little_activity, while_running=True),
        _Across("days_active_all", "share of days active", "mean", little_activity, readable=True),
        _Across("activity_7_rank", "activity in the last 7 days, ranked", "mean", silence, while_running=True),
        _Across("activity_28_rank", "activity lately, ranked", "mean", little_activity, while_running=True),
        _Across("activity_all_rank", "activity, ranked", "mean", little_activity),
        _Across(
            "least_activity", "activity in the quietest course, ranked", "min", little_activity, "activity_all_rank"
        ),
    ],
    "submissions": [
        _Across("due", "assessments due", "sum", None),
        _Across("missed", "assessments missed", "sum", missing_work, readable=True),
        _Across("share_missed", "share of assessments missed", "mean", missing_work),
        _Across("missed_last", "share of courses whose latest work was missed", "mean", missing_work),
        _Across("behind_class_rank", "work missed that others submitted, ranked", "mean", missing_work),
        _Across("points_rank", "marks, counting missed work, ranked", "mean", missing_work),
        _Across("mark_mean", "standing of marks (0 to 1)", "mean", low_marks, readable=True),
        _Across("weakest_marks", "standing of marks in the weakest course", "min", low_marks, "mark_mean"),
    ],
    "attendance": [
        _Across("classes", "classes so far", "sum", None),
        _Across("classes_excused", "classes excused", "sum", None),
        _Across("recent_classes", "recent classes", "sum", None),
        _Across("recent_absences", "recent classes missed", "sum", None),
        _Across("absences", "classes missed", "sum", absent, readable=True),
        _Across("absent_3", "share of each course's last 3 classes missed", "mean", absent),
        _Across("absent_6", "share of each course's last 6 classes missed", "mean", absent),
        _Across("absent_all", "share of classes missed", "mean", absent, readable=True),
        _Across("absent_all_rank", "share of classes missed, ranked", "mean", absent),
        _Across("absent_in_a_row", "classes missed in a row, in the best course", "min", absent),
    ],
}
FEATURES = [each.feature(table) for table, declared in _BY_TABLE.items() for each in declared]


def measured_for(names: Iterable[str]) -> set[str]:
    """The features of enrolments that these features of terms are made from."""
    columns = {each.name: each.column for declared in _BY_TABLE.values() for each in declared}
    return {columns[name].removesuffix(Feeds.RANK.suffix) for name in names if name in columns}
