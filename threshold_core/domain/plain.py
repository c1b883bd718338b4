"""Results in the one shape that `--json` prints and the Python interface returns."""

import dataclasses
import json
from datetime import date
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def as_object(value: DataclassInstance) -> dict[str, object]:
    """Its fields. One that is marked `inline` gives its own in its place."""
    found: dict[str, object] = {}
    for field in dataclasses.fields(value):
        content = getattr(value, field.name)
        if not field.metadata.get("inline"):
            found[field.name.removesuffix("_")] = content
        elif content:
            found |= as_object(content)
    return found


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return as_object(value)
    return value.isoformat() if isinstance(value, date) else str(value)


def as_json_text(result: object, *, indent: int | None = None) -> str:
    return json.dumps(result, default=_plain, indent=indent, allow_nan=False)
