"""How an export's course runs contradict the stored ones."""

from threshold_core.checks.comparison import Comparison
from threshold_core.checks.wholesale import TERM, differs, rewritten, run_names, wholesale, wiped
from threshold_core.domain import inputs
from threshold_core.domain.display import listing


def renamed(comparison: Comparison) -> list[str]:
    if not comparison.renamed.perhaps:
        return []
    names = run_names(comparison.dataset.runs.loc[comparison.renamed.perhaps])
    return [f"Stored course runs have arrived under other names: {listing(names)}."]


def moved(comparison: Comparison) -> list[str]:
    """A run that has not begun may be moved, and one under way may be given another end. A platform's may change."""
    both, today = comparison.settled[comparison.settled["platform_id_new"].isna()], comparison.today
    changed = (both["starts_on"] < today) & differs(both, "starts_on")
    changed |= (both[["ends_on", "ends_on_new"]].min(axis=1) < today) & differs(both, "ends_on")
    return wholesale("Course runs that have begun have other dates", both, changed, [TERM])


def changed_columns(comparison: Comparison) -> list[str]:
    """One class may be put under another subject. Not a whole term at once, unless a platform's ids vouch for it."""
    found = []
    for key in inputs.COURSES.compared:
        both = comparison.both.loc[comparison.both["platform_id_new"].isna(), [*inputs.RUN, key, f"{key}_new"]]
        if both[key].dtype == "str":
            both = both.assign(**{side: both[side].str.lower() for side in (key, f"{key}_new")})
        found += wiped(both, key, [TERM]) + rewritten(both, key, [TERM])
    return found


CHECKS = [renamed, moved, changed_columns]
