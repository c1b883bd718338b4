"""Sets an export's activity beside the stored activity."""

import numpy as np
import pandas as pd

from threshold_core.checks.wholesale import SHARE
from threshold_core.domain.arrays import Bools, Floats, places_in
from threshold_core.domain.events import event_numbers, with_common_kinds
from threshold_core.domain.inputs import AMOUNTS

SETTLING_DAYS = 3  # for which a day's activity may still grow


def _outer_join(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """By one number for each event, which is many times faster than a merge on its columns."""
    stored, new = with_common_kinds([stored, new])
    highest_key = max(rows["enrolment_key"].to_numpy().max(initial=0) for rows in (stored, new))
    place = places_in(event_numbers(new, highest_key), event_numbers(stored, highest_key))
    new_row = np.full(len(stored), -1)
    new_row[place[place >= 0]] = np.flatnonzero(place >= 0)
    beside = {f"{name}_new": np.append(new[name], np.nan)[new_row] for name in AMOUNTS}
    added = new[place < 0].rename(columns={name: f"{name}_new" for name in AMOUNTS})
    return pd.concat([stored.assign(**beside), added], ignore_index=True)


def side_by_side(stored: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """Each event of either side, on the days of its course run that both cover. A few late rows do not cover a day.

    A row is `settled` if its day can no longer grow, and `whole` unless it is of the export's first day.
    """
    rows = _outer_join(stored, new)
    run, date = pd.factorize(rows["run_key"])[0], rows["date"].to_numpy(np.int64)
    day = pd.factorize(run * 2**32 + date)[0]
    count, count_new = rows["count"].to_numpy(), rows["count_new"].to_numpy()
    is_stored, is_new = ~np.isnan(count), ~np.isnan(count_new)

    def each_day(values: Floats | Bools) -> Floats:
        return np.bincount(day, np.nan_to_num(values)).astype(float)

    covered = (each_day(is_new) >= SHARE * each_day(is_stored)) | (each_day(count_new) >= SHARE * each_day(count))
    last_stored = rows["date"].where(is_stored).groupby(run).transform("max")
    first_new = rows["date"].where(is_new).groupby(run).transform("min")
    rows = rows.assign(settled=date <= last_stored - SETTLING_DAYS, whole=date > first_new)
    in_both: Bools = (covered & (each_day(is_stored) > 0))[day]
    return rows[in_both]
