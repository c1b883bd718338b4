"""Outcome values, and statuses of attendance, that no person has classed."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from threshold_core.checks.wholesale import ALL_OF
from threshold_core.domain.dataset import Dataset, Tally
from threshold_core.domain.display import listing
from threshold_core.domain.form import Form

RARE = 0.05  # of a term's results, for one value. All new values together may have twice that


def new_values(found: Tally, known: Iterable[str]) -> list[str]:
    """The commonest first."""
    return sorted(set(found.rows) - set(known), key=lambda value: (-found.rows[value], value))


def listed(values: Sequence[str], outcomes: Tally) -> str:
    """Task logs show this, so a value that could be an address, a number or a remark is not quoted."""

    def shown(value: str) -> str:
        could_identify = len(value) > 40 or re.search(r"@|\d{4}", value)
        return f"{'(not shown)' if could_identify else outcomes.spelt[value]} ({outcomes.rows[value]:,})"

    return listing([shown(value) for value in values])


def _too_many(rows_of_terms: pd.DataFrame, column: str, values: Sequence[str]) -> bool:
    """One or two rows are never too many, though a term that has just begun has few results."""
    rows = pd.crosstab(rows_of_terms["term"], rows_of_terms[column])
    results, new = rows.sum(axis=1), rows.filter(list(values))
    commonest, together = new.max(axis=1), new.sum(axis=1)
    return bool((((commonest >= RARE * results) | (together >= 2 * RARE * results)) & (together >= ALL_OF)).any())


def unclassed(dataset: Dataset, form: Form) -> tuple[list[str], list[str]]:
    """The differences that stop a night, and the news that does not."""
    differences, news = [], []
    if new := new_values(dataset.outcomes, [*form.seen, *form.unknown]):
        said = f"{dataset.outcomes.header} has new values: {listed(new, dataset.outcomes)}."
        news.append(f"{said} They count as unknown until `threshold load` classes them.")
        if _too_many(dataset.enrolments.join(dataset.runs["term"], on="run"), "outcome", new):
            differences.append(f"{said} Name any that is not a pass with --at-risk or --unknown.")
    if new := new_values(dataset.statuses, form.statuses):
        said = f"{dataset.statuses.header} of attendance has new values: {listed(new, dataset.statuses)}."
        news.append(f"{said} Those classes are left out until `threshold load` classes them.")
        classes = [events.attendance.assign(term=term) for term, events in dataset.events.items()]
        if _too_many(pd.concat(classes, ignore_index=True), "status", new):
            differences.append(f"{said} Name any that is an absence with --absent or --excused.")
    return differences, news


def shown_by_stand_ins(both: pd.DataFrame, form: Form) -> list[str]:
    """The values of rows that were stored as not at risk, before values were stored. A person has seen those."""
    stored_label = both["outcome"].map(form.stand_ins)
    share = stored_label.eq(0).groupby(both["outcome_new"]).mean()
    return [str(value) for value in share.index[share > 0.5]]
