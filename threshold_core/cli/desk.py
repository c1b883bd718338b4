"""What reviewers do, and take away."""

import re
from datetime import date
from typing import Annotated, Literal, get_args

import typer

from threshold_core.cli.shared import AsJson, By, connect, iso_date, output, show
from threshold_core.domain.display import score_beside, threshold
from threshold_core.domain.errors import BadInput
from threshold_core.domain.flag import Action, FlagRecord, ReviewRequest

app = typer.Typer()


@app.command()
def review(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="[FLAG_ID] ACTION", help="confirm, dismiss, snooze, contacted, do-not-contact or may-contact."
        ),
    ],
    by: By,
    learner: Annotated[str | None, typer.Option(metavar="ID", help="In place of a flag, for an opt-out.")] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT")] = None,
    until: Annotated[date | None, typer.Option(parser=iso_date, metavar="DATE", help="[default: a week on]")] = None,
    correct: Annotated[bool, typer.Option("--correct", help="Override another reviewer's entry.")] = False,
    as_json: AsJson = False,
) -> None:
    """Act on a flag, or record that a learner must not be contacted. Only a confirmed flag reaches the contact list."""
    from threshold_core.api import reviewing

    *flag_ids, word = words
    action = next((known for known in get_args(Action) if known == word), None)
    if not action or len(flag_ids) != (learner is None) or not all(re.fullmatch("[0-9]{1,18}", it) for it in flag_ids):
        known = ", ".join(get_args(Action))
        raise BadInput(f"Give a flag's number or --learner ID, and then one of {known}.")
    may = {
        True: "The learner is marked do-not-contact, and stays off the contact list.",
        False: "The learner may be contacted.",
    }
    request = ReviewRequest(action, by, note, until, corrects=correct)
    with connect() as session:
        if learner is not None:
            reviewing.review_learner(session, learner, request)
            opted_out = action == "do-not-contact"
            show({"learner_id": learner, "do_not_contact": opted_out}, may[opted_out], as_json)
            return
        flag = reviewing.review(session, int(flag_ids[0]), request)
    ending = f" until {flag.snoozed_until}" if flag.snoozed_until else ""
    state = "still waiting for a place" if flag.status == "waiting" else f"marked {flag.status}{ending}"
    text = f"Flag {flag.flag_id} is {state}."
    if flag.do_not_contact or action == "may-contact":
        text += f" {may[flag.do_not_contact]}"
    show({key: getattr(flag, key) for key in ("flag_id", "status", "snoozed_until", "do_not_contact")}, text, as_json)


@app.command()
def export(
    what: Literal["scores", "flags", "contacts"],
    as_of: Annotated[date | None, typer.Option(parser=iso_date, metavar="DATE", help="Scores of that night.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the latest published scores, the review queue or the contact list, as CSV."""
    from threshold_core.api import reviewing

    with connect() as session:
        listing = reviewing.export(session, what, as_of)
    if as_json:
        show({"rows": [dict(zip(listing.header, row, strict=True)) for row in listing.rows]}, "", as_json)
    else:
        with output() as file:
            reviewing.write_csv(file, listing)


def _audit_text(flag: FlagRecord) -> str:
    where = f" in {flag.course} {flag.term}" if flag.course else ""
    score = score_beside(flag.score, flag.threshold)
    waited = f", waiting for a place from {flag.waiting_since}" if flag.waiting_since else ""
    opened = f", opened on {flag.opened_on}" if flag.opened_on else ", never before a reviewer"
    lines = [
        f"Flag {flag.flag_id}{where}{waited}{opened}: {flag.status}"
        + (f", because {flag.closed_because}" if flag.closed_because else ""),
        f"On {flag.as_of} model {flag.model_id} gave {score}, against a threshold of {threshold(flag.threshold)}:",
        *(f"  - {reason}" for reason in flag.reasons or ()),
        f"Decision {flag.decision_id}, by {flag.approved_by} on {flag.approved_at:%F}: {flag.why}",
        f"Must not be used for: {'; '.join(flag.must_not_be_used_for)}",
        *(
            f"{each.reviewed_at:%F %R %Z} {each.reviewer}: {each.action}" + (f" ({each.note})" if each.note else "")
            for each in flag.reviews
        ),
    ]
    return "\n  ".join(lines)


@app.command()
def audit(learner_id: str, as_json: AsJson = False) -> None:
    """Answer a learner's "why was I contacted?"."""
    from threshold_core.api import rights

    with connect() as session:
        found = rights.audit(session, learner_id)
    parts = [*map(_audit_text, found.flags)] or ["This learner has never been flagged."]
    for entry in found.opt_outs:
        note = f" ({entry.note})" if entry.note else ""
        parts.append(f"{entry.made_at:%F %R %Z} {entry.made_by or 'The source'}: {entry.action}{note}")
    show(found, "\n\n".join(parts), as_json)


@app.command()
def erase(learner_id: str, by: By, as_json: AsJson = False) -> None:
    """Remove a learner from every table and from future training, for good."""
    from threshold_core.api import rights

    with connect() as session:
        rights.erase(session, learner_id, by=by)
    show({"erased": True}, "Erased. Later loads leave this learner out. Earlier backups still hold them.", as_json)
