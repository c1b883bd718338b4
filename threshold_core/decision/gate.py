"""The gate: which decision is in force, and what to do when none is."""

from datetime import datetime
from zoneinfo import ZoneInfo

from threshold_core.errors import Refused, stated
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


def stale_warning(db: Database, decision: Row, model_id: int) -> str | None:
    if decision["state"] != "in force" or decisions.same_question(db, decision["model_id"], model_id):
        return None
    return (
        f"Decision {decision['decision_id']} was made on a model with other columns or outcomes, so its threshold may "
        f"no longer mean the same. {HOW_TO_DECIDE}"
    )


def revoke(db: Database, *, by: str, why: str) -> int:
    by, why = stated(by, "--by"), stated(why, "--why")
    with db.exclusive():
        decision = decisions.latest(db)
        if not decision or decision["state"] == "revoked":
            raise Refused(f"{lapse(decision)}, so there is nothing to revoke.")
        decisions.revoke(db, decision["decision_id"], by, why)
    return int(decision["decision_id"])
