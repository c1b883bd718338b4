"""Gathers a column, batch by batch, as its different texts and a small code for each row."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def code_type(different: int) -> np.dtype[Any]:
    """The narrowest that has a code for each of so many things, and -1."""
    return np.min_scalar_type(-different - 2)


class Coded(NamedTuple):
    texts: pa.Array
    codes: NDArray[Any]  # each row's place in them


def coded(cells: pa.Array) -> Coded:
    """A null becomes an empty text. Of cells that are bytes, only the different ones need be checked as UTF-8."""
    if pa.types.is_null(cells.type) or isinstance(cells.type, pa.BaseExtensionType):
        cells = pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
    encoded = pc.dictionary_encode(cells)
    texts, codes = encoded.dictionary.cast(pa.large_string()), encoded.indices
    if encoded.null_count:
        codes = codes.cast(pa.int32()).fill_null(len(texts))
        texts = pa.concat_arrays([texts, pa.array([""], pa.large_string())])
    return Coded(texts, codes.to_numpy().astype(code_type(len(texts))))


@dataclass
class GatheredColumn:
    """The codes share one buffer. As many small ones, their memory would not go back to the system."""

    _codes: bytearray = field(default_factory=bytearray)
    _texts: list[pa.Array] = field(default_factory=list)  # of each batch
    _rows: list[int] = field(default_factory=list)  # likewise

    def __len__(self) -> int:
        return sum(self._rows)

    def add(self, batch: Coded) -> None:
        self._codes += batch.codes.data
        self._texts.append(batch.texts)
        self._rows.append(len(batch.codes))

    def whole(self, tidy: Callable[[pa.Array], pa.Array] = lambda texts: texts) -> pd.Categorical:
        """Texts that are the same once they are tidied get one code."""
        as_written = pc.dictionary_encode(pa.chunked_array(self._texts, pa.large_string()).combine_chunks())
        distinct = pc.dictionary_encode(tidy(as_written.dictionary))
        codes = np.empty(len(self), code_type(len(distinct.dictionary)))
        code_of = distinct.indices.to_numpy().astype(codes.dtype).take(as_written.indices.to_numpy())
        row = offset = 0
        for texts, rows in zip(self._texts, self._rows, strict=True):
            of_batch = np.frombuffer(self._codes, code_type(len(texts)), rows, offset)
            codes[row : row + rows] = code_of.take(of_batch)
            row, offset, code_of = row + rows, offset + of_batch.nbytes, code_of[len(texts) :]
        return pd.Categorical.from_codes(codes, pd.Index(distinct.dictionary.to_pandas(), dtype="str"), validate=False)
