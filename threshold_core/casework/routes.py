"""Which concerns reach whom. A flag or a referral has one route, and reaches the reviewers who have it among theirs.

A route is `user:NAME` for an enrolment that was assigned, else `reviewer:VALUE`, else `course:CODE`.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from threshold_core.domain.caseload import Caseload
from threshold_core.domain.staff import StaffMember

EVERY_COURSE = "course:*"


def _reaches(route: str, routes: Collection[str]) -> bool:
    return route in routes or (route.startswith("course:") and EVERY_COURSE in routes)


def reached_by(route: str, reviewers: Sequence[StaffMember]) -> list[str]:
    return [member.username for member in reviewers if _reaches(route, member.routes)]


def sees_further(member: StaffMember) -> bool:
    """Whether their caseload depends on the routes in use, and on the rest of the staff."""
    return member.is_approver or (member.is_reviewer and EVERY_COURSE in member.routes)


def shares_of_work(by_route: Mapping[str, int], reviewers: Sequence[StaffMember]) -> dict[str | None, float]:
    """By username, from the busiest. Staff who have the same route share it evenly, and None stands for nobody."""
    shares: defaultdict[str | None, float] = defaultdict(float)
    total = sum(by_route.values())
    for route, enrolments in by_route.items():
        reached: list[str | None] = [*reached_by(route, reviewers)]
        for name in reached or [None]:
            shares[name] += enrolments / total / max(len(reached), 1)
    return dict(sorted(shares.items(), key=lambda item: (-item[1], item[0] or "")))


def own(member: StaffMember, in_use: Sequence[str]) -> list[str]:
    routes = set(member.routes) if member.is_reviewer else set()
    return sorted(routes | {route for route in in_use if _reaches(route, routes)})


def unclaimed(in_use: Sequence[str], reviewers: Sequence[StaffMember]) -> list[str]:
    taken = {route for member in reviewers for route in member.routes}
    return [route for route in in_use if not _reaches(route, taken)]


def caseload(member: StaffMember, in_use: Sequence[str], reviewers: Sequence[StaffMember]) -> Caseload:
    return Caseload(member, own(member, in_use), unclaimed(in_use, reviewers) if member.is_approver else [])
