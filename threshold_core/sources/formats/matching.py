"""Finds the course run and the enrolment that a row of a dated table belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Ints, places_in
from threshold_core.domain.display import count
from threshold_core.domain.errors import Mismatch
from threshold_core.domain.identity import is_among, loosely
from threshold_core.sources.read.text_table import TextTable

ROWS_AT_ONCE = 1 << 20  # sorting and adding up take many times the memory of the rows
ENROLMENTS_AT_ONCE = 2_500  # their events come to about that many rows
RESPELT = 10  # ids that match an enrolment only in another spelling. Fewer may be other people


def first_places(table: TextTable, key: str, among: "pd.Index[str]") -> Ints:
    """Where each of the column's different texts first stands in `among`, or -1."""
    first = np.r_[np.flatnonzero(~among.duplicated()), -1]
    return np.asarray(first[among.unique().get_indexer(pd.Index(table.distinct(key)))])


def run_of(table: TextTable, runs: pd.DataFrame) -> Ints:
    """Each row's course run, or -1."""
    courses, terms = pd.Index(table.distinct("course")), pd.Index(table.distinct("term"))
    run_at = np.full((len(courses), len(terms)), -1, np.min_scalar_type(-len(runs) - 2))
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
    is_unknown = (run < 0) & has_course & (not courses.unread)
    table.refuse_rows(is_unknown, "term", f"which is not in {courses.name} for its course.", in_detail=problem)
    return run


def rows_by_group(group: Ints, groups: int) -> Iterator[Ints]:
    """The rows of each group in turn. Rows whose group is -1 are in none."""
    pieces: list[list[Ints]] = [[] for _ in range(groups)]
    for start in range(0, max(len(group), 1), ROWS_AT_ONCE):
        some = group[start : start + ROWS_AT_ONCE]
        order = np.argsort(some, kind="stable")
        bounds = np.searchsorted(some[order], np.arange(groups))
        for kept, rows in zip(pieces, np.split(order + start, bounds)[1:], strict=True):
            kept.append(rows.astype(np.uint32))
    while pieces:
        yield np.concatenate(pieces.pop(0))


@dataclass(frozen=True)
class Matched:
    """Some rows of a table, and the enrolment of each."""

    term: str
    rows: Ints
    enrolments: Ints

    def in_pieces(self) -> Iterator["Matched"]:
        """Of about ROWS_AT_ONCE. Each enrolment's rows stay together."""
        pieces = 1 + len(self.rows) // ROWS_AT_ONCE
        if pieces == 1:
            yield self
            return
        rows_each = np.bincount(self.enrolments)
        rows_before = np.cumsum(rows_each) - rows_each
        piece = (rows_before * pieces // len(self.rows)).astype(np.int16)
        for places in rows_by_group(piece[self.enrolments], pieces):
            yield Matched(self.term, self.rows.take(places), self.enrolments.take(places))


def refuse_respelt(table: TextTable, unknown_ids: "pd.Series[str]", enrolled_ids: "pd.Series[str]") -> bool:
    """Says whether it did, as a dry run goes on."""
    respelt = int(is_among(loosely(unknown_ids), loosely(enrolled_ids)).sum()) if len(unknown_ids) >= RESPELT else 0
    if respelt >= RESPELT:
        problem = f"{table.name} spells {respelt:,} ids in another letter case than enrolments, or with other zeros."
        table.findings.refuse(Mismatch(f"{problem} Ids are text: 007 is not 7."))
    return respelt >= RESPELT


class Matcher:
    """Matches rows of events to enrolments, a batch of one term's course runs at a time."""

    def __init__(self, enrolments: pd.DataFrame, runs: pd.DataFrame) -> None:
        self._run = enrolments["run"].to_numpy(np.int64)
        self._complete = len(enrolments) > 0 and self._run.min() >= 0  # only a dry run gets here without
        self._learner, self._ids = pd.factorize(enrolments["learner_id"])
        sizes = np.bincount(self._run[self._run >= 0], minlength=len(runs))
        ordered = runs.assign(size=sizes).sort_values(["term", "course"])
        enrolled_before = ordered.groupby("term")["size"].cumsum() - ordered["size"]
        batch = ordered.groupby(["term", enrolled_before // ENROLMENTS_AT_ONCE]).ngroup()
        self._terms: list[str] = ordered["term"].groupby(batch).first().tolist()  # of each batch
        self._batch_of_run = np.r_[batch.sort_index(), -1].astype(np.min_scalar_type(-len(self._terms) - 2))

    def _batches(self, run: Ints) -> Iterator[Ints]:
        return rows_by_group(self._batch_of_run[run], len(self._terms))

    def _pair(self, run: Ints, learner: Ints) -> Ints:
        """One number for a course run and a learner, who may be -1."""
        return run.astype(np.int64) * (len(self._ids) + 1) + learner

    def match(self, table: TextTable, run: Ints) -> Iterator[Matched]:
        """The rows that have an enrolment, batch by batch and in the order of terms."""
        table.require_id("learner_id")
        learner = first_places(table, "learner_id", self._ids)
        codes, strays = table.codes("learner_id"), len(table)
        for term, rows, enrolled in zip(self._terms, self._batches(run), self._batches(self._run), strict=True):
            pairs, first = np.unique(self._pair(self._run[enrolled], self._learner[enrolled]), return_index=True)
            enrolment_of_pair = np.append(enrolled[first].astype(np.int32), np.int32(-1))
            found = np.empty(len(rows), np.int32)
            for start in range(0, len(rows), ROWS_AT_ONCE):
                some = rows[start : start + ROWS_AT_ONCE].astype(np.intp)
                place = places_in(self._pair(run.take(some), learner.take(codes.take(some))), pairs)
                found[start : start + ROWS_AT_ONCE] = enrolment_of_pair.take(place)
            if found.min(initial=0) < 0:
                rows, found = rows[found >= 0], found[found >= 0]
            strays -= len(rows)
            yield Matched(term, rows, found)
        if strays and self._complete:
            self._report(table, run, table.distinct("learner_id")[learner < 0], strays)

    def _report(self, table: TextTable, run: Ints, unknown_ids: "pd.Series[str]", strays: int) -> None:
        if refuse_respelt(table, unknown_ids, pd.Series(self._ids)):
            return
        if strays < len(table):
            table.findings.notes.append(f"{table.name}: left out {count(strays, 'row')} with no matching enrolment.")
        elif (run >= 0).any() or "course" in table:
            problem = "matches no enrolment in its course run, and nor does any other row. Ids are text: 007 is not 7."
            table.refuse(0, "learner_id", problem)
