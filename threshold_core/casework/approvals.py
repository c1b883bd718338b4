"""What an approver may ask for, from a command or from a page that may have gone stale."""

from collections.abc import Sequence
from datetime import date, timedelta

from threshold_core.domain.decision import Decision, Record, SeenDecisions
from threshold_core.domain.display import count, percent, queue_rules
from threshold_core.domain.errors import BadInput, Stale
from threshold_core.domain.sweep import SweepRow
from threshold_core.policy import gate

REVIEW_AFTER = timedelta(days=180)


def dated(record: Record, today: date) -> Record:
    """With its `review_by` filled in."""
    review_by = record.review_by or today + REVIEW_AFTER
    if review_by < today:
        raise BadInput(f"review_by is {review_by}, which has passed. Nothing was approved.")
    return record.model_copy(update={"review_by": review_by})


def repeats_approval(latest: Decision, record: Record, by: str, seen: SeenDecisions) -> bool:
    if seen.include(latest) or not latest.in_force:
        return False
    return latest.approved_by == by and all(getattr(latest, key) == value for key, value in record)


def repeats_revocation(latest: Decision, by: str, why: str, seen: SeenDecisions | None) -> bool:
    if not seen or not seen.include(latest):
        return False
    return (latest.revoked_by, latest.why_revoked) == (by, why)


def refuse_if_stale(latest: Decision | None, seen: SeenDecisions | None) -> None:
    if not latest or not seen or seen.are_abreast_of(latest):
        return
    if latest.state == "revoked":
        news = f"{latest.revoked_by} revoked decision {latest.decision_id}: “{latest.why_revoked}”."
    else:
        news = (
            f"{latest.approved_by} approved decision {latest.decision_id}, "
            f"with {queue_rules(latest.rules)}: “{latest.why}”."
        )
    raise Stale(f"Nothing was saved. Since this page was opened, {news}")


def require_lasting_ids(record: Record, *, has_row_ids: bool) -> None:
    if record.comparison_share and has_row_ids:
        raise BadInput(
            "Nothing was approved. A comparison group needs learners' own ids, to find their outcomes in a later "
            "export, and this data has only row numbers."
        )


def require_one_share(record: Record, others: Sequence[Decision]) -> None:
    """There is one draw across questions."""
    for other in others:
        if other.comparison_share != record.comparison_share:
            raise BadInput(
                f"Nothing was approved. Both questions share one comparison group, and decision {other.decision_id}, "
                f"for the question {other.question}, has a comparison_share of {other.comparison_share:g}. "
                "Use the same, or revoke that decision first."
            )


def broken_limits(record: Record, figures: SweepRow, new_flags: int) -> list[str]:
    """Those that would stop tonight's night."""
    found = []
    if gate.short_of_recall(record.min_recall, figures.recall):
        found.append(f"Tonight's recall is {percent(figures.recall)}, which is under min_recall, so nights would stop.")
    if gate.too_many_flags(record.max_flagged, new_flags):
        found.append(
            f"The night has {count(new_flags, 'new flag')}, which is over max_flagged, so it would write none."
        )
    return found
