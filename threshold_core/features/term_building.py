"""Works out the examples of learners' terms, from their transcripts and from all their courses together."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools, Floats, Ints, matching_pairs, places_in
from threshold_core.domain.examples import Examples
from threshold_core.features import across_courses, catalogue
from threshold_core.features.building import Builder
from threshold_core.features.feature import Feature
from threshold_core.features.logs.term_courses import TermCourses
from threshold_core.features.logs.transcript import DAYS, Earlier, Transcript
from threshold_core.features.own_columns import OwnColumns
from threshold_core.features.snapshot import TermSnapshot
from threshold_core.questions.course import dropped_before_the_start, has_joined
from threshold_core.questions.returning import ReturnQuestion
from threshold_core.questions.tonight import Tonight

OF_A_COURSE = ["starts_on", "ends_on", "enrolled_on", "withdrawn_on", "credits"]
OF_A_UNIT = ["learner_key", "term", "programme", "starts_on", "enrolled_on"]


@dataclass(frozen=True)
class TermBuilder:
    """See Builder. A term's learners are one peer group."""

    tonight: Tonight
    kinds: Sequence[str]  # of outcome, that get features of their own
    for_scores_only: bool = False
    only: Collection[str] | None = None
    keeps_until: int | None = None

    @property
    def _question(self) -> ReturnQuestion:
        assert isinstance(self.tonight.question, ReturnQuestion)
        return self.tonight.question

    @cached_property
    def _features(self) -> list[Feature[TermSnapshot]]:
        every, filled = catalogue.of_terms(self.kinds), self.tonight.college.filled
        return catalogue.wanted(every, filled, self.only, facts=not self.for_scores_only)

    @cached_property
    def _transcript(self) -> Transcript:
        return Transcript(self.tonight.college)

    @cached_property
    def _of_courses(self) -> Builder | None:
        """Nothing for a registrar's records alone."""
        names = across_courses.measured_for(feature.name for feature in self._features)
        return Builder(self.tonight, (), only=names, keeps_until=self.keeps_until) if names else None

    @cached_property
    def _enrolments(self) -> pd.DataFrame:
        """In the order of their `unit`, which is a place in `tonight.units`."""
        rows, unit = self.tonight.college.enrolments, ["learner_key", "term"]
        rows = rows.loc[~dropped_before_the_start(rows), [*unit, *OF_A_COURSE]].reset_index(names="place")
        return rows.merge(self.tonight.units[unit].reset_index(names="unit")).sort_values("unit", kind="stable")

    def _measured(self, places: Ints, dates: Ints, doing: str | None) -> pd.DataFrame:
        """Row for row with these enrolments and dates."""
        if not self._of_courses:
            return pd.DataFrame()
        keys, values = self._of_courses.measured(places, dates, doing)
        found = keys["place"].to_numpy() * DAYS + keys["date"].to_numpy()
        distinct, first = np.unique(found, return_index=True)
        return values.reindex(np.append(first, -1)[places_in(places * DAYS + dates, distinct)])

    def _courses(self, places: Ints, dates: Ints, doing: str | None) -> TermCourses:
        who, rows = matching_pairs(places, self._enrolments["unit"].to_numpy())
        theirs = self._enrolments[["place", *OF_A_COURSE]].take(rows)
        begun = has_joined(theirs, dates[who])
        who, theirs = who[begun], theirs[begun]
        measured = self._measured(theirs["place"].to_numpy(), dates[who], doing)
        return TermCourses(len(places), who, dates[who], theirs[OF_A_COURSE], measured)

    @cached_property
    def _units_by_term(self) -> dict[str, pd.DataFrame]:
        return {str(term): units for term, units in self.tonight.units.groupby("term")}

    def _share_who(self, do: Callable[[pd.DataFrame, Ints], Bools], terms: pd.Series[str], dates: Ints) -> Floats:
        """Of those who have begun each term, on each date."""
        shares = np.zeros(len(dates))
        for term, rows in terms.groupby(terms).indices.items():
            distinct, which = np.unique(dates[rows], return_inverse=True)
            units, nights = self._units_by_term[str(term)], distinct[:, None]
            have_begun = self._question.has_begun(units, nights)
            shares[rows] = ((have_begun & do(units, nights)).sum(axis=1) / have_begun.sum(axis=1))[which]
        return shares

    def _examples(self, places: Ints, dates: Ints, own: OwnColumns, doing: str | None) -> Examples:
        units = self.tonight.units[OF_A_UNIT].take(places).reset_index(drop=True)
        snapshot = TermSnapshot(
            date=dates,
            units=units,
            earlier=Earlier(self._transcript, units, self._transcript.terms_of(units), dates),
            courses=self._courses(places, dates, doing),
            share_settled=1 - self._share_who(self._question.is_scored, units["term"], dates),
            share_back=self._share_who(self._question.holds_a_later_place, units["term"], dates),
        )
        values = {feature.name: np.asarray(feature.measure(snapshot), np.float32) for feature in self._features}
        fed = [feature.name for feature in self._features if feature.feeds]
        frame = pd.DataFrame(values, units.index)
        examples = own.beside(pd.DataFrame({"place": places, "date": dates}), frame[fed], frame.drop(columns=fed))
        examples.rows["peer_group"] = pd.factorize(units["term"])[0]
        return examples

    def on_dates(self, places: Ints, dates: Ints, doing: str | None) -> Examples:
        """An example for each place in `tonight.units` and its date, unless it would not have been scored then."""
        is_scored = self._question.is_scored(self.tonight.units.take(places), dates)
        places, dates = places[is_scored], dates[is_scored]
        return self._examples(places, dates, OwnColumns(self.tonight, places, self.for_scores_only), doing)

    def of_nights(self, intake: pd.DataFrame, stretches: Sequence[Ints]) -> Iterator[Examples]:
        places = intake.index.to_numpy()
        own = OwnColumns(self.tonight, places, self.for_scores_only)
        keeping = replace(self, keeps_until=max((int(dates.max()) for dates in stretches), default=None))
        for dates in stretches:
            night, row = np.nonzero(self._question.is_scored(intake, dates[:, None]))
            yield keeping._examples(places[row], dates[night], own, None)
