"""Any model's scores and outcomes, for `sweep --scores` and `load --score`."""

from pathlib import Path

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats
from threshold_core.domain.source import Spelling
from threshold_core.sources.parse import values
from threshold_core.sources.read.files import files_in, read_parts
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.text_table import TextTable

NO_SCORE = "which is not a number from 0 to 1."


def distinct_scores(table: TextTable, key: str, advice: str) -> Floats:
    """With every digit."""
    scores = values.distinct_numbers(table, key, advice, shares=True)
    table.refuse_texts((scores < 0) | (scores > 1), key, NO_SCORE)
    return scores


def read_scores(path: Path, spelling: Spelling) -> pd.DataFrame:
    """A holdout. With `course` and `term` columns, its ranges carry the variation between them."""
    spec = TableSpec("scores", ("score", "outcome"), ("course", "term"), is_mappable=False)
    table = read_parts(path.name, files_in(path), path.parent, spec, spelling, Findings())
    table.require_rows()
    scores = distinct_scores(table, "score", "Correct it or remove the row.")
    table.refuse_texts(np.isnan(scores), "score", NO_SCORE)
    outcomes = values.fold(table.distinct("outcome"))
    at_risk = outcomes.isin(["1", "true", "t", "yes", "y"])
    table.refuse_texts(
        ~at_risk & ~outcomes.isin(["0", "false", "f", "no", "n"]), "outcome", "where 1 (at risk) or 0 is needed."
    )
    return pd.DataFrame(
        {
            "score": table.spread("score", scores),
            "label": table.spread("outcome", at_risk).astype(float),
            "course": table.text("course"),
            "term": table.text("term"),
        }
    )
