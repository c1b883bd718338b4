"""The decision page: the trade-off, live counts, and the record."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field

from threshold_core.api import caseloads, deciding
from threshold_core.domain import display
from threshold_core.domain.decision import Draft, parse_record
from threshold_core.domain.errors import BadInput
from threshold_core.domain.sweep import GRID, SweepRow
from threshold_core.web.viewer import CurrentViewer, Viewer

SLIDER = [step / 100 for step in range(101)]
router = APIRouter()


class RecordForm(BaseModel):
    """As typed, so that a refused form comes back with nothing lost."""

    sweep_id: int = 0
    chosen_threshold: str = ""
    why: str = ""
    must_not_be_used_for: str = "\n".join(Draft.must_not_be_used_for)
    human_in_the_loop: str = Draft.human_in_the_loop
    review_by: str = ""
    min_recall: str = ""
    max_flagged: str = ""


def _live(row: SweepRow) -> dict[str, str]:
    return {
        "recall": display.ranged(row.recall, row.recall_range),
        "precision": display.ranged(row.precision, row.precision_range),
        "missed": f"{row.fn:,}",
        "alarms": f"{row.fp:,}",
        "tonight": "n/a" if row.flagged_tonight is None else f"{row.flagged_tonight:,}",
    }


def _page(viewer: Viewer, form: RecordForm, problem: str | None = None) -> Response:
    swept = deciding.sweep_on_show(viewer.session, SLIDER)
    rows = swept.rows if swept else []
    return viewer.page(
        "decision.html",
        422 if problem else 200,
        swept=swept,
        rows=[row for row in rows if row.threshold in GRID],
        live=[_live(row) for row in rows],
        form=form,
        problem=problem,
    )


def _number(text: str) -> object:
    """Anything but a number is passed on as it is, for the record to refuse by name."""
    try:
        return int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        return text or None


@router.get("/decision")
def decision(viewer: CurrentViewer) -> Response:
    return _page(viewer, RecordForm())


@router.post("/decision")
def approve(viewer: CurrentViewer, form: Annotated[RecordForm, Form()]) -> Response:
    caseloads.require_approver(viewer.caseload)
    fields = form.model_dump(exclude={"sweep_id"}) | {
        "must_not_be_used_for": [line for line in form.must_not_be_used_for.splitlines() if line.strip()],
        "review_by": form.review_by or None,
        **{key: _number(getattr(form, key)) for key in ("chosen_threshold", "min_recall", "max_flagged")},
    }
    try:
        record = parse_record(fields)
        deciding.approve(viewer.session, record, by=viewer.name, seen=viewer.seen_decision, seen_sweep_id=form.sweep_id)
    except BadInput as error:
        return _page(viewer, form, str(error))
    return viewer.go("/decision")


@router.post("/decision/revoke")
def revoke(
    viewer: CurrentViewer, why: Annotated[str, Form(), Field(max_length=10_000, pattern=r"^[^\x00]*$")]
) -> Response:
    caseloads.require_approver(viewer.caseload)
    deciding.revoke(viewer.session, by=viewer.name, why=why, seen=viewer.seen_decision)
    return viewer.go("/decision")
