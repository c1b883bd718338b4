"""What an approver may ask for, from a command or from a page that may have gone stale."""

from datetime import date, timedelta

from threshold_core.domain.decision import Decision, Record, SeenDecision
from threshold_core.domain.display import percent, threshold
from threshold_core.domain.errors import BadInput
from threshold_core.domain.sweep import SweepRow
from threshold_core.policy import gate

REVIEW_AFTER = timedelta(days=180)


def dated(record: Record, today: date) -> Record:
    """With its `review_by` filled in."""
    review_by = record.review_by or today + REVIEW_AFTER
    if review_by < today:
        raise BadInput(f"review_by is {review_by}, which has passed. Nothing was approved.")
    return record.model_copy(update={"review_by": review_by})


def repeats_approval(latest: Decision, record: Record, by: str, seen: SeenDecision | None) -> bool:
    if not seen or latest.decision_id == seen.decision_id or not latest.in_force:
        return False
    return latest.approved_by == by and all(getattr(latest, key) == value for key, value in record)


def repeats_revocation(latest: Decision, by: str, why: str, seen: SeenDecision | None) -> bool:
    if not seen or latest.decision_id != seen.decision_id:
        return False
    return (latest.revoked_by, latest.why_revoked) == (by, why)


def refuse_if_stale(latest: Decision | None, seen: SeenDecision | None) -> None:
    if not latest or seen in (None, SeenDecision.of(latest)):
        return
    if latest.state == "revoked":
        news = f"{latest.revoked_by} revoked decision {latest.decision_id}: {latest.why_revoked}"
    else:
        news = (
            f"{latest.approved_by} approved decision {latest.decision_id}, "
            f"with threshold {threshold(latest.chosen_threshold)}: {latest.why}"
        )
    raise BadInput(f"Nothing was saved. Since this page was opened, {news}")


def cautions(record: Record, figures: SweepRow) -> list[str]:
    """Where the evidence does not bear the record out."""
    found = []
    if figures.recall is None:
        found.append("The holdout has no learner who was at risk, so nothing shows what this threshold will do.")
    if gate.short_of_recall(record.min_recall, figures.recall):
        found.append(f"The holdout's recall is {percent(figures.recall)}, which is under min_recall: nights will stop.")
    if gate.too_many_flags(record.max_flagged, figures.flagged_tonight or 0):
        found.append(
            f"{figures.flagged_tonight} enrolments reach this threshold. A night with over max_flagged new ones stops."
        )
    return found
