"""What one member of staff may see and do. Each call keeps to their caseload."""

from datetime import date

from threshold_core.api import reviewing
from threshold_core.api.session import Session
from threshold_core.casework import routes
from threshold_core.domain.caseload import (
    Caseload,
    Contact,
    EnrolmentStory,
    HistoryMark,
    LearnerStory,
    Listing,
    QueuePage,
    QueueView,
)
from threshold_core.domain.dates import day_number
from threshold_core.domain.decision import SeenDecision
from threshold_core.domain.errors import BadInput, Forbidden, NotFound, Unusable
from threshold_core.domain.flag import Flag, FlagRecord, ReviewRequest
from threshold_core.domain.staff import StaffMember
from threshold_core.store import caseloads, decisions, learners, opt_outs, partitions, reviews, staff, status
from threshold_core.store.database import Database

NO_SUCH_FLAG = "There is no such flag in your caseload."


def caseload_of(session: Session, member: StaffMember) -> Caseload:
    if not routes.sees_further(member):
        return routes.caseload(member, [], [])
    return routes.caseload(member, caseloads.routes_in_use(session.db), staff.reviewers(session.db))


def require_approver(caseload: Caseload) -> None:
    if not caseload.is_approver:
        raise Forbidden("Only an approver can do this.")


def history_mark(session: Session) -> HistoryMark:
    decision = SeenDecision.of(decisions.latest(session.db))
    return HistoryMark(reviews.last_entry(session.db), decision.decision_id, decision.revoked)


def queue(session: Session, caseload: Caseload, view: QueueView, *, size: int) -> QueuePage:
    theirs = {"": caseload.routes, "mine": caseload.own, "nobodys": caseload.unclaimed}[view.whose]
    return caseloads.queue(session.db, theirs, view, size=size)


def flag(session: Session, caseload: Caseload, flag_id: int) -> Flag | None:
    return caseloads.flag_within(session.db, flag_id, caseload.routes)


def review(session: Session, caseload: Caseload, flag_id: int, request: ReviewRequest) -> Flag:
    if caseloads.route_of(session.db, flag_id) not in caseload.routes:
        raise NotFound(NO_SUCH_FLAG)
    return reviewing.review(session, flag_id, request)


def assign(session: Session, caseload: Caseload, flag_id: int, to: str) -> None:
    """A flag that reaches nobody."""
    require_approver(caseload)
    member = staff.member(session.db, to)
    if not member:
        raise Unusable(f"{to} is not a reviewer.")
    route = caseloads.assign(session.db, flag_id, member.username, caseload.unclaimed)
    if not route:
        raise NotFound(NO_SUCH_FLAG)
    if route != f"user:{member.username}":
        raise BadInput(f"Nothing was saved. This flag now goes to {route.replace(':', ' ', 1)}.")


def contacts(session: Session, caseload: Caseload, *, limit: int) -> list[Contact]:
    """The longest waiting first."""
    return caseloads.contacts(session.db, caseload.routes, limit=limit)


def contact_listing(session: Session, caseload: Caseload) -> Listing:
    return caseloads.contact_listing(session.db, caseload.routes)


def _enrolment_story(db: Database, flags: list[tuple[Flag, FlagRecord]], until: date) -> EnrolmentStory:
    key = flags[0][0].enrolment_key
    run, scores = learners.run_dates(db, key), learners.scores_over_time(db, key)
    start = run.starts_on or min(scores, default=until)
    days = (min(until, run.ends_on or until) - start).days
    activity, points = partitions.activity_of(db, key), None
    if activity is not None:
        daily = activity.groupby(activity["date"] - day_number(start))["count"].sum()
        points = [(day, amount) for day, amount in zip(daily.index, daily, strict=True) if 0 <= day < days]
    by_day = [((as_of - start).days, score) for as_of, score in scores.items()]
    return EnrolmentStory(flags, run.starts_on is not None, days, by_day, points)


def learner_story(session: Session, caseload: Caseload, learner_key: int) -> LearnerStory:
    db = session.db
    with db.snapshot():
        flags, night = learners.flags(db, learner_key, caseload.routes), status.latest_night(db)
        if not flags or not night:
            raise NotFound("No such learner has reached your queue.")
        by_enrolment: dict[int, list[tuple[Flag, FlagRecord]]] = {}
        for each, record in flags:
            by_enrolment.setdefault(each.enrolment_key, []).append((each, record))
        enrolments = [_enrolment_story(db, theirs, night.as_of) for theirs in by_enrolment.values()]
        return LearnerStory(flags[0][0], enrolments, opt_outs.history(db, learner_key))
