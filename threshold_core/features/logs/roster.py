"""The enrolments of many course runs, as arrays."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.questions.course import dropped_before_the_start


@dataclass(frozen=True)
class Roster:
    keys: "pd.Index[int]"
    run: Ints  # each enrolment's place in run_keys
    joined_on: Floats  # -inf where not given, and inf if dropped before the start
    run_keys: "pd.Index[int]"
    starts_on: Floats  # of each run

    def __len__(self) -> int:
        return len(self.keys)

    @staticmethod
    def of(enrolments: pd.DataFrame) -> "Roster":
        run_keys, first, run = np.unique(enrolments["run_key"], return_index=True, return_inverse=True)
        joined_on = np.where(dropped_before_the_start(enrolments), np.inf, enrolments["enrolled_on"].fillna(-np.inf))
        starts_on = enrolments["starts_on"].to_numpy()[first]
        return Roster(pd.Index(enrolments["enrolment_key"]), run, joined_on, pd.Index(run_keys), starts_on)
