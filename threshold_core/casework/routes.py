"""Which flags reach whom. A flag has one route, and reaches the staff who have it among theirs."""

from collections.abc import Sequence

from threshold_core.domain.caseload import Caseload, StaffMember

EVERY_COURSE = "course:*"


def _reaches(route: str, routes: Sequence[str] | set[str]) -> bool:
    return route in routes or (route.startswith("course:") and EVERY_COURSE in routes)


def sees_further(member: StaffMember) -> bool:
    """Whether their caseload depends on the routes in use, and on the rest of the staff."""
    return member.is_approver or EVERY_COURSE in member.routes


def caseload(member: StaffMember, in_use: Sequence[str], staff: Sequence[StaffMember]) -> Caseload:
    own, taken = set(member.routes), {route for each in staff for route in each.routes}
    own |= {route for route in in_use if _reaches(route, own)}
    unclaimed = [route for route in in_use if member.is_approver and not _reaches(route, taken)]
    return Caseload(member.username, member.is_approver, sorted(own), unclaimed)
