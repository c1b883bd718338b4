"""Any model's scores and outcomes, for `sweep --scores`."""

from pathlib import Path

import pandas as pd

from threshold_core.errors import BadInput
from threshold_core.sources import values
from threshold_core.sources.files import read_sheet
from threshold_core.sources.source import Spelling


def read_scores(path: Path, spelling: Spelling) -> pd.DataFrame:
    """A holdout. With `course` and `term` columns, its ranges carry the variation between them."""
    sheet = read_sheet(path, ["score", "outcome"], spelling)
    if not len(sheet):
        raise BadInput(f"{sheet.name} has a header and no rows.")
    texts = sheet.distinct("score")
    scores = values.distinct_numbers(sheet, "score", "Correct it or remove the row.")
    scores = scores / texts.str.endswith("%").map({True: 100, False: 1}).to_numpy()
    sheet.refuse_texts(~((scores >= 0) & (scores <= 1)), "score", "which is not a number from 0 to 1.")
    outcomes = values.fold(sheet.distinct("outcome"))
    at_risk = outcomes.isin(["1", "true"])
    sheet.refuse_texts(~at_risk & ~outcomes.isin(["0", "false"]), "outcome", "where 1 (at risk) or 0 is needed.")
    return pd.DataFrame(
        {
            "score": sheet.spread("score", scores),
            "label": sheet.spread("outcome", at_risk).astype(float),
            "course": sheet.text("course"),
            "term": sheet.text("term"),
        }
    )
