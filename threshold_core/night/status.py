"""Where things stand, for people and for monitors."""

from typing import Any

from threshold_core.decision import gate
from threshold_core.settings import Settings, home
from threshold_core.store import decisions, publishing, status
from threshold_core.store.database import Database, printable_url


def current_status(db: Database, settings: Settings) -> dict[str, Any]:
    with db.snapshot():
        decision, last = decisions.latest(db), status.last_night(db)
        lapse = gate.lapse(decision)
        warnings = [f"{lapse}. {gate.HOW_TO_DECIDE}" if lapse else decision and gate.expiry_warning(decision)]
        return {
            "home": str(home()),
            "database_url": printable_url(),
            "data": status.data(db),
            "awaiting_results": status.awaiting_results(db, settings.today()),
            "last_night": last,
            "published_night": publishing.latest_night(db),
            "decision": decision,
            "flags": status.queue(db),
            "warnings": [warning for warning in warnings + (last["warnings"] if last else []) if warning],
        }
