"""What one reviewer may see. Each call keeps to their caseload."""

from collections.abc import Sequence

from threshold_core.api.session import Session
from threshold_core.casework import routes, sight
from threshold_core.casework.search import words_of
from threshold_core.domain.case import Story
from threshold_core.domain.caseload import (
    Caseload,
    Contact,
    ContactPage,
    HistoryMark,
    Listing,
    QueueFigures,
    QueuePage,
    QueueView,
    Whose,
)
from threshold_core.domain.errors import Forbidden, NotFound
from threshold_core.domain.staff import StaffMember
from threshold_core.store import caseloads, contact_lists, queues, reach, reviews, staff, stories

OUT_OF_REACH = "There is no such learner among yours."


def caseload_of(session: Session, member: StaffMember) -> Caseload:
    if not routes.sees_further(member):
        return routes.caseload(member, [], [])
    return routes.caseload(member, caseloads.routes_in_use(session.db), staff.reviewers(session.db))


def require_reviewer(caseload: Caseload) -> None:
    if not caseload.member.is_reviewer:
        raise Forbidden("Only a reviewer can see this. A tutor can refer a learner.")


def require_approver(caseload: Caseload) -> None:
    if not caseload.is_approver:
        raise Forbidden("Only an approver can do this.")


def history_mark(session: Session) -> HistoryMark:
    return reviews.history_mark(session.db)


def as_seen(session: Session, caseload: Caseload, wholes: Sequence[Story]) -> list[Story]:
    theirs = set(caseload.routes)
    are_shared = any(sight.with_colleagues(whole, theirs) for whole in wholes)
    reviewers = staff.reviewers(session.db) if are_shared else []
    return [sight.as_seen(whole, theirs, reviewers) for whole in wholes]


def _stories(session: Session, caseload: Caseload, learner_keys: Sequence[int]) -> list[Story]:
    return as_seen(session, caseload, stories.of(session.db, learner_keys))


def with_sharers(session: Session, caseload: Caseload, seen: Sequence[Story]) -> list[Story]:
    """For the pages from which a learner is contacted."""
    reviewers = staff.reviewers(session.db)
    return [sight.with_sharers(story, caseload.username, reviewers) for story in seen]


def within_reach(session: Session, caseload: Caseload, whole: Story) -> Story:
    [seen] = as_seen(session, caseload, [whole])
    if not seen.concerns and not reach.seats(session.db, reach.as_reviewer(caseload), [whole.learner.learner_key]):
        raise NotFound(OUT_OF_REACH)
    return seen


def story(session: Session, caseload: Caseload, learner_key: int) -> Story:
    found = stories.of(session.db, [learner_key])
    if not found:
        raise NotFound(OUT_OF_REACH)
    return within_reach(session, caseload, found[0])


def _routes_of(caseload: Caseload, whose: Whose) -> list[str]:
    return {"": caseload.routes, "mine": caseload.own, "nobodys": caseload.unclaimed}[whose]


def queue(session: Session, caseload: Caseload, view: QueueView, *, size: int) -> QueuePage:
    theirs, last = _routes_of(caseload, view.whose), size * view.page
    keys = queues.head(session.db, theirs, view.tab, view.course, last + 1)
    still_open = [each for each in _stories(session, caseload, keys[last - size : last]) if each.case]
    return QueuePage(still_open, has_more=len(keys) > last)


def queue_figures(session: Session, caseload: Caseload, whose: Whose = "") -> QueueFigures:
    """Unlike a page of the queue, this takes longer the more cases there are."""
    return queues.figures(session.db, _routes_of(caseload, whose))


def search(session: Session, caseload: Caseload, text: str, *, most: int) -> list[Story]:
    """Any learner within reach, with or without a case."""
    keys = reach.find(session.db, reach.as_reviewer(caseload), words_of(text), most=most)
    return _stories(session, caseload, keys)


def cases_after(session: Session, caseload: Caseload, after: int, most: int) -> list[Story]:
    """For a program that reads them all: by learners' keys, so that none is skipped when another is settled."""
    require_reviewer(caseload)
    return _stories(session, caseload, queues.due_after(session.db, caseload.routes, after, most))


def contacts_after(session: Session, caseload: Caseload, after: int, most: int) -> list[Contact]:
    require_reviewer(caseload)
    return contact_lists.after(session.db, caseload.routes, after, most)


def contacts(session: Session, caseload: Caseload, *, page: int, size: int) -> ContactPage:
    """Those whom nobody has tried come first."""
    rows, total = contact_lists.in_turn(session.db, caseload.routes, skip=size * (page - 1), size=size)
    shown = {contact.learner_key: contact for contact in rows}
    found = with_sharers(session, caseload, _stories(session, caseload, list(shown)))
    pairs = [(shown[each.learner.learner_key], each) for each in found]
    return ContactPage(pairs, total)


def contact_listing(session: Session, caseload: Caseload) -> Listing:
    return contact_lists.to_take_away(session.db, caseload.routes)
