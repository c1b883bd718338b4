"""No decision, no flags: whether a decision is in force, and whether a night keeps to its limits."""

from collections.abc import Iterable

from threshold_core.domain.dates import calendar_date
from threshold_core.domain.decision import Decision
from threshold_core.domain.display import count, percent
from threshold_core.domain.errors import Refused

WARN_DAYS = 14
HOW_TO_DECIDE = "Look at `threshold sweep`, write a record, then run `threshold approve --record FILE --by NAME`."


def lapse(latest: Decision | None) -> str | None:
    """Why no decision is in force."""
    if not latest:
        return "No decision has been recorded"
    reasons = {
        "revoked": f"was revoked by {latest.revoked_by}",
        "expired": f"expired after {latest.review_by}",
        "outdated": "was made for another meaning of the outcome, or another scorer",
    }
    return None if latest.in_force else f"Decision {latest.decision_id} {reasons[latest.state]}"


def require(latest: Decision | None) -> Decision:
    if not latest or not latest.in_force:
        raise Refused(f"{lapse(latest)}, so no flags were written. {HOW_TO_DECIDE}")
    return latest


def short_of_recall(min_recall: float | None, recall: float | None) -> str | None:
    if (recall or 0) >= (min_recall or 0):
        return None
    return f"has a recall of {percent(recall)}, under the record's min_recall of {min_recall}"


def too_many_flags(max_flagged: int | None, new_flags: int) -> str | None:
    if max_flagged is None or new_flags <= max_flagged:
        return None
    return f"has {count(new_flags, 'new flag')}, over the record's max_flagged of {max_flagged:,}"


def smallest_pace(paces: Iterable[int | None]) -> int | None:
    """There is one pace across questions."""
    return min(filter(None, paces), default=None)


def is_due_for_review(decision: Decision) -> bool:
    return (decision.review_by - calendar_date(decision.time_zone)).days <= WARN_DAYS


def warnings(decision: Decision, *, inputs_have_changed: bool) -> list[str]:
    """About a decision that is in force."""
    found = []
    if is_due_for_review(decision):
        found.append(f"is due for review by {decision.review_by}; after that no flags are written")
    if inputs_have_changed:
        found.append("was made on a model with other columns, so its threshold may no longer mean the same")
    return [f"Decision {decision.decision_id} {warning}. {HOW_TO_DECIDE}" for warning in found]
