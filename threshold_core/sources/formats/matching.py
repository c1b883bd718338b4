"""Finds the course run and the enrolment that a row of a dated table belongs to."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Ints
from threshold_core.domain.display import count
from threshold_core.domain.errors import Mismatch
from threshold_core.domain.identity import is_among, loosely
from threshold_core.domain.inputs import RUN
from threshold_core.progress import as_they_come
from threshold_core.sources.read.coding import code_type
from threshold_core.sources.read.text_table import TextTable

ROWS_AT_ONCE = 1 << 18  # sorting and adding up take many times the memory of the rows
RESPELT = 10  # ids that match an enrolment only in another spelling. Fewer may be other people
UNLISTED = "(not in courses)"  # the term of a row that gives none, where `courses` lacks its course


def first_places(table: TextTable, key: str, among: pd.Index[str]) -> Ints:
    """Where each of the column's different texts first stands in `among`, or -1."""
    first = np.r_[np.flatnonzero(~among.duplicated()), -1]
    return np.asarray(first[among.unique().get_indexer(pd.Index(table.distinct(key)))])


def run_of(table: TextTable, runs: pd.DataFrame) -> Ints:
    """Each row's course run, or -1."""
    courses, terms = pd.Index(table.distinct("course")), pd.Index(table.distinct("term"))
    run_at = np.full((len(courses), len(terms)), -1, code_type(len(runs)))
    course, term = courses.get_indexer(pd.Index(runs["course"])), terms.get_indexer(pd.Index(runs["term"]))
    named = (course >= 0) & (term >= 0)
    run_at[course[named], term[named]] = np.flatnonzero(named)
    return run_at[table.codes("course"), table.codes("term")]


def known_run_of(table: TextTable, runs: pd.DataFrame, courses: TextTable) -> Ints:
    def problem(row: int) -> str:
        return (
            f"{table.text('term')[row]!r} of course {table.text('course')[row]!r} is not in {courses.name}. "
            f"Add that {'course run' if 'course' in courses else 'term'} there, or correct the row."
        )

    table.require("course", "term")
    run = run_of(table, runs)
    has_course = table.spread("course", table.distinct("course") != "")
    has_no_term = table.spread("term", table.distinct("term") == UNLISTED)
    is_unknown = (run < 0) & has_course & (not courses.unread)
    unlisted = f"which is not in {courses.name}. Add that course there, or correct the row."
    table.refuse_rows(is_unknown & has_no_term, "course", unlisted)
    is_unknown &= ~has_no_term
    table.refuse_rows(is_unknown, "term", f"which is not in {courses.name} for its course.", in_detail=problem)
    return run


