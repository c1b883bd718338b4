"""Any model's scores and outcomes, for `sweep --scores`."""

from pathlib import Path

import pandas as pd

from threshold_core.sources import values
from threshold_core.sources.files import files_in, read_parts
from threshold_core.sources.findings import Findings
from threshold_core.sources.header import Table
from threshold_core.sources.source import Spelling


def read_scores(path: Path, spelling: Spelling) -> pd.DataFrame:
    """A holdout. With `course` and `term` columns, its ranges carry the variation between them."""
    table = Table("scores", ("score", "outcome"), ("course", "term"))
    sheet = read_parts(path.name, files_in(path), path.parent, table, spelling, Findings())
    sheet.require_rows()
    scores = values.distinct_numbers(sheet, "score", "Correct it or remove the row.", shares=True)
    sheet.refuse_texts(~((scores >= 0) & (scores <= 1)), "score", "which is not a number from 0 to 1.")
    outcomes = values.fold(sheet.distinct("outcome"))
    at_risk = outcomes.isin(["1", "true", "t", "yes", "y"])
    sheet.refuse_texts(
        ~at_risk & ~outcomes.isin(["0", "false", "f", "no", "n"]), "outcome", "where 1 (at risk) or 0 is needed."
    )
    return pd.DataFrame(
        {
            "score": sheet.spread("score", scores),
            "label": sheet.spread("outcome", at_risk).astype(float),
            "course": sheet.text("course"),
            "term": sheet.text("term"),
        }
    )
