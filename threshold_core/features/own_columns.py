"""Examples from the college's own columns, alone or beside the built features."""

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Ints, places_in
from threshold_core.domain.dataset import conformed
from threshold_core.domain.examples import Examples
from threshold_core.domain.load import ATTRIBUTE
from threshold_core.features.catalogue import GIVEN_SCORE, PROGRAMME
from threshold_core.questions.tonight import Tonight


def from_columns(tonight: Tonight, units: pd.DataFrame) -> Examples:
    """This is all that one undated table has."""
    columns = [column for column in tonight.load.columns if column.kind]
    cells = pd.concat(
        pd.DataFrame({column.key: conformed(attributes, column) for column in columns}, attributes.index)
        for attributes in tonight.college.attributes_of(units[~units.index.duplicated()])
    ).reindex(units.index)
    features = {ATTRIBUTE + column.key: cells[column.key] for column in columns if column.feeds}
    if PROGRAMME in tonight.college.filled:
        features[PROGRAMME] = units[PROGRAMME]
    if tonight.scorer == "given":
        features[GIVEN_SCORE] = units[GIVEN_SCORE]
    rows = units[["enrolment_key", "learner_hash", "subject", "term"]]
    frames = (
        rows.assign(peer_group=0, date=np.nan, day=np.nan, label=tonight.labels[units.index]),
        pd.DataFrame(features, cells.index),
        pd.DataFrame({column.title: cells[column.key] for column in columns if column.protected}, cells.index),
        cells[[]],
    )
    return Examples(*(frame.reset_index(drop=True) for frame in frames))


class OwnColumns:
    """Of some of tonight's units, read once for any number of dates."""

    def __init__(self, tonight: Tonight, places: Ints | pd.Series[int], without_protected: bool) -> None:
        self._places = np.unique(places)
        self._starts_on = tonight.units["starts_on"].to_numpy()
        own = from_columns(tonight, tonight.units.iloc[self._places])
        self._frames = own.rows, own.features, own.protected[[]] if without_protected else own.protected

    def beside(self, keys: pd.DataFrame, features: pd.DataFrame, facts: pd.DataFrame) -> Examples:
        """`keys` has the `place` and the `date` of each row of the others."""
        row_of, dates = places_in(keys["place"], self._places), keys["date"].to_numpy(float)
        rows, attributes, protected = (frame.take(row_of).reset_index(drop=True) for frame in self._frames)
        rows = rows.assign(date=dates, day=dates - self._starts_on[keys["place"]])
        return Examples(rows, features.join(attributes), protected, facts)
