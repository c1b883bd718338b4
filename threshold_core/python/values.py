"""From what a caller has at hand to what `api/` takes, and from its results to what a caller wants."""

import json
import numbers
from collections.abc import Iterable, Mapping
from datetime import date, datetime
from typing import TYPE_CHECKING, Literal, TypedDict

from typing_extensions import TypeForm

from threshold_core.domain.errors import BadInput
from threshold_core.domain.plain import as_json_text

if TYPE_CHECKING:
    import pandas as pd
    from pydantic import JsonValue

type Day = date | str | None
type Names = str | int | Iterable[str | int]
type Thresholds = float | Iterable[float] | None
type Result = dict[str, JsonValue]


class LoadOptions(TypedDict, total=False):
    question: Names
    id: str
    row_ids: bool
    outcome: str
    at_risk: Names
    at_risk_below: float
    unknown: Names
    absent: Names
    excused: Names
    score: str
    ignore: Names
    protected: Names
    feature: Names
    category: Names
    encoding: str
    dates: Literal["day-first", "month-first"]
    decimal: Literal["point", "comma"]
    parts: Literal["add", "overlap"]
    once: bool


def checked[T](kind: TypeForm[T], value: object, name: str) -> T:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        raise BadInput(f"{name} cannot be used: {error.errors()[0]['msg']}.") from None


def listed(values: object) -> list[object]:
    """One value stands for a list of it."""
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def day(value: Day, name: str = "as_of") -> date | None:
    return value.date() if isinstance(value, datetime) else checked(date | None, value, name)


def thresholds(at: Thresholds) -> list[float] | None:
    return None if at is None else checked(list[float], listed(at), "at")


def native(value: object) -> object:
    """A NumPy number, as a DataFrame's cell is, becomes Python's own."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return value
    return int(value) if isinstance(value, numbers.Integral) else float(value)


def spelling(**options: object) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}


def source_options(options: Mapping[str, object]) -> dict[str, object]:
    """The fields of Source."""
    if unknown := options.keys() - LoadOptions.__annotations__.keys():
        raise TypeError(f"load() has no option {min(unknown)}")
    given = {name: value for name, value in options.items() if value is not None}
    repeatable = {name for name, kind in LoadOptions.__annotations__.items() if kind == Names}
    given |= {name: [str(value) for value in listed(given[name])] for name in repeatable & given.keys()}
    return given | {"spelling": {name: given.pop(name) for name in ("encoding", "dates", "decimal") if name in given}}


def result(value: object) -> Result:
    found: Result = json.loads(as_json_text(value))
    return found


def rows_of(value: object) -> pd.DataFrame:
    """A result's rows, with `over_term` spread into columns. The rest of it is in `attrs`."""
    import pandas as pd

    found = result(value)
    rows = checked(list[dict[str, object]], found.pop("rows"), "rows")
    frame = pd.json_normalize(rows, sep="_").drop(columns="over_term", errors="ignore")
    frame.attrs.update(found)
    return frame
