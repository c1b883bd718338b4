"""Gives a table that has no column `term` the term that `courses` lists for each row's course."""

from dataclasses import replace

import numpy as np
import pandas as pd

from threshold_core.domain.errors import Unfound
from threshold_core.sources.formats.likeness import ALIKE, COLUMN_NAMES, likeness
from threshold_core.sources.formats.matching import UNLISTED
from threshold_core.sources.read.text_table import TextTable


def _terms_by_course(courses: TextTable) -> dict[str, list[str]]:
    terms: dict[str, list[str]] = {}
    for course, term in sorted(set(zip(courses.text("course"), courses.text("term"), strict=True))):
        if course and term:
            terms.setdefault(course, []).append(term)
    return terms


def _refused(name: str, table: TextTable, problem: str, without_data: str) -> TextTable:
    """Raises, unless this is a dry run, which goes on without the table."""
    advice = f"Add a column term to the export, or map yours under [tables.{name}.columns] in threshold.toml."
    start = f"{table.name} has no column named term, and"
    error = Unfound(f"{start} {problem}. {advice}", without_data=f"{start} {without_data}. {advice}")
    error.table, error.header = name, tuple(table.headers.values())
    table.findings.refuse(error)
    return _unread(table)


def _unread(table: TextTable) -> TextTable:
    return replace(table, cells=pd.DataFrame(), headers={}, unread=True)


def _unmapped_term(table: TextTable, terms: pd.Categorical[str]) -> str | None:
    """The header of a column that is named like a term, holds terms, and disagrees with these."""
    for key in table.headers:
        is_named_so = likeness(key, COLUMN_NAMES["term"]) >= ALIKE
        if not is_named_so or not table.distinct(key).isin(terms.categories).any():
            continue
        own = table.text(key)
        if ((own != "") & (own != np.asarray(terms)) & (terms != UNLISTED)).any():
            return table.headers[key]
    return None


def with_terms(name: str, table: TextTable, courses: TextTable) -> TextTable:
    """Refuses the table unless each of its courses has one term. A course that is not listed gets UNLISTED."""
    if courses.unread:
        return _unread(table)
    listed, named = _terms_by_course(courses), table.distinct("course").tolist()
    for course in named:
        if len(listed.get(course, [])) > 1:
            problem = f"{courses.name} has its course {course!r} in more than one term ({', '.join(listed[course])})"
            return _refused(name, table, problem, f"{courses.name} has one of its courses in more than one term")

    term_of_course = pd.Categorical([listed.get(course, [UNLISTED])[0] for course in named])
    terms = term_of_course.take(table.codes("course"))
    if header := _unmapped_term(table, terms):
        problem = f"its column {header} gives a course another term than {courses.name} does"
        return _refused(name, table, problem, problem)
    table.findings.notes.append(f"{table.name} has no term, so each row has that of its course in {courses.name}.")
    return table.with_columns(term=terms)
