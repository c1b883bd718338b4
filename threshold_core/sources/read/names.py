"""People's names, which may come in several columns."""

from dataclasses import replace

import pandas as pd

from threshold_core.domain.errors import BadInput
from threshold_core.sources.read.header import TableSpec
from threshold_core.sources.read.text_table import TextTable, blank, key_of

NAMES_LIKE_BLANKS = ("Na", "Nan", "Nat")


def without_blanks(texts: pd.Series[str]) -> pd.Series[str]:
    return texts.where(~blank(texts) | texts.isin(NAMES_LIKE_BLANKS))


def with_joined_name(table: TextTable, spec: TableSpec) -> TextTable:
    """`name` takes the place of its parts, so that none of them can feed the model."""
    if not spec.settings.name_parts:
        return table
    key_by_header = {key_of(header): key for key, header in table.headers.items()}
    if lacking := [part for part in spec.settings.name_parts if key_of(part) not in key_by_header]:
        raise BadInput(f"{table.name} has no column named {lacking[0]}.")
    keys = [key_by_header[key_of(part)] for part in spec.settings.name_parts]
    name = pd.Series("", index=range(len(table)), dtype="str")
    for key in keys:
        name = (name + " " + without_blanks(table.text(key)).fillna("")).str.strip()
    header = " + ".join(table.headers[key] for key in keys)
    joined = table.without(set(keys) - spec.known - set(spec.mapping.values())).with_columns(name=name)
    return replace(joined, headers=joined.headers | {"name": header})
