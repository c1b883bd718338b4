"""What a person writes down when choosing the threshold."""

import json
from datetime import date
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from threshold_core.errors import BadInput
from threshold_core.settings import problems

Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000, pattern=r"^[^\x00]*$")]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False, strict=True)]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    chosen_threshold: Share
    why: Words
    must_not_be_used_for: Annotated[list[Words], Field(min_length=1, max_length=100)]
    human_in_the_loop: Words
    review_by: date | None = None
    min_recall: Share | None = None
    max_flagged: Annotated[int, Field(ge=0, lt=2**31, strict=True)] | None = None


def parse_record(fields: object) -> Record:
    try:
        return Record.model_validate(fields)
    except ValidationError as error:
        raise BadInput(f"The decision record cannot be used: {problems(error)}. Nothing was approved.") from None


def read_record(path: Path) -> Record:
    try:
        return parse_record(json.loads(path.read_bytes()))
    except (OSError, ValueError, RecursionError) as error:
        raise BadInput(f"{path} cannot be read as JSON: {getattr(error, 'strerror', None) or error}.") from None


def draft(threshold: float | None) -> dict[str, Any]:
    """A record to fill in. It cannot be approved until a person has said why."""
    return {
        "chosen_threshold": threshold,
        "why": "",
        "must_not_be_used_for": ["grading", "admission", "any decision that no person has reviewed"],
        "human_in_the_loop": "An adviser reviews each flag before anyone is contacted.",
    }
