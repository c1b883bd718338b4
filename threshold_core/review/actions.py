"""What a reviewer can do with a flag, and when a reviewed enrolment may be flagged again."""

from datetime import date, timedelta
from typing import Literal

from threshold_core.errors import BadInput, stated
from threshold_core.store import reviews
from threshold_core.store.database import Database, Row

Action = Literal["confirm", "dismiss", "snooze", "contacted", "do-not-contact"]

REST_DAYS = 28
MATERIAL_RISE = 0.1
SNOOZE = timedelta(days=7)
MAX_NOTE = 10_000


def review(
    db: Database,
    flag_id: int,
    action: Action,
    *,
    by: str,
    today: date,
    note: str | None = None,
    until: date | None = None,
    corrects: bool = False,
) -> Row:
    """A reviewer may revise their own entry. Overriding another's needs `corrects`, so that a race has one winner."""
    by = stated(by, "--by")
    if len(note or "") > MAX_NOTE or "\0" in (note or ""):
        raise BadInput(f"A note is plain text of at most {MAX_NOTE:,} characters.")
    if until and (action != "snooze" or until <= today):
        raise BadInput("Only a snooze takes a date, and it must be after today.")
    if not 0 < flag_id < 2**63:
        raise BadInput(f"There is no flag {flag_id}.")
    until = (until or today + SNOOZE) if action == "snooze" else None
    with db.transaction():
        return reviews.add(db, flag_id, action, by=by, note=note or None, until=until, corrects=corrects)
