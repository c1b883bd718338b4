"""Making entries about learners. With a caseload, a call keeps to what that member of staff may see and do."""

from dataclasses import replace
from datetime import date

from threshold_core.api import caseloads, rights
from threshold_core.api.session import Session
from threshold_core.casework import entries, repeats
from threshold_core.domain.case import REVIEWS, Entered, FlagAfterwards, Request, Story
from threshold_core.domain.caseload import Caseload
from threshold_core.domain.errors import BadInput, Forbidden, NotFound, Unusable
from threshold_core.domain.phrases import what_came_of
from threshold_core.store import learners, opt_outs, reach, referrals, reviews, stories
from threshold_core.store.database import Database


def _refer(db: Database, request: Request, seen: Story, caseload: Caseload | None) -> int:
    """It goes with the case, if there is one, so that it reaches the same reviewer."""
    key = seen.learner.learner_key
    choices = learners.enrolments(db, key)
    if caseload:
        seats = reach.seats(db, reach.as_tutor(caseload), [key]) + reach.seats(db, reach.as_reviewer(caseload), [key])
        choices = [each for each in choices if each.enrolment_key in {seat.enrolment_key for seat in seats}]
    if not choices:
        raise NotFound(caseloads.OUT_OF_REACH)
    if request.course:
        choices = [each for each in choices if each.course.lower() == request.course.strip().lower()]
    if not choices:
        raise Unusable(f"{request.course} is not among the courses in which you can refer this learner.")
    in_the_case = {concern.enrolment_key for concern in seen.case}
    chosen = max(choices, key=lambda each: each.enrolment_key in in_the_case)
    return referrals.add(db, chosen.enrolment_key, by=request.by, note=request.note)


def _lift(db: Database, request: Request, learner_key: int, only: int | None = None) -> int:
    lift_id = opt_outs.lift(db, learner_key, by=request.by, note=request.note, only=only)
    if not lift_id:
        raise BadInput("That opt-out has been lifted." if only else "This learner is not marked do-not-contact.")
    return lift_id


def _undo(db: Database, request: Request, seen: Story, caseload: Caseload | None) -> int:
    entry, key = entries.to_undo(request, seen, may_undo_any=not caseload), seen.learner.learner_key
    if entry.action == "do-not-contact":
        return _lift(db, request, key, only=entry.entry_id)
    return reviews.add(db, key, replace(request, entry_id=entry.entry_id))


def _write(db: Database, request: Request, whole: Story, seen: Story, caseload: Caseload | None) -> int:
    key = whole.learner.learner_key
    if request.action in REVIEWS:
        concerns = entries.to_review(request, seen)
        return reviews.add(db, key, replace(request, corrects=entries.may_override(request, concerns)), concerns)
    match request.action:
        case "contacted":
            return reviews.add(db, key, request, entries.to_contact(request, whole))
        case "do-not-contact" if request.flag_id and whole.flag(request.flag_id).status in entries.REVIEWABLE:
            return reviews.add(db, key, request, [whole.flag(request.flag_id)])
        case "do-not-contact":
            return opt_outs.record(db, key, by=request.by, note=request.note)
        case "may-contact":
            return _lift(db, request, key)
        case "undo":
            return _undo(db, request, seen, caseload)
        case "refer":
            return _refer(db, request, seen, caseload)
    return reviews.add(db, key, request)


def _takes_back_a_referral(request: Request, whole: Story) -> bool:
    entry = whole.entry(request.entry_id)
    return request.action == "undo" and entry is not None and entry.action == "refer" and entry.is_by(request.by)


def _take_back(db: Database, request: Request, whole: Story) -> int:
    """Whoever made a referral may, though the learner is not in their caseload. It tells them nothing else."""
    earlier = [entry.entry_id for entry in whole.entries if entry.undoes == request.entry_id]
    return earlier[0] if earlier else reviews.add(db, whole.learner.learner_key, request)


def enter_locked(session: Session, request: Request, whole: Story, caseload: Caseload | None, today: date) -> int:
    """Call it in the transaction that locked the learner and then read their story. Returns the entry's id."""
    request, seen = entries.checked(request, today), whole
    if caseload and request.action == "refer":
        [seen] = caseloads.as_seen(session, caseload, [whole])
    elif caseload and _takes_back_a_referral(request, whole):
        return _take_back(session.db, request, whole)
    elif caseload and not caseload.member.is_reviewer:
        raise NotFound(caseloads.OUT_OF_REACH)
    elif caseload:
        seen = caseloads.within_reach(session, caseload, whole)
    if made := repeats.already_made(request, whole, today):
        return made.entry_id
    repeats.refuse_if_stale(request, seen)
    return _write(session.db, request, whole, seen, caseload)


def require_a_role_for(request: Request, caseload: Caseload | None) -> None:
    if caseload and not caseload.member.is_reviewer and request.action not in ("refer", "undo"):
        raise Forbidden("A tutor can refer a learner, and undo that. Only a reviewer can do this.")


def enter(session: Session, learner_key: int, request: Request, caseload: Caseload | None = None) -> int:
    """Returns the id of the entry, which for a repeated request is the one that was made before."""
    db = session.db
    require_a_role_for(request, caseload)
    with db.transaction():
        reviews.lock_learners(db, [learner_key])
        found = stories.of(db, [learner_key])
        if not found:
            raise NotFound(caseloads.OUT_OF_REACH)
        return enter_locked(session, request, found[0], caseload, session.settings.today())


def _learner_of_flag(session: Session, flag_id: int) -> int:
    learner_key = reviews.learner_of_flag(session.db, flag_id)
    if not learner_key:
        raise BadInput(f"There is no flag {flag_id}.")
    return learner_key


def story(session: Session, learner_key: int) -> Story:
    [found] = stories.of(session.db, [learner_key])
    return found


def enter_about(session: Session, learner_id: str | None, request: Request) -> Entered:
    """About the learner with that id, or else about the learner of the request's flag."""
    if learner_id is None:
        learner_key = _learner_of_flag(session, request.flag_id or 0)
    else:
        learner_key = rights.find_learner(session, learner_id).learner_key
    entry_id = enter(session, learner_key, request)
    now = story(session, learner_key)
    entry, flag = now.entry(entry_id), None
    assert entry
    message = what_came_of(entry, now)
    if request.flag_id:
        named = now.flag(request.flag_id)
        flag = FlagAfterwards(request.flag_id, named.status, named.snoozed_until)
        message += (
            f" Flag {flag.flag_id} is {'still waiting for a place' if flag.status == 'waiting' else flag.status}."
        )
    return Entered(now.learner.learner_id, entry_id, now.do_not_contact, bool(now.listed), flag, message)
