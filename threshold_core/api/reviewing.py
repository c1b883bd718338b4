"""Making entries about learners. With a caseload, a call keeps to what that member of staff may see and do."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from threshold_core.api import caseloads
from threshold_core.api.session import Session
from threshold_core.casework import entries, repeats, spreadsheet
from threshold_core.domain.case import REVIEWS, Receipt, Request, Row, Story
from threshold_core.domain.caseload import Caseload
from threshold_core.domain.errors import NO_SUCH_ID, BadInput, Forbidden, NotFound, Refused, Unusable, stated
from threshold_core.domain.source import Spelling
from threshold_core.store import learners, opt_outs, reach, referrals, requests, reviews, stories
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
        raise Unusable(f"This learner is not in {request.course}.")
    in_the_case = {concern.enrolment_key for concern in seen.case}
    chosen = max(choices, key=lambda each: each.enrolment_key in in_the_case)
    return referrals.add(db, chosen.enrolment_key, by=request.by, note=request.note)


def _lift(db: Database, request: Request, learner_key: int, only: int | None = None) -> int:
    lift_id = opt_outs.lift(db, learner_key, by=request.by, note=request.note, only=only)
    if not lift_id:
        raise BadInput("That opt-out has been lifted." if only else "This learner is not marked do-not-contact.")
    return lift_id


def _undo(db: Database, request: Request, seen: Story) -> int:
    entry, key = entries.to_undo(request, seen), seen.learner.learner_key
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
            return _undo(db, request, seen)
        case "refer":
            return _refer(db, request, seen, caseload)
    return reviews.add(db, key, request)


def _enter(session: Session, request: Request, whole: Story, caseload: Caseload | None, today: date) -> int:
    """The learner is locked. Returns the entry's id."""
    request, seen = entries.checked(request, today), whole
    if caseload and request.action == "refer":
        [seen] = caseloads.as_seen(session, caseload, [whole])
    elif caseload:
        seen = caseloads.within_reach(session, caseload, whole)
    if made := repeats.already_made(request, whole, today):
        return made.entry_id
    repeats.refuse_if_stale(request, seen)
    return _write(session.db, request, whole, seen, caseload)


def _require_a_role_for(request: Request, caseload: Caseload | None) -> None:
    if caseload and not caseload.member.is_reviewer and request.action != "refer":
        raise Forbidden("A tutor can refer a learner. Only a reviewer can do this.")


def enter(session: Session, learner_key: int, request: Request, caseload: Caseload | None = None) -> int:
    """Returns the id of the entry, which for a repeated request is the one that was made before."""
    db = session.db
    _require_a_role_for(request, caseload)
    with db.transaction():
        reviews.lock_learners(db, [learner_key])
        found = stories.of(db, [learner_key])
        if not found:
            raise NotFound(caseloads.OUT_OF_REACH)
        return _enter(session, request, found[0], caseload, session.settings.today())


def learner_of_flag(session: Session, flag_id: int) -> int:
    learner_key = reviews.learner_of_flag(session.db, flag_id)
    if not learner_key:
        raise BadInput(f"There is no flag {flag_id}.")
    return learner_key


def story(session: Session, learner_key: int) -> Story:
    [found] = stories.of(session.db, [learner_key])
    return found


def _enter_rows(session: Session, rows: Sequence[Row], keys: dict[str, int], caseload: Caseload | None) -> list[int]:
    db, entry_ids = session.db, []
    reviews.lock_learners(db, keys.values())
    today = session.settings.today()
    untouched = {each.learner.learner_key: each for each in stories.of(db, list(keys.values()))}
    for row in rows:
        try:
            _require_a_role_for(row.request, caseload)
            if row.learner_id not in keys:
                raise NotFound(caseloads.OUT_OF_REACH if caseload else NO_SUCH_ID)
            key, request = keys[row.learner_id], row.request
            if key not in untouched:  # an earlier row has checked what its maker saw, and has added to it
                request = replace(request, seen_entry=None)
            whole = untouched.pop(key, None) or story(session, key)
            entry_ids.append(_enter(session, request, whole, caseload, today))
        except (BadInput, Refused) as error:
            raise type(error)(f"{row.place} ({row.learner_id}): {error} Nothing was stored.") from None
    return entry_ids


def _hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _content_of(rows: Sequence[Row]) -> str:
    return _hash([(row.learner_id, row.request) for row in rows])


def enter_many(session: Session, rows: Sequence[Row], request_key: str, caseload: Caseload | None = None) -> Receipt:
    """Stored whole or not at all, in the rows' order, and only once for each `request_key` of their maker's."""
    db, by, content = session.db, rows[0].request.by, _content_of(rows)
    with db.transaction():
        if earlier := requests.find(db, by, _hash(request_key)):
            if earlier.content_key != content:
                raise Unusable("This key has been used for other entries. Give each request a key of its own.")
            return Receipt(earlier.entry_ids, is_repeat=True)
        ids = {row.learner_id for row in rows}
        known = learners.with_ids(db, ids | set(map(spreadsheet.as_it_was, ids)))
        found = {each: known.get(each) or known.get(spreadsheet.as_it_was(each)) for each in ids}
        keys = {learner_id: learner.learner_key for learner_id, learner in found.items() if learner}
        entry_ids = _enter_rows(session, rows, keys, caseload)
        requests.save(db, by, _hash(request_key), requests.Stored(content, entry_ids), keys.values())
    return Receipt(entry_ids, is_repeat=False)


def enter_file(session: Session, path: Path, spelling: Spelling, *, by: str, corrects: bool = False) -> Receipt:
    """The same entries again on the same day are a repeat. On another day they are further attempts."""
    from threshold_core.sources.formats.entries import read_entries

    rows = read_entries(path, spelling, by=stated(by, "--by"), corrects=corrects)
    return enter_many(session, rows, f"{session.settings.today()} {_content_of(rows)}")