def _in_slices(rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def _rows_by_group(enrolment: Ints, group_of_enrolment: Ints, groups: int) -> Iterator[Ints]:
    """The rows of each group in turn. A row whose enrolment is -1 is in none.

    Rows are sorted within slices so short that a row's place there takes two bytes.
    """
    group_of = np.r_[group_of_enrolment, -1].astype(code_type(groups))
    slices = _in_slices(len(enrolment), 1 << 16)
    order, bounds = np.empty(len(enrolment), np.uint16), np.empty((len(slices), groups + 1), int)
    for number, some in enumerate(slices):
        group = group_of.take(enrolment[some])
        order[some] = in_order = np.argsort(group, kind="stable")
        bounds[number] = np.searchsorted(group.take(in_order), np.arange(groups + 1, dtype=group.dtype))
    starts = np.array([some.start for some in slices])
    for first, last in pairwise(bounds.T):
        places = [order[start:end] for start, end in zip(starts + first, starts + last, strict=True) if start < end]
        yield np.repeat(starts, last - first) + np.concatenate([order[:0], *places])


def refuse_respelt(table: TextTable, unknown_ids: pd.Series[str], enrolled_ids: pd.Series[str]) -> bool:
    """Says whether it did, as a dry run goes on."""
    if len(unknown_ids) < RESPELT:
        return False
    respelt = unknown_ids[is_among(loosely(unknown_ids), loosely(enrolled_ids))]
    if len(respelt) < RESPELT:
        return False
    place = int(np.argmax(table.spread("learner_id", is_among(table.distinct("learner_id"), respelt))))
    own = table.distinct("learner_id").iloc[[table.codes("learner_id")[place]]]
    enrolled = enrolled_ids[is_among(loosely(enrolled_ids), loosely(own))]
    file, row = table.locate(place)
    cell = f"{file}, row {row}: {table.headers['learner_id']}"
    problem = (
        f"{len(respelt):,} ids in {table.name} are in another letter case than in enrolments, or have other zeros. "
        "Ids must match exactly, since two that differ may be two people. Export both tables with the same spelling."
    )
    pair = f"is {own.iloc[0]!r}, but enrolments has {enrolled.iloc[0]!r}."
    without_data = f"{cell} is spelt otherwise in enrolments. {problem}"
    table.findings.refuse(Mismatch(f"{cell} {pair} {problem}", without_data=without_data))
    return True


class Matcher:
    """Matches rows of events to enrolments, and hands them out term by term."""

    def __init__(self, enrolments: pd.DataFrame, runs: pd.DataFrame) -> None:
        self.run_of_enrolment = enrolments["run"].to_numpy(np.int64)
        has_a_run = self.run_of_enrolment >= 0
        self._complete = len(enrolments) > 0 and has_a_run.all()  # only a dry run gets here without
        learner, self._ids = pd.factorize(enrolments["learner_id"])
        enrolled = pd.DataFrame({"run": self.run_of_enrolment, "pair": self._pair(self.run_of_enrolment, learner)})
        in_order = runs[RUN].sort_values(["term", "course"]).assign(order=range(len(runs)))
        enrolled = enrolled[has_a_run].join(in_order, on="run")
        self._enrolled = enrolled.sort_values("order", kind="stable")
        pairs = enrolled["pair"].drop_duplicates()
        self._pairs, self._enrolment_of_pair = pd.Index(pairs), np.r_[pairs.index, -1].astype(np.int32)
        self._pairs.get_indexer(self._pairs[:1])  # builds its hash table, which threads must not race to do

    def _pair(self, run: Ints, learner: Ints) -> Ints:
        """One number for a course run and a learner. Either may be -1."""
        return np.asarray(run.astype(np.int64) * (len(self._ids) + 1) + learner)

    def match(self, table: TextTable, run: Ints) -> Ints:
        """Each row's enrolment, or -1."""
        table.require_id("learner_id")
        learner, codes = first_places(table, "learner_id", self._ids), table.codes("learner_id")
        enrolment = np.empty(len(table), np.int32)

        def fill_in(some: slice) -> int:
            pairs = self._pair(run[some], learner.take(codes[some]))
            places = self._pairs.get_indexer(pd.Index(pairs, copy=False))
            enrolment[some] = self._enrolment_of_pair.take(places)
            return int(np.count_nonzero(places < 0))

        strays = sum(as_they_come(fill_in, _in_slices(len(table), ROWS_AT_ONCE)))
        if strays and self._complete:
            self._report(table, run, table.distinct("learner_id")[learner < 0], strays)
        return enrolment

    def _grouped(self, enrolment: Ints, by: list[pd.Series[Any]]) -> Iterator[tuple[str, Ints]]:
        groups = self._enrolled.groupby(by, sort=False)
        group_of_enrolment = groups.ngroup().reindex(range(len(self.run_of_enrolment)), fill_value=-1).to_numpy()
        terms = groups["term"].first().tolist()
        return zip(terms, _rows_by_group(enrolment, group_of_enrolment, len(terms)), strict=True)

    def by_term(self, enrolment: Ints) -> Iterator[tuple[str, Ints]]:
        """Each term that has enrolments, and its rows among those that were matched."""
        return self._grouped(enrolment, [self._enrolled["term"]])

    def in_pieces(self, enrolment: Ints) -> Iterator[tuple[str, Ints]]:
        """Likewise, about ROWS_AT_ONCE at a time and course by course. Each enrolment's rows stay together."""
        counts = np.zeros(len(self.run_of_enrolment) + 1, int)
        np.add.at(counts, enrolment, 1)  # bincount would first copy every row into eight bytes
        term = self._enrolled["term"]
        rows_so_far = pd.Series(counts[term.index], term.index).groupby(term).cumsum()
        return self._grouped(enrolment, [term, rows_so_far // ROWS_AT_ONCE])

    def _report(self, table: TextTable, run: Ints, unknown_ids: pd.Series[str], strays: int) -> None:
        if refuse_respelt(table, unknown_ids, pd.Series(self._ids)):
            return
        if strays < len(table):
            table.findings.notes.append(f"{table.name}: left out {count(strays, 'row')} with no matching enrolment.")
        elif (run >= 0).any() or "course" in table:
            problem = "matches no enrolment in its course run, and nor does any other row. Ids are text: 007 is not 7."
            table.refuse(0, "learner_id", problem)
