"""The facts behind a score, in plain words, with the learner's real values beside the course's norm.

The model's attributions rank the topics. A topic is then stated only if the learner's own recorded value bears it out,
so that a filled-in value is never shown, and a reason never reads as praise.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import numpy as np
import pandas as pd

from threshold_core.display import count, percent
from threshold_core.features.examples import ATTRIBUTE
from threshold_core.tables import Bools, Cells, Column, Examples

MOST = 3
SLIGHT = 0.02  # log-odds
NOTHING_STANDS_OUT = "No single fact stands out from the other current learners"


class _Course:
    """Tonight's values for a course run, and their norms."""

    def __init__(self, examples: Examples) -> None:
        self.frame = examples.features.join(examples.facts.add_prefix("real_"))
        self.cells = cache(lambda name: self._column(name).to_numpy(float))
        self.middle = cache(lambda name: float(self._column(name).dropna().quantile(0.5, interpolation="lower")))
        self.share_with = cache(lambda name: float((self._column(name) > 0).mean()))

    def _column(self, name: str) -> Cells:
        return self.frame[name] if name in self.frame else pd.Series(np.nan, self.frame.index)


@dataclass(frozen=True)
class _Learner:
    course: _Course
    row: int

    def __getitem__(self, name: str) -> float:
        return float(self.course.cells(name)[self.row])


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _silence(one: _Learner) -> str | None:
    silent, usual = one["days_silent"], one.course.middle("days_silent")
    if not silent >= usual + 2:
        return None
    norm = "half the course was active " + ("yesterday" if usual == 1 else f"in the last {usual:.0f} days")
    return (
        f"No activity recorded at all; {norm}"
        if one["activity_all"] == 0
        else f"No activity for {silent:.0f} days; {norm}"
    )


def _little_activity(one: _Learner) -> str | None:
    if one["real_days_enrolled"] < 28:
        if not one["days_active_28"] < (usual := one.course.middle("days_active_28")):
            return None
        return (
            f"Active on {one['real_days_active']:.0f} of the {one['real_days_enrolled']:.0f} days since joining; "
            f"half the course on {percent(usual)} of days or more"
        )
    if (days := one["real_days_active"]) < (usual := one.course.middle("real_days_active")):
        return f"Active on {days:.0f} of the last 28 days; half the course on {usual:.0f} or more"
    if (amount := one["real_activity"]) < (usual := one.course.middle("real_activity")):
        return (
            f"An activity count of {_number(amount)} in the last 28 days; half the course had {_number(usual)} or more"
        )
    return None


def _missing_work(one: _Learner) -> str | None:
    unmarked = ", and has no marks" if math.isnan(one["mark_mean"]) else ""
    if one["missed"] > one.course.middle("missed"):
        due, usual = count(int(one["due"]), "assessment"), int(one.course.middle("missed"))
        norm = f"{usual} or fewer" if usual else "none"
        return f"Has not submitted {one['missed']:.0f} of {due} due{unmarked}; half the course missed {norm}"
    if one["real_excused"] == 0 and one["handed"] < (handed := math.floor(one.course.middle("handed"))):
        return (
            f"Has submitted {count(int(one['handed']), 'assessment')}{unmarked}; half the course {handed:.0f} or more"
        )
    return None


def _low_marks(one: _Learner) -> str | None:
    if math.isnan(one["mark_mean"]):
        marked = one.course.share_with("mark_mean")
        return (
            f"Has no marks yet; {percent(marked)} of the course has one"
            if marked > 0.5 and one["real_excused"] == 0 and not _missing_work(one)
            else None
        )
    if (mark := one["real_last_score"]) < (average := one["real_last_average"]):
        return (
            f"Latest mark {_number(mark)}, where the course's average was "
            f"{_number(round(average, 1 if average >= 10 else 2))}"
        )
    if (rank := one["mark_mean_rank"]) < 0.5:
        return f"Marks so far are in the lowest {math.ceil(100 * rank)}% of the course"
    return None


def _unusual(name: str, says: Callable[[int], str], one: _Learner) -> str | None:
    if not one[name] > one.course.middle(name):
        return None
    return f"{says(int(one[name]))}; {percent(1 - one.course.share_with(name))} of the course has none"


def _enrolled_late(one: _Learner) -> str | None:
    day, usual = one["enrolled_on_day"], one.course.middle("enrolled_on_day")
    if not day >= usual + 7:
        return None
    return f"Enrolled {day - usual:.0f} days later than half the course had"


# The features of each topic, and how it is put. A feature belongs to the first topic that matches.
_TOPICS: dict[str, Callable[[_Learner], str | None]] = {
    r"days_silent.*|(activity|days_active)_[37](_rank)?": _silence,
    r"activity_.*|days_active_.*|kind:.*": _little_activity,
    r"handed|ahead|.*missed.*|behind_class.*|days_since_handed|points.*": _missing_work,
    r"mark.*|weighted_marks.*": _low_marks,
    r"share_late|days_early.*": partial(_unusual, "real_late", lambda n: count(n, "late submission")),
    r"earlier_.*|repeating": partial(
        _unusual, "earlier_at_risk", lambda n: f"{count(n, 'earlier course')} ended badly"
    ),
    r"other_courses": partial(_unusual, "other_courses", lambda n: f"{count(n, 'other course')} under way"),
    r"other_courses_left": partial(_unusual, "other_courses_left", lambda n: f"Has left {count(n, 'other course')}"),
    r"enrolled_on_day": _enrolled_late,
}


def _own_column(column: Column, course: _Course) -> Callable[[_Learner], str | None]:
    cells = course.frame[ATTRIBUTE + column.key]
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    shares = np.bincount(codes) / len(codes)

    @cache
    def says(code: int) -> str | None:
        value = values[code]
        if pd.isna(value) or column.kind == "category":
            return (
                f"{column.name} is {'blank' if pd.isna(value) else value}, as for "
                f"{percent(shares[code])} of current learners"
            )
        usual = course.middle(ATTRIBUTE + column.key)
        return None if value == usual else f"{column.name} is {value:,.10g}; the middle value is {usual:,.10g}"

    return lambda one: says(codes[one.row])


def reasons(
    examples: Examples, wanted: Bools, attributions: pd.DataFrame, columns: Sequence[Column]
) -> list[list[str]]:
    """Up to three for each `wanted` row, the strongest first. A protected attribute is never one, even if it feeds."""
    course = _Course(examples)
    own = (column for column in columns if column.feeds and not column.protected)
    topics = _TOPICS | {re.escape(ATTRIBUTE + column.key): _own_column(column, course) for column in own}
    raised = np.zeros((len(attributions), len(topics)))
    for feature, shares in attributions.items():
        matching = (place for place, pattern in enumerate(topics) if re.fullmatch(pattern, str(feature), re.DOTALL))
        for place in islice(matching, 1):
            raised[:, place] += shares.to_numpy()
    puts = list(topics.values())

    def stated(row: int, places: list[int]) -> Iterator[str]:
        one = _Learner(course, row)
        return filter(None, (puts[place](one) for place in places))

    ranked = zip(
        np.flatnonzero(wanted).tolist(), np.argsort(-raised).tolist(), (raised > SLIGHT).sum(axis=1), strict=True
    )
    return [list(islice(stated(row, order[:many]), MOST)) or [NOTHING_STANDS_OUT] for row, order, many in ranked]
