"""Outcome values that no person has classed."""

import re
from collections.abc import Sequence

import pandas as pd

from threshold_core.checks.wholesale import ALL_OF
from threshold_core.domain.dataset import Outcomes
from threshold_core.domain.display import listing
from threshold_core.domain.form import Form

RARE = 0.05  # of a term's results, for one value. All new values together may have twice that


def new_values(outcomes: Outcomes, form: Form) -> list[str]:
    """The commonest first."""
    new = set(outcomes.rows) - {*form.seen, *form.unknown}
    return sorted(new, key=lambda value: (-outcomes.rows[value], value))


def listed(values: Sequence[str], outcomes: Outcomes) -> str:
    """Task logs show this, so a value that could be an address, a number or a remark is not quoted."""

    def shown(value: str) -> str:
        could_identify = len(value) > 40 or re.search(r"@|\d{4}", value)
        return f"{'(not shown)' if could_identify else outcomes.spelt[value]} ({outcomes.rows[value]:,})"

    return listing([shown(value) for value in values])


def too_many_new(enrolments: pd.DataFrame, values: Sequence[str]) -> bool:
    """One or two rows are never too many, though a term that has just begun has few results."""
    if not values:
        return False
    rows = pd.crosstab(enrolments["term"], enrolments["outcome"])
    results, new = rows.sum(axis=1), rows.filter(list(values))
    commonest, together = new.max(axis=1), new.sum(axis=1)
    return bool((((commonest >= RARE * results) | (together >= 2 * RARE * results)) & (together >= ALL_OF)).any())


def shown_by_stand_ins(both: pd.DataFrame, form: Form) -> list[str]:
    """The values of rows that were stored as not at risk, before values were stored. A person has seen those."""
    stored_label = both["outcome"].map(form.stand_ins)
    share = stored_label.eq(0).groupby(both["outcome_new"]).mean()
    return [str(value) for value in share.index[share > 0.5]]
