"""What the checks of the stored data are given."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from threshold_core.domain.load import Column
from threshold_core.domain.night import Hold
from threshold_core.questions.tonight import Tonight


@dataclass(frozen=True)
class Inspection:
    tonight: Tonight
    last_columns: list[Column]  # of the last load that got as far as a model
    # For each running course and each of its last seven nights, latest first: run_key, term, sweep_id, how many were
    # `scored`, and how many of those are now `lost` from the roster or have `finished`.
    earlier_rosters: pd.DataFrame
    holdout_of: Callable[[int], pd.DataFrame]  # by sweep id

    def holds(self, reasons: dict[int, str]) -> list[Hold]:
        """From a reason for each run key."""
        runs = self.tonight.college.runs.loc[list(reasons)]
        return [
            Hold(run_key, course, term, f"{f'{course} {term}'.strip() or 'The table'} is held: {reason}.")
            for (run_key, reason), course, term in zip(reasons.items(), runs["course"], runs["term"], strict=True)
        ]
