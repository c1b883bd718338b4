"""A DataFrame as a table of text, so that it is read just as a file would be."""

import pandas as pd
import pyarrow as pa

from threshold_core.domain.arrays import Cells
from threshold_core.domain.errors import BadInput
from threshold_core.domain.source import Spelling
from threshold_core.sources.read.findings import Findings
from threshold_core.sources.read.header import TableSpec, find_header
from threshold_core.sources.read.rows import RawRows, text_table_of
from threshold_core.sources.read.text_table import TextTable


def _column(cells: Cells) -> pa.Array:
    """Only the distinct values are turned into text. A whole number has no point, since blanks make ids floats."""
    codes, distinct = pd.factorize(cells)
    texts = [str(int(value) if isinstance(value, float) and value.is_integer() else value) for value in distinct]
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), pa.array(texts, pa.string()))


def read_frame(frame: pd.DataFrame, spec: TableSpec, spelling: Spelling, findings: Findings) -> TextTable:
    """A named index is a column. Messages count rows from 0, as `iloc` does."""
    name = f"the DataFrame {spec.name}"
    frame = frame.reset_index([level for level in frame.index.names if level and level not in frame.columns])
    header = [str(column) for column in frame.columns]
    find_header(name, [header], spec)
    try:
        columns = [_column(cells) for _, cells in frame.items()]
    except TypeError, UnicodeError:
        raise BadInput(f"{name} holds lists, records or text that is not Unicode. Give it plain columns.") from None
    return text_table_of(name, RawRows(header, 0, [pa.record_batch(columns, names=header)]), spec, spelling, findings)
