"""`audit` and `erase`."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict

import typer

from threshold_core.cli.shared import AsJson, By, LearnerId, connect, show
from threshold_core.domain.case import Entry
from threshold_core.domain.display import run_name, score_beside, table, threshold
from threshold_core.domain.flag import FlagRecord
from threshold_core.domain.record import Audit, Cells, DrawRecord, EnrolmentRecord, ReferralRecord

app = typer.Typer()


def _section(title: str, lines: Sequence[str]) -> list[str]:
    """Nothing where there are no lines."""
    return [title + "\n" + textwrap.indent("\n".join(lines), "  ")] if lines else []


def _value(cell: object) -> str:
    return f"{round(cell, 4):.12g}" if isinstance(cell, float) else str(cell)


def _pairs(cells: Cells) -> list[str]:
    return [f"{name}: {_value(cell)}" for name, cell in cells.items()]


def _table(rows: Sequence[Cells]) -> list[str]:
    header = list(dict.fromkeys(name for row in rows for name, cell in row.items() if cell is not None))
    cells = [["" if row.get(name) is None else _value(row[name]) for name in header] for row in rows]
    return [table(header, cells, text_columns=len(header))] if rows else []


def _flag(flag: FlagRecord) -> list[str]:
    where = f" in {flag.course} {flag.term}" if flag.course else ""
    where += f" about coming back after {flag.term}" if flag.question == "return" else ""
    score = score_beside(flag.score, flag.threshold)
    waited = f", waiting for a place from {flag.waiting_since}" if flag.waiting_since else ""
    opened = f", opened on {flag.opened_on}" if flag.opened_on else ", never before a reviewer"
    because = f", because {flag.closed_because}" if flag.closed_because else ""
    lines = [
        f"On {flag.as_of} model {flag.model_id} gave {score}, against a threshold of {threshold(flag.threshold)}:",
        *(f"  - {reason}" for reason in flag.reasons or ()),
        f"Decision {flag.decision_id}, by {flag.approved_by} on {flag.approved_at:%F}: {flag.why}",
        f"Must not be used for: {'; '.join(flag.must_not_be_used_for)}",
    ]
    return _section(f"Flag {flag.flag_id}{where}{waited}{opened}: {flag.status}{because}", lines)


def _draw(draw: DrawRecord) -> str:
    term = f" for {draw.term}" if draw.term else ""
    result = (
        "This learner was drawn for the comparison group: the usual support, and no extra call because of a flag."
        if draw.in_comparison
        else "This learner was drawn to be put before a reviewer."
    )
    return (
        f"On {draw.drawn_on}, under decision {draw.decision_id}, {100 * draw.share:.3g}% of flagged learners were held "
        f"back at random{term}, to measure whether contact helps. {result}"
    )


def _referral(referral: ReferralRecord) -> list[str]:
    where = f" in {referral.course} {referral.term}" if referral.course else ""
    by = f"by {referral.referred_by} on {referral.referred_at:%F}"
    return _section(f"Referral {referral.referral_id}{where}, {by}: {referral.status}", [referral.note])


def _entry(entry: Entry) -> str:
    parts = [
        f"{entry.made_at:%F %R %Z} {entry.made_by or 'The source'}: {entry.action}",
        f" ({entry.note})" if entry.note else "",
        f", {entry.result}" if entry.result else "",
        f", until {entry.snoozed_until}" if entry.snoozed_until else "",
        f", on {' and '.join(entry.concerns)}" if entry.concerns else "",
        ", later undone" if entry.is_undone else "",
    ]
    return "".join(parts)


def _enrolment(record: EnrolmentRecord) -> list[str]:
    parts = [
        *_pairs(record.details),
        *_section("The college's own columns", _pairs(record.attributes)),
        *_section("Assigned to reviewers", _table([asdict(each) for each in record.assignments])),
        *_section("Work handed in", _table(record.submissions)),
        *_section("Attendance", _table(record.attendance)),
        *_section("Activity", _table(record.activity)),
        *_section("Scores, from 0 to 1", _table([asdict(each) for each in record.scores])),
        *_section("Scores made to test a model", _table([asdict(each) for each in record.test_scores])),
        *_section("What the latest night worked out from these", _pairs(record.features)),
    ]
    return _section(f"Enrolment in {run_name(record.course, record.term)}", parts)


def _text(found: Audit) -> str:
    details = {"name": found.name, "email": found.email, "phone": found.phone}
    lines = [f"{name}: {value}" for name, value in details.items() if value]
    lines += [f"awarded on: {day}" for day in found.awards]
    parts = [
        *_section(
            f"Learner {found.learner_id}", [*lines, f"do not contact: {'yes' if found.do_not_contact else 'no'}"]
        ),
        *([part for flag in found.flags for part in _flag(flag)] or ["This learner has never been flagged."]),
        *map(_draw, found.draws),
        *(part for referral in found.referrals for part in _referral(referral)),
        *_section("History", [_entry(entry) for entry in found.history]),
        *(part for record in found.enrolments for part in _enrolment(record)),
        *(f"The same person is also stored under another id.\n\n{_text(other)}" for other in found.under_other_ids),
    ]
    return "\n\n".join(parts)


@app.command()
def audit(learner_id: LearnerId, as_json: AsJson = False) -> None:
    """Print all that is stored about a learner. That includes why they were flagged."""
    from threshold_core.api import rights

    with connect() as session:
        found = rights.audit(session, learner_id)
    show(found, _text(found), as_json)


@app.command()
def erase(learner_id: LearnerId, by: By, as_json: AsJson = False) -> None:
    """Remove a learner for good. Later loads and models leave them out."""
    from threshold_core.api import rights

    with connect() as session:
        rights.erase(session, learner_id, by=by)
    show({"erased": True}, "Erased. Later loads leave this learner out. Earlier backups still hold them.", as_json)
