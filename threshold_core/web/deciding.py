"""The decision page: the trade-off, live counts, and the record."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field

from threshold_core import display
from threshold_core.decision import approval, gate
from threshold_core.decision.record import draft, parse_record
from threshold_core.errors import BadInput
from threshold_core.evaluation.ranges import what_ranges_cover
from threshold_core.evaluation.sweep import GRID, SweepRow, sweep
from threshold_core.store import nights
from threshold_core.web.visit import Visit, Visitor

SLIDER = [step / 100 for step in range(101)]
router = APIRouter()


class RecordForm(BaseModel):
    """As typed, so that a refused form comes back with nothing lost."""

    sweep_id: int = 0
    chosen_threshold: str = ""
    why: str = ""
    must_not_be_used_for: str = "\n".join(draft(None)["must_not_be_used_for"])
    human_in_the_loop: str = draft(None)["human_in_the_loop"]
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


def _page(visit: Visit, form: RecordForm, problem: str | None = None) -> Response:
    sweep_id = nights.sweep_on_show(visit.db)
    if not sweep_id or not nights.has_todays_meaning(visit.db, sweep_id):
        return visit.page("decision.html", 422 if problem else 200, swept=None, problem=problem)
    swept = nights.sweep(visit.db, sweep_id)
    rows = sweep(swept["holdout"], SLIDER, nights.scores(visit.db, sweep_id) if swept["is_scored"] else None)
    return visit.page(
        "decision.html",
        422 if problem else 200,
        swept=swept,
        rows=[row for row in rows if row.threshold in GRID],
        live=[_live(row) for row in rows],
        ranges=what_ranges_cover(swept["holdout"]),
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
def decision(visit: Visitor) -> Response:
    return _page(visit, RecordForm())


@router.post("/decision")
def approve(visit: Visitor, form: Annotated[RecordForm, Form()]) -> Response:
    visit.require_approver()
    fields = form.model_dump(exclude={"sweep_id"}) | {
        "must_not_be_used_for": [line for line in form.must_not_be_used_for.splitlines() if line.strip()],
        "review_by": form.review_by or None,
        **{key: _number(getattr(form, key)) for key in ("chosen_threshold", "min_recall", "max_flagged")},
    }
    try:
        record = parse_record(fields)
        approval.approve(
            visit.db,
            record,
            by=visit.name,
            settings=visit.site.settings,
            seen=visit.seen.decision,
            seen_sweep_id=form.sweep_id,
        )
    except BadInput as error:
        return _page(visit, form, str(error))
    return visit.go("/decision")


@router.post("/decision/revoke")
def revoke(visit: Visitor, why: Annotated[str, Form(), Field(max_length=10_000, pattern=r"^[^\x00]*$")]) -> Response:
    visit.require_approver()
    gate.revoke(visit.db, by=visit.name, why=why, seen=visit.seen.decision)
    return visit.go("/decision")
