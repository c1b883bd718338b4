"""The Decision page: what a pace and a threshold would do, the record, and the report."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel, Field

from threshold_core.api import caseloads, deciding, evidence
from threshold_core.domain.decision import Draft, QueueRules, parse_record
from threshold_core.domain.errors import BadInput, Refused, stated
from threshold_core.domain.question import QuestionName
from threshold_core.domain.sweep import GRID
from threshold_core.domain.threshold import MOST_A_WEEK, MOST_HELD_BACK
from threshold_core.domain.trial import Desk
from threshold_core.web.viewer import CurrentViewer, Viewer, html
from threshold_core.web.wording import LABELS, for_a_page

NUMBERS = ("chosen_threshold", "per_week", "comparison_share", "min_recall", "max_flagged")
router = APIRouter()


class OnShow(BaseModel):
    """What the figures are asked for."""

    threshold: Annotated[float, Field(ge=0, le=1)] | None = None
    per_week: Annotated[int, Field(ge=1, le=MOST_A_WEEK)] | None = None
    comparison_share: Annotated[float, Field(ge=0, le=MOST_HELD_BACK)] = 0
    question: QuestionName | None = None


class RecordForm(BaseModel):
    """As typed, so that a refused form comes back with nothing lost."""

    question: QuestionName | None = None
    sweep_id: int = 0
    chosen_threshold: str = ""
    per_week: str = ""
    comparison_share: str = ""
    why: str = ""
    must_not_be_used_for: str = ""
    human_in_the_loop: str = ""
    review_by: str = ""
    min_recall: str = ""
    max_flagged: str = ""


def _starting_from(desk: Desk) -> RecordForm:
    record = desk.latest or Draft()
    values = {key: getattr(record, key, None) for key in LABELS}
    values["must_not_be_used_for"] = "\n".join(record.must_not_be_used_for)
    values["review_by"] = None if desk.is_due_for_review else values["review_by"]
    values["comparison_share"] = (record.comparison_share if desk.other_share is None else desk.other_share) or None
    return RecordForm.model_validate({key: str(value) for key, value in values.items() if value is not None})


def _number(text: str) -> object:
    """Anything but a number is passed on as it is, for the record to refuse by name."""
    try:
        number = float(text)
    except ValueError:
        return text or None
    return int(number) if number.is_integer() else number


def _page(
    viewer: Viewer, question: QuestionName | None, typed: RecordForm | None = None, problem: str | None = None
) -> Response:
    desk = deciding.desk(viewer.session, question)
    form = typed or _starting_from(desk)
    return viewer.page("decision.html", 422 if problem else 200, desk=desk, form=form, labels=LABELS, problem=problem)


def _back_to(viewer: Viewer, question: QuestionName | None) -> Response:
    return viewer.go("/decision", question=question) if question == "return" else viewer.go("/decision")


@router.get("/decision")
def decision(viewer: CurrentViewer, question: QuestionName | None = None) -> Response:
    return _page(viewer, question)


@router.get("/decision/answer")
def answer(viewer: CurrentViewer, choice: Annotated[OnShow, Query()]) -> Response:
    """A part of the page, fetched whenever a choice changes."""
    threshold = evidence.ILLUSTRATION if choice.threshold is None else choice.threshold
    rules = QueueRules(threshold, choice.per_week, comparison_share=choice.comparison_share)
    trial = deciding.try_out(viewer.session, viewer.caseload, rules, choice.question)
    return html(viewer.site, "answer.html", trial=trial)


@router.get("/decision/thresholds")
def thresholds(viewer: CurrentViewer, choice: Annotated[OnShow, Query()]) -> Response:
    """A part of the page, fetched whenever the pace or the comparison group changes."""
    swept = deciding.sweep_on_show(viewer.session, GRID, choice.per_week, choice.question, choice.comparison_share)
    return html(viewer.site, "thresholds.html", swept=swept)


@router.get("/report")
def report(viewer: CurrentViewer, choice: Annotated[OnShow, Query()]) -> Response:
    found = evidence.errors(
        viewer.session, choice.threshold, choice.per_week, None, choice.question, choice.comparison_share
    )
    return html(viewer.site, "report.html", **vars(found))


@router.post("/decision")
def approve(viewer: CurrentViewer, form: Annotated[RecordForm, Form()]) -> Response:
    caseloads.require_approver(viewer.caseload)
    fields = form.model_dump(exclude={"sweep_id"}) | {
        "must_not_be_used_for": [line for line in form.must_not_be_used_for.splitlines() if line.strip()],
        "review_by": form.review_by or None,
        **{key: _number(getattr(form, key)) for key in NUMBERS},
    }
    fields["comparison_share"] = fields["comparison_share"] or 0
    seen = deciding.Seen(viewer.seen_decisions, form.sweep_id)
    try:
        deciding.approve(viewer.session, parse_record(fields), by=viewer.name, seen=seen)
    except BadInput as error:
        return _page(viewer, form.question, form, f"{for_a_page(error)} Check the page below, and press Approve again.")
    return _back_to(viewer, form.question)


@router.post("/decision/revoke")
def revoke(
    viewer: CurrentViewer,
    why: Annotated[str, Form(), Field(max_length=10_000, pattern=r"^[^\x00]*$")] = "",
    question: Annotated[QuestionName | None, Form()] = None,
) -> Response:
    caseloads.require_approver(viewer.caseload)
    try:
        deciding.revoke(
            viewer.session,
            by=viewer.name,
            why=stated(why, "“Why it is revoked”"),
            question=question,
            seen=viewer.seen_decisions,
        )
    except (BadInput, Refused) as error:
        return _page(
            viewer, question, problem=f"{for_a_page(error)} If it should still be revoked, press Revoke again."
        )
    return _back_to(viewer, question)
