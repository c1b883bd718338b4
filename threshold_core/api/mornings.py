"""Who has new cases, for the morning email."""

from collections.abc import Callable

from threshold_core.api.session import Session
from threshold_core.casework import routes
from threshold_core.domain.team import Morning
from threshold_core.store import announcements, caseloads, staff


def announce(session: Session, send: Callable[[Morning], bool]) -> None:
    """`send` says whether the email went. If it did not, those cases are still new the next time."""
    db = session.db
    in_use, reviewers = caseloads.routes_in_use(db), staff.reviewers(db)
    for member in reviewers:
        if member.email:
            morning = announcements.morning(db, routes.caseload(member, in_use, reviewers))
            if not morning.new_cases or send(morning):
                announcements.remember(db, morning)
