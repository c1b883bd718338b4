"""The facts behind a score, in plain words, with the learner's real values beside their peers' norm.

A scorer says how much each feature raised the score, and that ranks the topics. Each topic then has its own sentence.
"""

from collections.abc import Sequence
from functools import cache
from itertools import islice

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Bools
from threshold_core.domain.display import percent
from threshold_core.domain.examples import Examples
from threshold_core.domain.load import ATTRIBUTE, Column
from threshold_core.features.catalogue import Catalogue
from threshold_core.features.feature import Topic
from threshold_core.features.norms import AmongPeers, Norms

MOST = 3
SLIGHT = 0.02  # log-odds
NOTHING_STANDS_OUT = "No single fact stands out from the other current learners"


def _own_column(column: Column, norms: Norms) -> Topic:
    name = ATTRIBUTE + column.key
    codes, values = pd.factorize(norms.frame[name], use_na_sentinel=False)

    @cache
    def share_alike() -> list[float]:
        alike = pd.Series(codes).groupby([norms.groups, codes]).transform("size")
        return list(alike / np.bincount(norms.groups)[norms.groups])

    def says(one: AmongPeers) -> str | None:
        if column.kind == "number" and not np.isnan(one[name]):
            value, usual = one[name], one.middle(name)
            return None if value == usual else f"{column.name} is {value:,.10g}; the middle value is {usual:,.10g}"
        text = values[int(codes[one.row])]
        share = percent(share_alike()[one.row])
        return f"{column.name} is {'blank' if pd.isna(text) else text}, as for {share} of current learners"

    return says


def _topics_by_column(norms: Norms, columns: Sequence[Column], features: Catalogue) -> dict[str, Topic]:
    """A protected attribute has none, even if it feeds."""
    built = {name: feature.topic for name, (feature, _) in features.by_column.items() if feature.topic}
    own = (column for column in columns if column.feeds and not column.protected)
    return built | {ATTRIBUTE + column.key: _own_column(column, norms) for column in own}


def reasons(
    examples: Examples, wanted: Bools, raised_by: pd.DataFrame, columns: Sequence[Column], features: Catalogue
) -> list[list[str]]:
    """Up to three for each `wanted` row, the strongest first. `raised_by` has those rows, and a column per feature."""
    norms = Norms(examples)
    topic_of = _topics_by_column(norms, columns, features)
    topics = list(dict.fromkeys(topic_of.values()))
    raised = np.zeros((len(raised_by), len(topics)))
    for name, topic in topic_of.items():
        if name in raised_by:
            raised[:, topics.index(topic)] += raised_by[name].to_numpy()
    for feature, _ in features.by_column.values():
        if feature.leads and feature.topic:
            raised[:, topics.index(feature.topic)] = np.inf
    strongest_first, notable = np.argsort(-raised).tolist(), (raised > SLIGHT).sum(axis=1).tolist()

    found = []
    for row, order, how_many in zip(np.flatnonzero(wanted).tolist(), strongest_first, notable, strict=True):
        one = AmongPeers(norms, row)
        sentences = filter(None, (topics[place](one) for place in order[:how_many]))
        found.append(list(islice(sentences, MOST)) or [NOTHING_STANDS_OUT])
    return found
