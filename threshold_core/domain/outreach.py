"""What the college did about its flags, as far as that may have changed how a term ended."""

from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from threshold_core.domain import schemas


@dataclass(frozen=True)
class Outreach:
    """Each frame has at most one row for a learner and term, under every id that the learner has had."""

    draws: pd.DataFrame = field(default_factory=partial(schemas.blank, schemas.DRAWS))
    contacts: pd.DataFrame = field(default_factory=partial(schemas.blank, schemas.CONTACTS))
