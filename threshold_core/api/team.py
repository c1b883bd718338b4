"""What the lead sees of the whole team, and how they move work within it. It names no learner."""

import hashlib

from threshold_core.api.caseloads import require_approver
from threshold_core.api.session import Session
from threshold_core.casework import routes
from threshold_core.domain.caseload import Caseload
from threshold_core.domain.display import count
from threshold_core.domain.errors import BadInput, NotFound, Stale, Unusable
from threshold_core.domain.staff import StaffMember
from threshold_core.domain.team import Assignment, Move, Team
from threshold_core.store import assignments, caseloads, queues, requests, staff, workloads
from threshold_core.store.database import Database

ASSIGNMENTS_SHOWN = 20


def overview(session: Session, caseload: Caseload) -> Team:
    require_approver(caseload)
    db = session.db
    with db.snapshot():
        in_use, reviewers = caseloads.routes_in_use(db), staff.reviewers(db)
        desks = [sorted(set(routes.own(member, in_use)) & set(in_use)) for member in reviewers]
        *each, nobodys, total = workloads.of(db, [*desks, routes.unclaimed(in_use, reviewers), in_use])
        by_reviewer = {member.username: work for member, work in zip(reviewers, each, strict=True)}
        return Team(by_reviewer, nobodys, total, workloads.courses(db), assignments.latest(db, most=ASSIGNMENTS_SHOWN))


def reviewers(session: Session) -> list[str]:
    return [member.username for member in staff.reviewers(session.db)]


def _reviewer(db: Database, username: str) -> StaffMember:
    member = staff.member(db, username)
    if not member or not member.is_reviewer:
        raise Unusable(f"{username} is not a reviewer." if username else "Choose whom to give them to.")
    return member


def _refuse_if_stale(db: Database, by: str, seen_entry: int) -> None:
    unseen = assignments.latest(db, most=ASSIGNMENTS_SHOWN, after=seen_entry)
    news = [each for each in unseen if each.assigned_by != by and not each.undone_by]
    if news:
        said = "; ".join(f"{it.assigned_by} gave {count(it.learners, 'learner')} to {it.assigned_to}" for it in news)
        raise Stale(f"Nothing was saved. Since this page was opened, {said}.")


def _assign(db: Database, caseload: Caseload, move: Move) -> int:
    to, in_use, team = _reviewer(db, move.to).username, caseloads.routes_in_use(db), staff.reviewers(db)
    if move.ticked:
        theirs = caseload.routes
    elif move.source:
        theirs = routes.own(_reviewer(db, move.source), in_use)
    else:
        theirs = routes.unclaimed(in_use, team)
    if move.source == to:
        raise Unusable(f"They are {to}'s already. Choose another reviewer.")
    keys = list(move.ticked) or None
    if move.most:
        active, silent = (queues.head(db, theirs, tab, move.course, move.most) for tab in ("waiting", "silent"))
        keys = [*active, *silent][: move.most]
    moving = assignments.moving(db, theirs, move.course, keys, to=to)
    if not moving.learners:
        raise BadInput("Nothing was saved, because there is nobody there to move.")
    had_them = {name for route in moving.routes for name in routes.reached_by(route, team)}
    return assignments.add(db, moving, taken_from=sorted(had_them - {to}), to=to, by=caseload.username)


def assign(session: Session, caseload: Caseload, move: Move, *, seen_entry: int) -> int:
    """Returns the assignment's id. The same move from the same page is made once."""
    require_approver(caseload)
    db, by = session.db, caseload.username
    request_key = hashlib.sha256(repr((seen_entry, move)).encode()).hexdigest()
    with db.transaction():
        if earlier := requests.find(db, by, [request_key]):
            return earlier.entry_ids[0]
        assignments.await_turn(db)
        _refuse_if_stale(db, by, seen_entry)
        assignment_id = _assign(db, caseload, move)
        requests.save(db, by, request_key, requests.Stored(request_key, [assignment_id]))
    return assignment_id


def assignment(session: Session, caseload: Caseload, assignment_id: int) -> Assignment | None:
    return assignments.get(session.db, assignment_id) if caseload.is_approver else None


def undo(session: Session, caseload: Caseload, assignment_id: int) -> None:
    """Safe to repeat. A learner who has been assigned again since stays where they are."""
    require_approver(caseload)
    with session.db.transaction():
        assignments.await_turn(session.db)
        if not assignments.get(session.db, assignment_id):
            raise NotFound("There is no such assignment.")
        assignments.undo(session.db, assignment_id, by=caseload.username)
