"""How learners, and pieces of work already done, are known again."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from threshold_core.domain.arrays import Bools, Floats, Texts

HOLDOUT_SHARE = 0.2


def hash_ids(ids: Iterable[str]) -> Floats:
    """A fixed hash of each id, spread evenly over [0, 1).

    A `learner_hash` orders learners and settles who is in the holdout. Changing this function would put learners that
    stored models were trained on into the holdout.
    """
    hashes = b"".join([hashlib.blake2b(text.encode(), digest_size=8).digest() for text in ids])
    return np.asarray((np.frombuffer(hashes, ">u8") >> 11) / 2.0**53)


def in_holdout(rows: pd.DataFrame) -> Bools:
    return np.asarray(rows["learner_hash"].to_numpy() < HOLDOUT_SHARE)


def is_among(ids: Texts, others: Texts) -> Bools:
    """As `isin`, which takes its texts through Python one by one."""
    found = pc.is_in(pa.array(ids, pa.large_string()), pa.array(others, pa.large_string()))
    return np.asarray(found, bool)


def loosely(ids: Texts) -> Texts:
    """An id without what a spreadsheet or a new export changes: letter case, leading zeros and a trailing .0."""
    return ids.str.lower().str.replace(r"\.0+$", "", regex=True).str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def fingerprint(*parts: object) -> str:
    """A hash of frames, arrays, bytes and JSON-like values, to tell whether work is still current."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            part = pd.util.hash_pandas_object(part, index=False).to_numpy()
        if isinstance(part, np.ndarray):
            digest.update(np.ascontiguousarray(part).data)
        else:
            digest.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True, default=str).encode())
    return digest.hexdigest()
