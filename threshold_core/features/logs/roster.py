"""The enrolments of many course runs, as arrays."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from threshold_core.domain.arrays import Floats, Ints
from threshold_core.questions.course import dropped_before_the_start


@dataclass(frozen=True)
class Roster:
    keys: pd.Index[int]
    run: Ints  # each enrolment's place in run_keys
    joined_on: Floats  # -inf where not given, and inf if dropped before the start
    starts_on: Floats
    run_keys: pd.Index[int]
    run_starts_on: Floats  # of each run, by its own calendar
    first_starts_on: Floats  # of each run, for the first of these enrolments

    def __len__(self) -> int:
        return len(self.keys)

    @staticmethod
    def of(enrolments: pd.DataFrame) -> Roster:
        run_keys, first, run = np.unique(enrolments["run_key"], return_index=True, return_inverse=True)
        starts_on, run_starts_on = enrolments["starts_on"].to_numpy(), enrolments["run_starts_on"].to_numpy()
        joined_on = np.fmax(
            enrolments["enrolled_on"].to_numpy(), np.where(starts_on > run_starts_on, starts_on, -np.inf)
        )
        first_starts_on = np.full(len(run_keys), np.inf)
        np.minimum.at(first_starts_on, run, starts_on)
        return Roster(
            keys=pd.Index(enrolments["enrolment_key"]),
            run=run,
            joined_on=np.where(dropped_before_the_start(enrolments), np.inf, joined_on),
            starts_on=starts_on,
            run_keys=pd.Index(run_keys),
            run_starts_on=run_starts_on[first],
            first_starts_on=first_starts_on,
        )
