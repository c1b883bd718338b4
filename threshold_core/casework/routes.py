"""Which flags reach whom. A flag has one route, and reaches the staff who have it among theirs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from threshold_core.domain.caseload import Caseload
from threshold_core.domain.staff import StaffMember

EVERY_COURSE = "course:*"


def _reaches(route: str, routes: Sequence[str] | set[str]) -> bool:
    return route in routes or (route.startswith("course:") and EVERY_COURSE in routes)


def sees_further(member: StaffMember) -> bool:
    """Whether their caseload depends on the routes in use, and on the rest of the staff."""
    return member.is_approver or EVERY_COURSE in member.routes


def shares_of_work(by_route: Mapping[str, int], staff: Sequence[StaffMember]) -> dict[str | None, float]:
    """By username, from the busiest. Staff who have the same route share it evenly, and None stands for nobody."""
    shares: defaultdict[str | None, float] = defaultdict(float)
    total, routes_of = sum(by_route.values()), {member.username: set(member.routes) for member in staff}
    for route, enrolments in by_route.items():
        reached: list[str | None] = [name for name, routes in routes_of.items() if _reaches(route, routes)]
        for name in reached or [None]:
            shares[name] += enrolments / total / max(len(reached), 1)
    return dict(sorted(shares.items(), key=lambda item: (-item[1], item[0] or "")))


def caseload(member: StaffMember, in_use: Sequence[str], staff: Sequence[StaffMember]) -> Caseload:
    own, taken = set(member.routes), {route for each in staff for route in each.routes}
    own |= {route for route in in_use if _reaches(route, own)}
    unclaimed = [route for route in in_use if member.is_approver and not _reaches(route, taken)]
    return Caseload(member.username, member.is_approver, sorted(own), unclaimed)
