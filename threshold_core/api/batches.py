"""Many entries at once, from a file or another system: stored whole or not at all, in their order, and only once."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from threshold_core.api import caseloads, reviewing
from threshold_core.api.session import Session
from threshold_core.casework import entries, spreadsheet
from threshold_core.domain.case import FileReceipt, Receipt, Row
from threshold_core.domain.caseload import Caseload
from threshold_core.domain.errors import NO_SUCH_ID, BadInput, NotFound, Refused, Unusable, stated
from threshold_core.domain.source import Spelling
from threshold_core.store import learners, requests, reviews, stories


def _hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _running_hashes(rows: Sequence[Row], start: str) -> Iterator[str]:
    """Of the first row, of the first two, and so on."""
    for row in rows:
        start = _hash(start, row.learner_id, replace(row.request, by="", corrects=False))
        yield start


def _learner_keys(session: Session, rows: Sequence[Row]) -> dict[str, int]:
    ids = {row.learner_id for row in rows}
    known = learners.with_ids(session.db, ids | set(map(spreadsheet.as_it_was, ids)))
    found = {each: known.get(each) or known.get(spreadsheet.as_it_was(each)) for each in ids}
    return {learner_id: learner.learner_key for learner_id, learner in found.items() if learner}


def _enter(session: Session, rows: Sequence[Row], keys: dict[str, int], caseload: Caseload | None) -> list[int]:
    db, today, entry_ids = session.db, session.settings.today(), []
    reviews.lock_learners(db, keys.values())
    untouched = {each.learner.learner_key: each for each in stories.of(db, list(keys.values()))}
    for row in rows:
        try:
            reviewing.require_a_role_for(row.request, caseload)
            if row.learner_id not in keys:
                raise NotFound(caseloads.OUT_OF_REACH if caseload else NO_SUCH_ID)
            key, request = keys[row.learner_id], row.request
            if key not in untouched:  # an earlier row has checked what its maker saw, and has added to it
                request = replace(request, seen_entry=None)
            whole = untouched.pop(key, None) or reviewing.story(session, key)
            entry_ids.append(
                reviewing.enter_locked(session, entries.without_echo(request, whole), whole, caseload, today)
            )
        except (BadInput, Refused) as error:
            why = str(error).removeprefix("Nothing was saved. ")
            raise type(error)(f"{row.place} ({row.learner_id}): {why} Nothing was stored.") from None
    return entry_ids


def enter_rows(session: Session, caseload: Caseload, rows: Sequence[Row], request_key: str) -> Receipt:
    """`request_key` is the sender's own name for the request."""
    db, by, key = session.db, caseload.username, _hash(request_key)
    *_, content = _running_hashes(rows, "")
    with db.transaction():
        if earlier := requests.find(db, by, [key]):
            if earlier.content_key != content:
                raise Unusable("This key has been used for other entries. Give each request a key of its own.")
            return Receipt(earlier.entry_ids, is_repeat=True)
        learner_keys = _learner_keys(session, rows)
        entry_ids = _enter(session, rows, learner_keys, caseload)
        requests.save(db, by, key, requests.Stored(content, entry_ids), learner_keys.values())
    return Receipt(entry_ids, is_repeat=False)


def _as_typed(row: Row) -> Row:
    return replace(row, request=replace(row.request, note=spreadsheet.as_it_was(row.request.note or "")))


def _opt_outs_among(rows: Sequence[Row]) -> list[Row]:
    last_word = {row.learner_id: row for row in rows if row.request.action in ("do-not-contact", "may-contact")}
    return [row for row in last_word.values() if row.request.action == "do-not-contact"]


def enter_file(session: Session, path: Path, spelling: Spelling, *, by: str, corrects: bool = False) -> FileReceipt:
    """A file that was stored earlier that day adds only the rows that it has gained at the end.

    Its opt-outs are recorded again if they have been lifted since, for it may be that the learner has asked again.
    """
    from threshold_core.sources.formats.entries import read_entries

    db, by = session.db, stated(by, "--by")
    rows = [_as_typed(row) for row in read_entries(path, spelling, by=by, corrects=corrects)]
    hashes = list(_running_hashes(rows, str(session.settings.today())))
    with db.transaction():
        earlier = requests.find(db, by, hashes)
        done = hashes.index(earlier.content_key) + 1 if earlier else 0
        learner_keys = _learner_keys(session, rows)
        entry_ids = _enter(session, [*_opt_outs_among(rows[:done]), *rows[done:]], learner_keys, None)
        if done < len(rows):
            requests.save(db, by, hashes[-1], requests.Stored(hashes[-1], entry_ids), learner_keys.values())
    return FileReceipt(stored=len(rows) - done, stored_before=done)
