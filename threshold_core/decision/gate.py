"""The gate: which decision is in force, and what to do when none is."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from threshold_core.display import threshold
from threshold_core.errors import BadInput, Refused, stated
from threshold_core.store import decisions
from threshold_core.store.database import Database, Row

WARN_DAYS = 14
HOW_TO_DECIDE = "Look at `threshold sweep`, write a record, then run `threshold approve --record FILE --by NAME`."


def in_force(db: Database) -> Row | None:
    decision = decisions.latest(db)
    return decision if decision and decision["state"] == "in force" else None


def lapse(decision: Row | None) -> str | None:
    """Why no decision is in force, given the latest one."""
    if not decision:
        return "No decision has been recorded"
    if decision["state"] == "revoked":
        return f"Decision {decision['decision_id']} was revoked by {decision['revoked_by']}"
    if decision["state"] == "expired":
        return f"Decision {decision['decision_id']} expired after {decision['review_by']}"
    if decision["state"] == "outdated":
        return f"Decision {decision['decision_id']} was made for another meaning of the outcome"
    return None


def require(db: Database) -> Row:
    decision = decisions.latest(db)
    if not decision or lapse(decision):
        raise Refused(f"{lapse(decision)}, so no flags were written. {HOW_TO_DECIDE}")
    return decision


def expiry_warning(decision: Row) -> str | None:
    left = (decision["review_by"] - datetime.now(ZoneInfo(decision["time_zone"])).date()).days
    if decision["state"] != "in force" or left > WARN_DAYS:
        return None
    return (
        f"Decision {decision['decision_id']} is due for review by {decision['review_by']}; "
        f"after that no flags are written. {HOW_TO_DECIDE}"
    )


def stale_warning(db: Database, decision: Row, night_id: int) -> str | None:
    if decision["state"] != "in force" or decisions.same_inputs(db, decision["sweep_id"], night_id):
        return None
    return (
        f"Decision {decision['decision_id']} was made on a model with other columns, so its threshold may "
        f"no longer mean the same. {HOW_TO_DECIDE}"
    )


@dataclass(frozen=True)
class Seen:
    """The latest decision as a page showed it."""

    decision_id: int = 0
    revoked: bool = False

    @staticmethod
    def of(decision: Row | None) -> "Seen":
        return Seen(decision["decision_id"], decision["state"] == "revoked") if decision else Seen()


def refuse_if_unseen(decision: Row | None, seen: Seen | None) -> None:
    if not decision or seen in (None, Seen.of(decision)):
        return
    news = (
        f"{decision['revoked_by']} revoked decision {decision['decision_id']}: {decision['why_revoked']}"
        if decision["state"] == "revoked"
        else f"{decision['approved_by']} approved decision {decision['decision_id']}, "
        f"with threshold {threshold(decision['chosen_threshold'])}: {decision['why']}"
    )
    raise BadInput(f"Nothing was saved. Since this page was opened, {news}")


def revoke(db: Database, *, by: str, why: str, seen: Seen | None = None) -> int:
    by, why = stated(by, "--by"), stated(why, "--why")
    with db.exclusive():
        decision = decisions.latest(db)
        if (
            seen
            and decision
            and (decision["decision_id"], decision["revoked_by"], decision["why_revoked"])
            == (seen.decision_id, by, why)
        ):
            return seen.decision_id  # the same request again
        refuse_if_unseen(decision, seen)
        if not decision or decision["state"] == "revoked":
            raise Refused(f"{lapse(decision)}, so there is nothing to revoke.")
        decisions.revoke(db, decision["decision_id"], by, why)
    return int(decision["decision_id"])
