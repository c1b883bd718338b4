"""Where things stand, for people and for monitors."""

from datetime import UTC, datetime, timedelta
from typing import Any

from threshold_core.decision import gate
from threshold_core.settings import Settings, home
from threshold_core.store import decisions, status
from threshold_core.store.database import Database, Row, printable_url

IDLE = "Course runs are under way, and nobody in them is left to score. Check the export's outcomes and dates."


def standing(db: Database) -> Row:
    """The decision, the queue's date, and anything that staff should know before they trust it."""
    decision, health, night = decisions.latest(db), status.health(db), status.latest_night(db)
    lapse = gate.lapse(decision)
    warnings = [
        health["failure"] and f"The night failed at {health['failed_at']:%F %R %Z}: {health['failure']}",
        *(run["message"] for run in health["held"]),
        health["idle"] and IDLE,
        *health["warnings"],
        f"{lapse}, so no flags are written or shown. {gate.HOW_TO_DECIDE}" if lapse else None,
        decision and gate.expiry_warning(decision),
        decision
        and night
        and night["decision_id"] == decision["decision_id"]
        and gate.stale_warning(db, decision, night["night_id"]),
    ]
    return {
        "decision": decision,
        "published_night": night,
        "last_good_night_at": health["last_good_night_at"],
        "held": health["held"],
        "drift": health["drift"],
        "warnings": [warning for warning in warnings if warning],
    }


def current_status(db: Database, settings: Settings) -> dict[str, Any]:
    with db.snapshot():
        return {
            "home": str(home()),
            "database_url": printable_url(),
            "data": status.data(db),
            "awaiting_results": status.awaiting_results(db, settings.today()),
            "flags": status.queue(db),
            "outcomes": status.outcomes(db, settings.today()),
            **standing(db),
        }


def is_overdue(now: dict[str, Any], hours: float) -> bool:
    last = now["last_good_night_at"]
    return last is None or (datetime.now(UTC) - last) / timedelta(hours=1) > hours
