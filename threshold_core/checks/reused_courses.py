"""Refuses rows that give no term, where their course has run before."""

from threshold_core.domain.college import College
from threshold_core.domain.dataset import Dataset
from threshold_core.domain.errors import Mismatch


def require_one_term(dataset: Dataset, college: College) -> None:
    """`courses` may list only the new term, while such rows are of a stored one. A renamed term keeps its first day."""
    if not dataset.termless or not college.dated:
        return
    runs = dataset.runs[dataset.runs["course"].isin(list(dataset.termless))]
    pairs = runs.merge(college.runs, on="course", suffixes=("", "_stored"))
    is_another = (pairs["term"] != pairs["term_stored"]) & (pairs["starts_on"] != pairs["starts_on_stored"])
    if is_another.any():
        course, term, stored_term = pairs.loc[is_another, ["course", "term", "term_stored"]].iloc[0]
        raise Mismatch(
            f"{dataset.termless[course]} has no column named term, and its course {course!r} is in more than one: "
            f"{stored_term} is stored, and the export has {term}. Add a column term to the export."
        )
